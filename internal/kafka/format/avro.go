package format

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var avroChoices = registryChoices

// avroFormat has one Avro value in each message, whose schema is in the cluster's registry.
type avroFormat struct{ registered }

func newAvro(options map[string]string, isKey bool) (Format, error) {
	shared, err := newRegistered("avro-confluent", registry.Avro, options, isKey)
	return avroFormat{shared}, err
}

func (avroFormat) Check([]sqltype.Field) error { return nil }

func parseAvro(schema registry.Schema) (*avro.Schema, error) {
	referenced := make([]string, len(schema.References))
	for i, reference := range schema.References {
		referenced[i] = reference.Text
	}
	return avro.Parse(schema.Text, referenced...)
}

// latestAvro is latestSchema, parsed.
func (f avroFormat) latestAvro(ctx context.Context, env Env, topic string) (_ *avro.Schema, id uint32, _ error) {
	schema, err := f.latestSchema(ctx, env, topic)
	if err != nil {
		return nil, 0, err
	}
	parsed, err := parseAvro(schema)
	return parsed, schema.ID, f.unusableLatest(topic, err)
}

// NewEncoder writes with the subject's latest schema, which must have every column.
func (f avroFormat) NewEncoder(ctx context.Context, env Env, topic string, fields []sqltype.Field) (Encoder, error) {
	schema, id, err := f.latestAvro(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	writer := avro.Writer{CaseSensitive: env.CaseSensitive}
	record := schema.WithoutNull()
	if record.Kind != avro.Record && len(fields) == 1 {
		return func(values []any) ([]byte, error) { return avroMessage(writer, schema, id, values[0]) }, nil
	}
	for _, field := range fields {
		if writer.FieldFor(record, field.Name) == nil {
			return nil, engine.Errorf(engine.Invalid, "The latest schema of the subject %q has no field %s",
				f.subjectOf(topic), field.Name)
		}
	}
	return func(values []any) ([]byte, error) {
		members := byName(fields, values)
		for _, name := range env.Omitted {
			delete(members, name)
		}
		return avroMessage(writer, schema, id, members)
	}, nil
}

// avroMessage returns a message that names its schema and holds a value.
func avroMessage(writer avro.Writer, schema *avro.Schema, id uint32, value any) ([]byte, error) {
	payload, err := writer.Append(nil, schema, value)
	if err != nil {
		return nil, err
	}
	if isBareBytes(schema) {
		r := avro.NewReader(payload)
		payload = r.Bytes()
	}
	return slices.Concat(registry.Prefix(id), payload), nil
}

// isBareBytes reports whether a message is only bytes, which Confluent's serializers write without their length.
func isBareBytes(schema *avro.Schema) bool { return schema.Kind == avro.Bytes }

// newAvroReader returns a reader of what follows the id of a message's schema.
func newAvroReader(schema *avro.Schema, payload []byte) avro.Reader {
	if isBareBytes(schema) {
		payload, _ = avro.Writer{}.Append(nil, &avro.Schema{Kind: avro.Bytes}, payload) // Any bytes fit.
	}
	return avro.NewReader(payload)
}
