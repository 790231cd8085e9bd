package format

import (
	"context"
	"slices"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/engine"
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

// avroSchema is a parsed schema with its id.
type avroSchema struct {
	*avro.Schema
	ID uint32
}

func parseAvro(schema registry.Schema) (avroSchema, error) {
	var types avro.SchemaCache
	for _, reference := range schema.References {
		if _, err := types.Parse(reference.Text); err != nil {
			return avroSchema{}, err
		}
	}
	parsed, err := types.Parse(schema.Text)
	return avroSchema{parsed, schema.ID}, err
}

func (f avroFormat) latestAvro(ctx context.Context, env Env, topic string) (avroSchema, error) {
	schema, err := f.latestSchema(ctx, env, topic)
	if err != nil {
		return avroSchema{}, err
	}
	parsed, err := parseAvro(schema)
	return parsed, f.unusableLatest(topic, err)
}

// isSingleValue reports whether a schema describes one value, such as the string of a key, and not a record.
func isSingleValue(schema *avro.Schema) bool { return withoutNull(schema.Root()).Type != "record" }

// NewEncoder writes with the subject's latest schema, which must have every column.
func (f avroFormat) NewEncoder(ctx context.Context, env Env, topic string, fields []sqltype.Field) (Encoder, error) {
	schema, err := f.latestAvro(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	if isSingleValue(schema.Schema) && len(fields) == 1 {
		return func(values []any) ([]byte, error) {
			return schema.AppendEncode(registry.Prefix(schema.ID), values[0])
		}, nil
	}
	members := withoutNull(schema.Root()).Fields
	for _, field := range fields {
		if !slices.ContainsFunc(members, func(member avro.SchemaField) bool { return member.Name == field.Name }) {
			return nil, engine.Errorf(engine.Invalid, "The latest schema of the subject %q has no field %s",
				f.subjectOf(topic), field.Name)
		}
	}
	return func(values []any) ([]byte, error) {
		record := byName(fields, values)
		completeRecord(record, members, env.Omitted)
		return schema.AppendEncode(registry.Prefix(schema.ID), record)
	}, nil
}

// completeRecord leaves each member that was given no value to its default, or makes it null if it has none.
func completeRecord(record map[string]any, members []avro.SchemaField, omitted []string) {
	for _, member := range members {
		_, isColumn := record[member.Name]
		if isColumn && !slices.Contains(omitted, member.Name) {
			continue
		}
		if member.HasDefault {
			delete(record, member.Name)
		} else {
			record[member.Name] = nil
		}
	}
}
