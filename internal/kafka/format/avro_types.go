package format

import (
	"context"
	"fmt"
	"slices"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// avroKinds has the SQL kind of each of Avro's scalar types and logical types.
// Whatever is not here becomes a STRING, which holds JSON if the value is nested.
var avroKinds = map[string]sqltype.Kind{
	"boolean": sqltype.Boolean,
	"int":     sqltype.Int,
	"long":    sqltype.BigInt,
	"float":   sqltype.Float,
	"double":  sqltype.Double,
	"bytes":   sqltype.Bytes,
	"fixed":   sqltype.Bytes,

	"uuid":                   sqltype.String,
	"big-decimal":            sqltype.String,
	"duration":               sqltype.String,
	"date":                   sqltype.Date,
	"time-millis":            sqltype.Time,
	"time-micros":            sqltype.Time,
	"timestamp-millis":       sqltype.TimestampZoned,
	"timestamp-micros":       sqltype.TimestampZoned,
	"timestamp-nanos":        sqltype.TimestampNanos,
	"local-timestamp-millis": sqltype.Timestamp,
	"local-timestamp-micros": sqltype.Timestamp,
	"local-timestamp-nanos":  sqltype.TimestampNanos,
}

// maxInferredAvroFields bounds the fields at all depths, since a short schema can use its records very many times.
const maxInferredAvroFields = 100_000

// Infer returns the fields of the subject's latest schema.
func (f avroFormat) Infer(ctx context.Context, env Env, topic string, _ Sampler) ([]sqltype.Field, error) {
	schema, _, err := f.latestAvro(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	var types avroTypes
	t := types.typeOf(schema, nil)
	if types.fields > maxInferredAvroFields {
		return nil, f.unusableLatest(topic,
			fmt.Errorf("it has over %d fields, so declare the columns that you need", maxInferredAvroFields))
	}
	if t.Kind != sqltype.Struct {
		return []sqltype.Field{{Name: partName(f.isKey), Type: t}}, nil
	}
	return t.Fields, nil
}

// avroTypes converts Avro's types to SQL's, and counts the fields that it has made.
type avroTypes struct{ fields int }

// typeOf returns the SQL type of a type that is inside the outer ones. A record inside itself becomes a STRING.
func (t *avroTypes) typeOf(s *avro.Schema, outer []*avro.Schema) sqltype.Type {
	s = s.WithoutNull()
	if len(outer) > maxInferredDepth || slices.Contains(outer, s) || t.fields > maxInferredAvroFields {
		return stringType
	}
	outer = append(outer, s)
	kind, isScalar := avroKinds[s.Logical]
	if !isScalar {
		kind, isScalar = avroKinds[s.Kind.String()]
	}
	switch {
	case s.Logical == "decimal" && s.Precision > sqltype.MaxDecimalDigits:
		return stringType
	case s.Logical == "decimal":
		return sqltype.Type{Kind: sqltype.Decimal, Precision: s.Precision, Scale: s.Scale}
	case isScalar:
		return sqltype.Type{Kind: kind}
	case s.Kind == avro.Array:
		return sqltype.ListOf(t.typeOf(s.Items, outer))
	case s.Kind == avro.Map:
		return sqltype.MapOf(t.typeOf(s.Items, outer))
	case len(s.Fields) > 0:
		t.fields += len(s.Fields)
		members := make([]sqltype.Field, len(s.Fields))
		for i, field := range s.Fields {
			members[i] = sqltype.Field{Name: field.Name, Type: t.typeOf(field.Type, outer)}
		}
		return sqltype.StructOf(members)
	}
	return stringType
}
