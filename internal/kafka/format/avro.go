package format

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// The options that start with "schema-registry." are older names of the others.
var avroChoices = Choices{"url": nil, "schema-registry.url": nil, "subject": nil, "schema-registry.subject": nil}

// avroFormat has one Avro value in each message, after a header that names its schema in the cluster's registry.
type avroFormat struct {
	// url is only compared with the configured registry's, and never dialled.
	url string
	// subject is empty for the default one, which is named after the topic.
	subject string
	isKey   bool
}

func newAvro(options map[string]string, isKey bool) (Format, error) {
	// A view keeps its hints and shows them, so a URL must hold no secret.
	if strings.ContainsAny(options["url"]+options["schema-registry.url"], "@?#") {
		return nil, engine.Errorf(engine.Unsupported, "'avro-confluent.url' takes no login and no parameters: "+
			"credentials belong in the server's configuration")
	}
	return avroFormat{
		url:     cmp.Or(options["url"], options["schema-registry.url"]),
		subject: cmp.Or(options["subject"], options["schema-registry.subject"]),
		isKey:   isKey,
	}, nil
}

func (avroFormat) Check([]sqltype.Field) error { return nil }

func (f avroFormat) subjectOf(topic string) string {
	return cmp.Or(f.subject, topic+"-"+partName(f.isKey))
}

// latestSchema returns the newest schema of the topic's subject. It is for a statement that starts now, so it does
// not wait for a registry that is down.
func (f avroFormat) latestSchema(ctx context.Context, env Env, topic string) (registry.Schema, error) {
	schema, err := env.Registry.Latest(ctx, f.subjectOf(topic))
	_, classified := errors.AsType[*engine.Error](err)
	switch {
	case err == nil || classified:
		return schema, err
	case errors.Is(err, registry.ErrNotFound):
		return schema, engine.Errorf(engine.NotFound, "%w; register one first", err)
	}
	return schema, engine.Errorf(engine.Unavailable, "Cannot reach %s: %w", env.Registry, err)
}

// isSingleValue reports whether a schema describes one value, such as the string of a key, and not a record.
func isSingleValue(schema *avro.Schema) bool { return withoutNull(schema.Root()).Type != "record" }

// NewEncoder writes with the subject's latest schema, which must have every column.
func (f avroFormat) NewEncoder(ctx context.Context, env Env, topic string, fields []sqltype.Field) (Encoder, error) {
	schema, err := f.latestSchema(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	if isSingleValue(schema.Schema) && len(fields) == 1 {
		return func(values []any) ([]byte, error) {
			return schema.AppendEncode(registry.Header(schema.ID), values[0])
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
		return schema.AppendEncode(registry.Header(schema.ID), record)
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
