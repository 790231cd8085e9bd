package format

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/avro"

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

// Infer returns the fields of the subject's latest schema.
func (f avroFormat) Infer(ctx context.Context, env Env, topic string, _ Sampler) ([]sqltype.Field, error) {
	schema, err := f.latestAvro(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	t := avroTypes{}.typeOf(schema.Root(), 0)
	if t.Kind != sqltype.Struct {
		return []sqltype.Field{{Name: partName(f.isKey), Type: t}}, nil
	}
	return t.Fields, nil
}

// withoutNull returns the other branch of a union with null, and any other node as it is.
func withoutNull(node *avro.SchemaNode) *avro.SchemaNode {
	isNull := func(branch avro.SchemaNode) bool { return branch.Type == "null" }
	others := slices.DeleteFunc(slices.Clone(node.Branches), isNull)
	if len(others) == 1 {
		return &others[0]
	}
	return node
}

// avroTypes has the SQL types of a schema's named types so far, by their short names.
// A record is not among them while it is being converted, so one inside itself becomes a STRING.
type avroTypes map[string]sqltype.Type

// shortName returns a name without its namespace.
func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// typeOf returns the SQL type of a node, and remembers it if the node has a name.
func (named avroTypes) typeOf(node *avro.SchemaNode, depth int) sqltype.Type {
	node = withoutNull(node)
	t := named.convert(node, depth)
	if node.Name != "" {
		named[shortName(node.Name)] = t
	}
	return t
}

func (named avroTypes) convert(node *avro.SchemaNode, depth int) sqltype.Type {
	kind, isScalar := avroKinds[node.LogicalType]
	if !isScalar {
		kind, isScalar = avroKinds[node.Type]
	}
	isDecimal := node.LogicalType == "decimal"
	switch {
	case depth > maxInferredDepth, isDecimal && node.Precision > sqltype.MaxDecimalDigits:
		return stringType
	case isDecimal:
		return sqltype.Type{Kind: sqltype.Decimal, Precision: node.Precision, Scale: node.Scale}
	case isScalar:
		return sqltype.Type{Kind: kind}
	case node.Type == "array":
		return sqltype.ListOf(named.typeOf(node.Items, depth+1))
	case node.Type == "map":
		return sqltype.MapOf(named.typeOf(node.Values, depth+1))
	case node.Type == "record" && len(node.Fields) > 0:
		members := make([]sqltype.Field, len(node.Fields))
		for i, field := range node.Fields {
			members[i] = sqltype.Field{Name: field.Name, Type: named.typeOf(&field.Type, depth+1)}
		}
		return sqltype.StructOf(members)
	}
	if t, isNamed := named[shortName(node.Type)]; isNamed {
		return t
	}
	return stringType
}
