package format

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const debeziumAvroName = "debezium-avro-confluent"

// debeziumAvro has one of Debezium's events in each message, as Confluent's AvroConverter writes it.
type debeziumAvro struct {
	changelogFormat
	registered
}

func newDebeziumAvro(options map[string]string, isKey bool) (Format, error) {
	shared, err := newChangelogFormat(debeziumAvroName, isKey)
	if err != nil {
		return nil, err
	}
	schemas, err := newRegistered(debeziumAvroName, registry.Avro, options, isKey)
	return debeziumAvro{shared, schemas}, err
}

// isAvroEnvelope reports whether the text of a schema is that of Debezium's events. It needs none of its references.
func isAvroEnvelope(text string) bool {
	var record struct{ Fields []struct{ Name string } }
	_ = json.Unmarshal([]byte(text), &record) // Any other schema has no fields.
	has := func(name string) bool {
		return slices.ContainsFunc(record.Fields, func(field struct{ Name string }) bool { return field.Name == name })
	}
	return has(opField) && has(beforeField) && has(afterField)
}

// avroEventPlan reads the events of one schema.
type avroEventPlan struct {
	envelope *avro.Schema
	// op is the position of opField among the envelope's fields, or -1.
	op int
	// before and after read those fields, and readEnvelope fills Event.Envelope.
	before, after avroEventRow
	readEnvelope  avroRowStep
}

// avroEventRow reads beforeField or afterField. Its position is -1 if the envelope lacks that.
type avroEventRow struct {
	position int
	read     avroRowStep
}

// debeziumAvroDecoder reads the rows of each event.
type debeziumAvroDecoder struct {
	env Env
	// before and after are the table's columns, as each of those fields fills them.
	before, after []Column
	plans         *recordSchemas[*avroEventPlan]

	// These are the current message's. starts has where each of its envelope's fields begins.
	plan   *avroEventPlan
	reader avro.Reader
	starts []avro.Position
}

func (f debeziumAvro) NewDecoder(env Env, columns []Column) Decoder {
	d := &debeziumAvroDecoder{env: env, before: nullable(columns), after: columns}
	d.env.Log = logEachOnce(env.Log)
	d.plans = newRecordSchemas(f.registered, env, d.compile)
	return d.decode
}

func (d *debeziumAvroDecoder) compile(
	ctx context.Context, schema registry.Schema, subject string,
) (*avroEventPlan, error) {
	written, err := parseAvro(schema)
	if err != nil {
		return nil, err
	}
	added, err := avroEvolution(ctx, d.plans.Lookup, schema, written, subject)
	if err != nil {
		return nil, err
	}
	planner := newAvroPlanner(d.env, added)
	plan := &avroEventPlan{envelope: written, op: written.FieldIndex(opField)}
	plan.before = planner.eventRow(written, beforeField, d.before)
	plan.after = planner.eventRow(written, afterField, d.after)
	plan.readEnvelope = planner.row(written, d.env.Event.Envelope)
	return plan, nil
}

// eventRow plans how one of an envelope's fields fills the columns.
func (p *avroPlanner) eventRow(envelope *avro.Schema, field string, columns []Column) avroEventRow {
	position := envelope.FieldIndex(field)
	if position < 0 {
		return avroEventRow{position: position}
	}
	row := envelope.Fields[position].Type
	for _, column := range row.WithoutNull().Fields {
		values := column.Type.WithoutNull()
		if values.Kind == avro.Array {
			values = values.Items.WithoutNull()
		}
		if isVariableScaleDecimal(values) {
			p.readAsDecimal(values, columns)
		}
	}
	return avroEventRow{position, p.row(row, columns)}
}

// isVariableScaleDecimal reports whether a type is the record that Debezium writes for a NUMERIC without a scale.
func isVariableScaleDecimal(s *avro.Schema) bool {
	return s.Name == "io.debezium.data.VariableScaleDecimal" && len(s.Fields) == 2 &&
		s.Fields[0].Type.Kind == avro.Int && s.Fields[1].Type.Kind == avro.Bytes
}

// readAsDecimal makes such a record a number for each column, at any depth, that is not nested.
func (p *avroPlanner) readAsDecimal(record *avro.Schema, columns []Column) {
	for i := range columns {
		c := &columns[i]
		if c.Type.Kind.IsNested() {
			p.readAsDecimal(record, c.Children)
			continue
		}
		p.steps[avroPair{record, c}] = func(r *avro.Reader) error {
			scale := int(r.Int())
			text, ok := spellUnscaled(r.Bytes(), scale)
			if !ok {
				return errors.New("a VariableScaleDecimal has no digits, or too many")
			}
			return appendAvroText(c, []byte(text))
		}
	}
}

// decode first passes over the whole envelope, since its op comes after the rows.
func (d *debeziumAvroDecoder) decode(ctx context.Context, topic string, message []byte, row int) error {
	if len(message) == 0 {
		return ErrNoRow
	}
	plan, frame, err := d.plans.of(ctx, topic, message)
	if err != nil {
		return err
	}
	if plan.op < 0 {
		return errNoOp
	}
	d.plan, d.starts = plan, d.starts[:0]
	r := &d.reader
	*r = avro.NewReader(frame.Payload)
	for _, field := range plan.envelope.Fields {
		d.starts = append(d.starts, r.Position())
		r.Skip(field.Type)
	}
	if err := r.End(); err != nil {
		return err
	}
	if d.moveInto(plan.op).Kind != avro.String {
		return errNoOp
	}
	op, err := parseOp(r.Bytes())
	if err != nil {
		return err
	}
	if len(d.env.Event.Envelope) > 0 {
		r.MoveTo(d.starts[0])
		if err := plan.readEnvelope(r, 0); err != nil {
			return err
		}
	}
	return appendEvent(d.env.Event, op, d, d.before, row)
}

// moveInto goes to the value of one of the envelope's fields, and returns its type. Of a union that is the branch.
func (d *debeziumAvroDecoder) moveInto(position int) *avro.Schema {
	d.reader.MoveTo(d.starts[position])
	written := d.plan.envelope.Fields[position].Type
	if written.Kind != avro.Union {
		return written
	}
	branch, _ := d.reader.Index(len(written.Branches)) // decode has passed over it.
	return written.Branches[branch]
}

func (d *debeziumAvroDecoder) rowOf(field string) avroEventRow {
	if field == beforeField {
		return d.plan.before
	}
	return d.plan.after
}

func (d *debeziumAvroDecoder) hasRow(field string) bool {
	position := d.rowOf(field).position
	return position >= 0 && d.moveInto(position).Kind != avro.Null
}

func (d *debeziumAvroDecoder) readRow(field string, row int) error {
	planned := d.rowOf(field)
	d.reader.MoveTo(d.starts[planned.position])
	if err := planned.read(&d.reader, row); err != nil {
		return err
	}
	return d.reader.Err()
}

// Infer returns the fields of the new row in the subject's latest schema.
func (f debeziumAvro) Infer(ctx context.Context, env Env, topic string, _ Sampler) ([]sqltype.Field, error) {
	envelope, _, err := avroFormat{f.registered}.latestAvro(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	after := envelope.FieldIndex(afterField)
	if after < 0 || envelope.FieldIndex(opField) < 0 {
		return nil, f.unusableLatest(topic,
			errors.New("it is not that of Debezium's change events, so it needs the format 'avro-confluent'"))
	}
	var types avroTypes
	var fields []sqltype.Field
	for _, field := range envelope.Fields[after].Type.WithoutNull().Fields {
		fields = append(fields, sqltype.Field{Name: field.Name, Type: types.connectTypeOf(field.Type.WithoutNull())})
	}
	return fields, nil
}

// connectTypeOf is typeOf, but goes by Kafka Connect's name for a type, or for an array's items, if it knows that.
func (t *avroTypes) connectTypeOf(s *avro.Schema) sqltype.Type {
	if s.Kind == avro.Array {
		return sqltype.ListOf(t.connectTypeOf(s.Items.WithoutNull()))
	}
	logical, isKnown := connectLogicalTypes[s.ConnectName()]
	if !isKnown {
		return t.typeOf(s, nil)
	}
	parameters := map[string]string{}
	given, _ := s.Attributes["connect.parameters"].(map[string]any)
	for name, value := range given {
		parameters[name], _ = value.(string)
	}
	return logical.sqlType(&connectSchema{Parameters: parameters})
}
