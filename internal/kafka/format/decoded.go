package format

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	// maxUnknownIDs is how many unknown ids one decoder asks the registry for. Bytes such as hashes have ever new ones.
	maxUnknownIDs = 100
	// maxDecodingNotes bounds the log lines of one decoder.
	maxDecodingNotes = 5
)

// DecodedText is Text, except that it shows a message as JSON if a schema in the registry reads all of it.
// Its one column must be named key or value, after the part of the record that it shows.
var DecodedText Format = decodedFormat{rawFormat{escapes: true}}

type decodedFormat struct{ rawFormat }

// jsonShower returns the JSON of the messages that were written with one schema.
type jsonShower func(frame registry.Frame) ([]byte, error)

// textDecoder fills the column of a decodedFormat.
type textDecoder struct {
	env     Env
	part    registered
	schemas *recordSchemas[jsonShower]
	// exists has the registry's answer for each id that has been asked for, and unknownCount counts the noes.
	exists       map[registry.ID]bool
	unknownCount int
	// hasSubject says for each topic that has been asked for whether the part has a subject named after it.
	hasSubject map[string]bool
	// notes has the lines that have been logged.
	notes map[string]bool
}

func (decodedFormat) NewDecoder(env Env, columns []Column) Decoder {
	c := &columns[0]
	d := &textDecoder{
		env:        env,
		part:       registered{isKey: c.Name == partName(true)},
		exists:     map[registry.ID]bool{},
		hasSubject: map[string]bool{},
		notes:      map[string]bool{},
	}
	d.schemas = newRecordSchemas(d.part, env, newJSONShower)
	return func(ctx context.Context, topic string, message []byte, _ int) error {
		text, err := d.textOf(ctx, topic, message)
		if err == nil {
			AppendAsText(c.Values, text)
		}
		return err
	}
}

// textOf returns a message's JSON, or else the message. It fails only if the registry gives no answer, since the same
// message must not be JSON in one query and bytes in the next.
func (d *textDecoder) textOf(ctx context.Context, topic string, message []byte) ([]byte, error) {
	var headers []kmsg.Header
	if d.env.Headers != nil {
		headers = d.env.Headers()
	}
	frame, isFramed := registry.FrameOf(headers, message, d.part.isKey)
	if !isFramed {
		return message, nil
	}
	isWorthAsking, err := d.isWorthAsking(ctx, topic, message, frame)
	if err != nil || !isWorthAsking {
		return message, err
	}
	show, _, err := d.schemas.of(ctx, topic, message)
	if ctx.Err() != nil || isOfClass(err, engine.Unavailable) || isOfClass(err, engine.Denied) {
		return nil, err
	}
	d.remember(frame.ID, !errors.Is(err, registry.ErrNotFound))
	if err != nil {
		d.note(topic, err.Error())
		return message, nil
	}
	text, err := show(frame)
	if err != nil {
		d.note(topic, fmt.Sprintf("the schema %s does not read them: %v", frame.ID, err))
		return message, nil
	}
	return text, nil
}

// isWorthAsking reports whether the registry should be asked for the schema that a message seems to name.
func (d *textDecoder) isWorthAsking(
	ctx context.Context, topic string, message []byte, frame registry.Frame,
) (bool, error) {
	if d.exists[frame.ID] {
		return true, nil
	}
	if d.unknownCount >= maxUnknownIDs {
		return false, nil
	}
	if frame.InHeader || !mayBeFramedByChance(message) {
		return true, nil
	}
	hasSubject, isKnown := d.hasSubject[topic]
	if isKnown {
		return hasSubject, nil
	}
	hasSubject, err := subjectExists(ctx, d.schemas.Lookup, d.part.subjectOf(topic))
	// A login may be allowed to read ids but not subjects.
	if err != nil && !isOfClass(err, engine.Denied) {
		return false, err
	}
	d.hasSubject[topic] = hasSubject
	if !hasSubject {
		d.note(topic, fmt.Sprintf("they may be numbers or other plain bytes, and the registry shows no subject %q",
			d.part.subjectOf(topic)))
	}
	return hasSubject, nil
}

// mayBeFramedByChance reports whether a message that starts with an id is likely to be something else. Nearly every
// big-endian BIGINT starts with a zero byte, and a schema of the id that follows may well read its last three.
// Ids are positive, and producers put GUIDs in headers.
func mayBeFramedByChance(message []byte) bool {
	const bigIntSize = 8
	return len(message) == bigIntSize || message[0] != 0 || int32(binary.BigEndian.Uint32(message[1:])) <= 0
}

func subjectExists(ctx context.Context, lookup registry.Lookup, subject string) (bool, error) {
	_, err := lookup.Latest(ctx, subject)
	if errors.Is(err, registry.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (d *textDecoder) remember(id registry.ID, exists bool) {
	_, wasAsked := d.exists[id]
	d.exists[id] = exists
	if wasAsked || exists {
		return
	}
	d.unknownCount++
	if d.unknownCount == maxUnknownIDs {
		d.env.Log(fmt.Sprintf("The %ss have named %d schemas that the registry lacks, so it is asked for no more. "+
			"Those of any other schema are shown undecoded.", partName(d.part.isKey), maxUnknownIDs))
	}
}

// note logs why some messages that look framed are not decoded.
func (d *textDecoder) note(topic, cause string) {
	if d.notes[cause] || len(d.notes) == maxDecodingNotes {
		return
	}
	d.notes[cause] = true
	d.env.Log(fmt.Sprintf("Some %ss of topic %q are shown undecoded: %s.", partName(d.part.isKey), topic, cause))
}

func newJSONShower(_ context.Context, schema registry.Schema, _ string) (jsonShower, error) {
	switch schema.Type {
	case registry.Avro:
		appendJSON, err := newAvroText(schema)
		return func(frame registry.Frame) ([]byte, error) { return appendJSON(nil, frame.Payload) }, err
	case registry.Protobuf:
		compiled, err := compileRegisteredProto(schema)
		return func(frame registry.Frame) ([]byte, error) { return showProto(compiled, frame) }, err
	case registry.JSON:
		return showJSON, nil
	}
	return nil, fmt.Errorf("it is %.20s, which no format reads", schema.Type)
}

func showProto(schema *protobuf.Schema, frame registry.Frame) ([]byte, error) {
	message, encoded, err := protoMessageOf(schema, frame)
	if err != nil {
		return nil, err
	}
	text, isComplete, err := schema.JSON(message, protobuf.Value{Bytes: encoded})
	if err == nil && !isComplete {
		return nil, fmt.Errorf("they have fields that %s does not declare", message.FullName())
	}
	return text, err
}

func showJSON(frame registry.Frame) ([]byte, error) {
	if !jsontext.Value(frame.Payload).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("they are not JSON")
	}
	return frame.Payload, nil
}

// NewEncoder writes text as it is, but not where the registry has a subject for it. The JSON that a query shows is not
// what the topic's consumers read, and one such record would stop them.
func (f decodedFormat) NewEncoder(ctx context.Context, env Env, topic string, fields []sqltype.Field) (Encoder, error) {
	encode, err := f.rawFormat.NewEncoder(ctx, env, topic, fields)
	if err != nil || len(env.Omitted) > 0 {
		return encode, err
	}
	subject := registered{isKey: fields[0].Name == partName(true)}.subjectOf(topic)
	lookup := registry.Lookup{Client: env.Registry, Timeout: env.OutageTimeout, Log: env.Log}
	hasSubject, err := subjectExists(ctx, lookup, subject)
	if err != nil || !hasSubject {
		return encode, err
	}
	return func(values []any) ([]byte, error) {
		if values[0] == nil {
			return nil, nil
		}
		return nil, fmt.Errorf("the registry has the subject %q, so consumers expect no plain text as the %s. "+
			"Declare a table with the subject's format, or with 'raw' to write the text all the same",
			subject, fields[0].Name)
	}, nil
}
