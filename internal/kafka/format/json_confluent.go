package format

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var jsonConfluentChoices = joinChoices(jsonChoices, registryChoices)

// jsonConfluentFormat has JSON in each record, whose JSON Schema is in the cluster's registry. It reads as the format
// json does. The schema gives the inferred columns, and checks what is written.
type jsonConfluentFormat struct {
	registered
	// plain reads what follows the schema's id.
	plain Format
	times timeStyle
}

func newJSONConfluent(options map[string]string, isKey bool) (Format, error) {
	shared, err := newRegistered("json-confluent", registry.JSON, options, isKey)
	if err != nil {
		return nil, err
	}
	if options[envelopeOption] == "true" {
		return nil, engine.Errorf(engine.Unsupported, "'json-confluent.%s' cannot be 'true': "+
			"the schema is in the registry, and not in an envelope", envelopeOption)
	}
	// JSON Schema's date-time is ISO-8601.
	const standardOption = "timestamp-format.standard"
	options = maps.Clone(options)
	options[standardOption] = cmp.Or(options[standardOption], "iso-8601")
	// A schema may describe a value that is no object. The format of a key takes that for its only column.
	plain, err := newJSON(options, true)
	return jsonConfluentFormat{registered: shared, plain: plain, times: timeStyleOf(options)}, err
}

func (f jsonConfluentFormat) Check(fields []sqltype.Field) error { return f.plain.Check(fields) }

// NewDecoder needs only the type of a record's schema, so no schema can keep a record from being read.
func (f jsonConfluentFormat) NewDecoder(env Env, columns []Column) Decoder {
	ignore := func(context.Context, registry.Schema, string) (struct{}, error) { return struct{}{}, nil }
	schemas := newRecordSchemas(f.registered, env, ignore)
	decode := f.plain.NewDecoder(env, columns)
	return func(ctx context.Context, topic string, message []byte, row int) error {
		_, frame, err := schemas.of(ctx, topic, message)
		if err != nil {
			return err
		}
		return decode(ctx, topic, frame.Payload, row)
	}
}

// latestJSONSchema returns the subject's latest schema and its id.
func (f jsonConfluentFormat) latestJSONSchema(
	ctx context.Context, env Env, topic string,
) (_ *jsonSchema, id uint32, _ error) {
	latest, err := f.latestSchema(ctx, env, topic)
	if err != nil {
		return nil, 0, err
	}
	schema, err := compileJSONSchema(latest)
	return schema, latest.ID, f.unusableLatest(topic, err)
}

// NewEncoder writes with the subject's latest schema. It refuses a row that breaks that, since consumers that validate
// would stop at its record.
func (f jsonConfluentFormat) NewEncoder(
	ctx context.Context, env Env, topic string, fields []sqltype.Field,
) (Encoder, error) {
	schema, id, err := f.latestJSONSchema(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	isSingle := len(fields) == 1 && !schema.top().mayBe("object")
	rowType := sqltype.StructOf(fields)
	if isSingle {
		rowType = fields[0].Type
	}
	writtenType, adapt := adaptToSchema(env, rowType, schema.top(), env.Omitted)
	return func(values []any) ([]byte, error) {
		var row any = byName(fields, values)
		if isSingle {
			row = values[0]
		}
		if row == nil {
			return nil, nil
		}
		text := f.times.appendJSON(nil, adapt(row), writtenType)
		return append(registry.Prefix(id), text...), schema.validate(text)
	}, nil
}

// adaptToSchema returns the type with which values of t are written, and a function that makes them values of that.
// The members of rows are spelled as the schema's properties are. A NULL is left out unless its property allows null,
// and so is an omitted member whose property has a default.
func adaptToSchema(env Env, t sqltype.Type, place jsonPlace, omitted []string) (sqltype.Type, func(any) any) {
	switch t.Kind {
	case sqltype.Struct:
		return adaptRowToSchema(env, t.Fields, place, omitted)
	case sqltype.List:
		element, adapt := adaptToSchema(env, t.Element().Type, place.items(), nil)
		return sqltype.ListOf(element), func(value any) any {
			items, _ := value.([]any)
			for i, item := range items {
				items[i] = adapt(item)
			}
			return value
		}
	case sqltype.Map:
		element, adapt := adaptToSchema(env, t.Element().Type, place.otherProperties(), nil)
		return sqltype.MapOf(element), func(value any) any {
			entries, _ := value.(map[string]any)
			for key, item := range entries {
				entries[key] = adapt(item)
			}
			return value
		}
	case sqltype.String:
		if !place.mayBe("string") {
			return t, asJSONValue
		}
	}
	return t, func(value any) any { return value }
}

func adaptRowToSchema(
	env Env, members []sqltype.Field, place jsonPlace, omitted []string,
) (sqltype.Type, func(any) any) {
	names := place.propertyNames()
	matches := env.matchNames(columnsWithoutValues(members), names)
	written := slices.Clone(members)
	adapters := make([]func(any) any, len(members))
	writesNull := make([]bool, len(members))
	for at, member := range members {
		if position := slices.Index(matches, at); position >= 0 {
			written[at].Name = names[position]
		}
		property := place.property(written[at].Name)
		written[at].Type, adapters[at] = adaptToSchema(env, member.Type, property, nil)
		takesDefault := slices.Contains(omitted, member.Name) && property.hasDefault()
		writesNull[at] = property.allowsNull() && !takesDefault
	}
	return sqltype.StructOf(written), func(value any) any {
		row, isRow := value.(map[string]any)
		if !isRow {
			return value
		}
		adapted := make(map[string]any, len(row))
		for at, member := range members {
			if item := row[member.Name]; item != nil || writesNull[at] {
				adapted[written[at].Name] = adapters[at](item)
			}
		}
		return adapted
	}
}

// asJSONValue returns the JSON in a STRING column as the value that it spells, for a place that takes no string.
// Other text stays text, for the validation to refuse.
func asJSONValue(value any) any {
	text, _ := value.(string)
	if !jsontext.Value(text).IsValid() {
		return value
	}
	return bareJSON(text)
}

// bareJSON is JSON text that appendJSON writes as it is.
type bareJSON string

// Infer returns the properties of the subject's latest schema. If that describes an object but names none of them,
// the topic's messages decide.
func (f jsonConfluentFormat) Infer(
	ctx context.Context, env Env, topic string, sample Sampler,
) ([]sqltype.Field, error) {
	schema, _, err := f.latestJSONSchema(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	in := jsonSchemaInference{schema: schema, log: env.Log}
	top := schema.top()
	switch {
	case !top.mayBe("object"):
		return []sqltype.Field{{Name: partName(f.isKey), Type: in.typeOf(top, 0)}}, nil
	case len(top.propertyNames()) > 0:
		return in.members(top, 0), nil
	}
	return f.plain.Infer(ctx, env, topic, func() ([][]byte, error) {
		messages, err := sample()
		for i, message := range messages {
			// A message whose id is in a header is plain JSON already.
			if frame, isFramed := registry.FrameOf(nil, message, f.isKey); isFramed {
				messages[i] = frame.Payload
			}
		}
		return messages, err
	})
}
