package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const debeziumJSONName = "debezium-json"

var debeziumJSONChoices = Choices{
	envelopeOption:              trueOrFalse,
	unitOption:                  unitChoices,
	"timestamp-format.standard": jsonChoices["timestamp-format.standard"],

	// These are about writing, or change no row.
	"encode.decimal-as-plain-number": trueOrFalse,
	"encode.ignore-null-fields":      trueOrFalse,
	"decode.json-parser.enabled":     trueOrFalse,
	"map-null-key.mode":              jsonChoices["map-null-key.mode"],
	"map-null-key.literal":           nil,
}

// debeziumJSON has one of Debezium's events in each message, as Kafka Connect's JsonConverter writes it.
type debeziumJSON struct {
	changelogFormat
	json jsonFormat
}

func newDebeziumJSON(options map[string]string, isKey bool) (Format, error) {
	shared, err := newChangelogFormat(debeziumJSONName, isKey)
	rows := jsonFormat{times: timeStyleOf(options), hasEnvelope: options[envelopeOption] == "true"}
	return debeziumJSON{shared, rows}, err
}

// jsonEvent is an event whose envelope has been split into its fields.
type jsonEvent struct {
	reader  *jsonReader
	schemas connectSchemas

	members []jsonMember
	// schema is that of the envelope, and schemaText its JSON. Both are nil if the message has none.
	schema     *connectSchema
	schemaText []byte
}

// open makes a message the event. It returns ErrNoRow for what stands for a tombstone.
func (e *jsonEvent) open(message []byte) error {
	e.schema, e.schemaText = nil, nil
	text := skipBetweenValues(withoutByteOrderMark(message))
	err := e.split(text)
	if err != nil && isSyntaxError(err) {
		err = e.split(standardJSON(text))
	}
	if err != nil || !e.reader.format.hasEnvelope {
		return err
	}
	payload, schema, err := e.schemas.open(e.members)
	if err != nil {
		return err
	}
	if schema != nil {
		e.schema, e.schemaText = schema, valueOf(e.members, "schema")
	}
	return e.split(payload)
}

// split sets members to those of the object that text is.
func (e *jsonEvent) split(text []byte) (err error) {
	if len(text) == 0 || text[0] == 'n' && string(bytes.TrimSpace(text)) == "null" {
		return ErrNoRow
	}
	if text[0] != '{' {
		return wrongValue("a JSON object", text)
	}
	e.reader.start(text)
	e.members, err = e.reader.setMembersAside()
	if err == nil && bytes.IndexByte(text[e.reader.tokens.InputOffset():], '{') >= 0 {
		return errors.New("more JSON follows its event")
	}
	return err
}

func (e *jsonEvent) op() (Op, error) {
	code := valueOf(e.members, opField)
	if code == nil {
		return OpNone, errNoOp
	}
	return parseOp(bytes.Trim(code, `"`))
}

func (e *jsonEvent) hasRow(field string) bool {
	value := valueOf(e.members, field)
	return value != nil && value[0] != 'n'
}

// debeziumJSONDecoder reads the rows of each event.
type debeziumJSONDecoder struct {
	jsonEvent
	event *Event
	// before and after are the table's columns, as each of those fields fills them.
	before, after []Column
	// advice is for the first value of the current row that did not fit its column.
	advice string
}

func (f debeziumJSON) NewDecoder(env Env, columns []Column) Decoder {
	d := &debeziumJSONDecoder{jsonEvent: jsonEvent{reader: newJSONReader(f.json, env)}, event: env.Event}
	d.after = d.withAdvice(columns)
	d.before = nullable(d.after)
	return d.decode
}

// withAdvice returns the same columns, except that a bad value gets adviceForUntyped if the message has no schema.
func (d *debeziumJSONDecoder) withAdvice(columns []Column) []Column {
	watched := slices.Clone(columns)
	for i := range watched {
		c := &watched[i]
		c.Children = d.withAdvice(c.Children)
		usual, advice := c.OnBadValue, adviceForUntyped(c.Type.Kind)
		if advice == "" {
			continue
		}
		c.OnBadValue = func(cause error) bool {
			if d.schema != nil || errors.Is(cause, errNull) || errors.Is(cause, errMissing) {
				return usual != nil && usual(cause)
			}
			isMadeNull := usual != nil && usual(fmt.Errorf("%w.%s", cause, advice))
			if !isMadeNull {
				d.advice = advice
			}
			return isMadeNull
		}
	}
	return watched
}

func (d *debeziumJSONDecoder) decode(_ context.Context, _ string, message []byte, row int) error {
	if err := d.open(message); err != nil {
		return err
	}
	op, err := d.op()
	if err != nil {
		return err
	}
	d.event.Schema = d.schemaText
	if len(d.event.Envelope) > 0 {
		if err := d.readEnvelope(); err != nil {
			return err
		}
	}
	return appendEvent(d.event, op, d, d.before, row)
}

// readEnvelope fills Event.Envelope.
func (d *debeziumJSONDecoder) readEnvelope() error {
	for i := range d.event.Envelope {
		c := &d.event.Envelope[i]
		if value := valueOf(d.members, c.Name); value == nil {
			c.Values.AppendNull()
		} else if err := d.reader.appendValue(c, value, nil); err != nil {
			return inField(c.Name, err)
		}
	}
	return nil
}

func (d *debeziumJSONDecoder) readRow(field string, row int) error {
	value := valueOf(d.members, field)
	if value[0] == '"' {
		return errors.New("expected an object, but found text, as in MongoDB's events, which only the format 'json' reads")
	}
	if value[0] != '{' {
		return wrongValue("an object", value)
	}
	columns := d.after
	if field == beforeField {
		columns = d.before
	}
	d.advice = ""
	err := d.reader.innerReader(value).readObject(columns, row, d.schema.member([]byte(field)))
	if err != nil && d.advice != "" {
		return fmt.Errorf("%w.%s", err, d.advice)
	}
	return err
}

// Infer takes the columns from the events' schemas, or else from their new rows.
func (f debeziumJSON) Infer(_ context.Context, env Env, _ string, sample Sampler) ([]sqltype.Field, error) {
	messages, err := sample()
	if err != nil {
		return nil, err
	}
	var in jsonInference
	event := jsonEvent{reader: newJSONReader(f.json, env)}
	for _, message := range messages {
		if event.open(message) != nil || !event.hasRow(afterField) {
			continue
		}
		if schema := event.schema.member([]byte(afterField)); schema != nil {
			in.declare(schema.sqlFields(0))
		} else if after := valueOf(event.members, afterField); after[0] == '{' {
			in.seen.addJSON(tokensOf(after))
		}
	}
	if len(in.declared) == 0 && len(in.fields()) > 0 {
		env.Log("The messages have no schema, so Debezium's decimals are taken for text, " +
			"and its dates and times for numbers.")
	}
	return in.fields(), nil
}
