package format

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// maxAvroNotes bounds the different lines that one decoder logs.
const maxAvroNotes = 20

// avroDecoder reads each message by a plan that it makes once for the message's schema.
type avroDecoder struct {
	env     Env
	columns []Column
	isKey   bool
	plans   *recordSchemas[avroPlan]
	// reader is reused, since a new one for each message would be allocated.
	reader avro.Reader
}

// avroPlan reads the messages of one schema.
type avroPlan struct {
	written *avro.Schema
	read    avroRowStep
}

func (f avroFormat) NewDecoder(env Env, columns []Column) Decoder {
	d := &avroDecoder{env: env, columns: columns, isKey: f.isKey}
	d.env.Log = logEachOnce(env.Log)
	d.plans = newRecordSchemas(f.registered, env, d.compile)
	return d.decode
}

// logEachOnce returns a log that drops repeated lines, since many schemas and messages give the same.
func logEachOnce(log func(string)) func(string) {
	var logged []string
	return func(line string) {
		if len(logged) < maxAvroNotes && !slices.Contains(logged, line) {
			logged = append(logged, line)
			log(line)
		}
	}
}

func (d *avroDecoder) decode(ctx context.Context, topic string, message []byte, row int) error {
	plan, frame, err := d.plans.of(ctx, topic, message)
	if err != nil {
		return err
	}
	r := &d.reader
	*r = newAvroReader(plan.written, frame.Payload)
	if err := plan.read(r, row); err != nil && r.Err() == nil {
		return err
	}
	return r.End()
}

func (d *avroDecoder) compile(ctx context.Context, schema registry.Schema, subject string) (avroPlan, error) {
	written, err := parseAvro(schema)
	if err != nil {
		return avroPlan{}, err
	}
	added, err := avroEvolution(ctx, d.plans.Lookup, schema, written, subject)
	if err != nil {
		return avroPlan{}, err
	}
	planner := newAvroPlanner(d.env, added)
	if d.isOneColumn(written) {
		read := planner.settled(written, &d.columns[0])
		return avroPlan{written, func(r *avro.Reader, _ int) error { return inField(d.columns[0].Name, read(r)) }}, nil
	}
	return avroPlan{written, planner.row(written, d.columns)}, nil
}

// isOneColumn reports whether a message's whole value is that of the only column, as the string of a key is.
// A record's fields fill columns of their own, and so do those of a union of records if one has the column's name.
func (d *avroDecoder) isOneColumn(written *avro.Schema) bool {
	if len(d.columns) != 1 || written.WithoutNull().Kind == avro.Record {
		return false
	}
	name := d.columns[0].Name
	hasField := func(branch *avro.Schema) bool {
		return avro.Writer{CaseSensitive: d.env.CaseSensitive}.FieldFor(branch, name) != nil
	}
	return name == partName(d.isKey) || !slices.ContainsFunc(written.Branches, hasField)
}

// avroEvolution returns what the subject's latest schema adds to a message's own. A latest schema that cannot be
// used adds nothing, since the message is whole without it.
func avroEvolution(
	ctx context.Context, lookup registry.Lookup, schema registry.Schema, written *avro.Schema, subject string,
) (avro.Evolution, error) {
	latest, ok, err := lookup.LatestBeside(ctx, schema, subject)
	if err != nil {
		return nil, err
	}
	var added avro.Evolution
	if ok && latest.Type == registry.Avro {
		if parsed, err := parseAvro(latest); err == nil {
			added = avro.Evolve(written, parsed)
		}
	}
	return added, nil
}
