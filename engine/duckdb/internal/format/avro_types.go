package format

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// avroKinds is keyed by a logical type, or else by a type. Whatever is not here is a STRING, of JSON if it is nested.
var avroKinds = map[string]column.Kind{
	"boolean": column.Boolean, "int": column.Int, "long": column.BigInt, "float": column.Float, "double": column.Double,
	"bytes": column.Bytes, "fixed": column.Bytes, "uuid": column.String, "duration": column.String,
	"date": column.Date, "time-millis": column.Time, "time-micros": column.Time,
	"timestamp-millis": column.TimestampZoned, "timestamp-micros": column.TimestampZoned, "timestamp-nanos": column.TimestampNanos,
	"local-timestamp-millis": column.Timestamp, "local-timestamp-micros": column.Timestamp, "local-timestamp-nanos": column.TimestampNanos,
}

// Infer takes the subject's latest schema.
func (f avroFormat) Infer(ctx context.Context, env Env, topic string, _ func() ([][]byte, error)) ([]column.Field, error) {
	schema, err := f.latest(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	t := (&avroTypes{named: map[string]column.Type{}}).of(schema.Root(), 0)
	if t.Kind != column.Struct {
		return []column.Field{{Name: partName(f.isKey), Type: t}}, nil
	}
	return t.Fields, nil
}

func withoutNull(node *avro.SchemaNode) *avro.SchemaNode {
	if others := slices.DeleteFunc(slices.Clone(node.Branches), func(b avro.SchemaNode) bool { return b.Type == "null" }); len(others) == 1 {
		return &others[0]
	}
	return node
}

// avroTypes remembers named types by their short names. A record is not among them while it is being read, so one inside itself is a STRING.
type avroTypes struct{ named map[string]column.Type }

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (a *avroTypes) of(node *avro.SchemaNode, depth int) column.Type {
	node = withoutNull(node)
	t := column.Type{Kind: column.String}
	kind, isScalar := avroKinds[node.LogicalType]
	if !isScalar {
		kind, isScalar = avroKinds[node.Type]
	}
	switch {
	case depth > maxInferredDepth:
	case node.LogicalType == "decimal" && node.Precision > column.MaxDecimalDigits:
	case node.LogicalType == "decimal":
		t = column.Type{Kind: column.Decimal, Precision: node.Precision, Scale: node.Scale}
	case isScalar:
		t.Kind = kind
	case node.Type == "array":
		t = column.Type{Kind: column.List, Fields: []column.Field{{Type: a.of(node.Items, depth+1)}}}
	case node.Type == "map":
		t = column.Type{Kind: column.Map, Fields: []column.Field{{Type: t}, {Type: a.of(node.Values, depth+1)}}}
	case node.Type == "record" && len(node.Fields) > 0:
		t = column.Type{Kind: column.Struct}
		for _, field := range node.Fields {
			t.Fields = append(t.Fields, column.Field{Name: field.Name, Type: a.of(&field.Type, depth+1)})
		}
	default:
		if known, isNamed := a.named[shortName(node.Type)]; isNamed {
			t = known
		}
	}
	if node.Name != "" {
		a.named[shortName(node.Name)] = t
	}
	return t
}
