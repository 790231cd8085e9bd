package stream

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	maxTypeDepth = 32
	microsDigits = 6
)

var typeKinds = map[string]column.Kind{
	"BOOLEAN": column.Boolean, "TINYINT": column.TinyInt, "SMALLINT": column.SmallInt,
	"INT": column.Int, "INTEGER": column.Int, "BIGINT": column.BigInt,
	"FLOAT": column.Float, "REAL": column.Float, "DOUBLE": column.Double,
	"DECIMAL": column.Decimal, "DEC": column.Decimal, "NUMERIC": column.Decimal,
	"STRING": column.String, "VARCHAR": column.String, "CHAR": column.String,
	"BYTES": column.Bytes, "VARBINARY": column.Bytes, "BINARY": column.Bytes,
	"DATE": column.Date, "TIME": column.Time, "TIMESTAMP": column.Timestamp, "TIMESTAMP_LTZ": column.TimestampZoned,
	"ARRAY": column.List, "MAP": column.Map, "ROW": column.Struct, "STRUCT": column.Struct,
}

// typed reads a type and its nullability.
func (p *parser) typed(name string, depth int) column.Field {
	f := column.Field{Name: name}
	kind, known := typeKinds[strings.ToUpper(p.Peek().Text)]
	switch {
	case p.Peek().Kind != sqltext.Word:
		p.unexpected("the type of " + name)
	case !known:
		p.fail(engine.Unsupported, "The type %s of %s is not supported in a Kafka table", p.Peek().Text, name)
	case depth > maxTypeDepth:
		p.fail(engine.Unsupported, "Types are nested more than %d deep", maxTypeDepth)
	default:
		p.Next()
		f.Type = p.typeOf(kind, name, depth+1)
	}
	for f.NotNull = p.notNull(); p.Accept("ARRAY"); f.NotNull = p.notNull() {
		if depth+nesting(f.Type) >= maxTypeDepth {
			p.fail(engine.Unsupported, "Types are nested more than %d deep", maxTypeDepth)
		}
		f = column.Field{Name: name, Type: column.Type{Kind: column.List, Fields: []column.Field{f}}}
	}
	return f
}

func (p *parser) notNull() bool { return !p.Accept("NULL") && p.Accept("NOT", "NULL") }

func nesting(t column.Type) (levels int) {
	for _, f := range t.Fields {
		levels = max(levels, 1+nesting(f.Type))
	}
	return levels
}

func (p *parser) typeOf(kind column.Kind, name string, depth int) column.Type {
	t := column.Type{Kind: kind}
	switch kind {
	case column.List:
		p.expect("<")
		t.Fields = []column.Field{p.typed(name, depth)}
		p.expect(">")
	case column.Map:
		p.expect("<")
		key := p.typed(name, depth)
		p.expect(",")
		t.Fields = []column.Field{key, p.typed(name, depth)}
		p.expect(">")
		if key.Type.Kind != column.String {
			p.fail(engine.Unsupported, "The keys of the map %s must be STRING, as they are in JSON", name)
		}
	case column.Struct:
		t.Fields = p.members(depth)
	case column.Decimal:
		sizes := p.sizes(10, 0)
		t.Precision, t.Scale = sizes[0], sizes[1]
		if t.Precision < 1 || t.Precision > column.MaxDecimalDigits || t.Scale > t.Precision {
			p.fail(engine.Invalid, "DECIMAL(%d,%d) of %s needs a precision from 1 to %d, and a scale no larger", t.Precision, t.Scale, name, column.MaxDecimalDigits)
		}
	case column.Timestamp:
		if p.sizes(microsDigits)[0] > microsDigits {
			t.Kind = column.TimestampNanos
		}
		if p.Accept("WITH", "LOCAL", "TIME", "ZONE") {
			t.Kind = column.TimestampZoned
		}
		p.Accept("WITHOUT", "TIME", "ZONE")
	case column.Double:
		p.Accept("PRECISION")
	case column.String, column.Bytes:
		t.Precision = p.sizes(0)[0]
	case column.Time:
		p.sizes(0)
		p.Accept("WITHOUT", "TIME", "ZONE")
	case column.TimestampZoned:
		p.sizes(0)
	}
	return t
}

func (p *parser) members(depth int) (fields []column.Field) {
	closing := ")"
	if !p.Accept("(") {
		closing = ">"
		p.expect("<")
	}
	p.list(closing, func() {
		name := p.newName(func(name string) bool {
			return slices.ContainsFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
		})
		p.Accept(":")
		fields = append(fields, p.typed(name, depth))
		if p.Peek().Kind == sqltext.String {
			p.Next() // Flink's description of a member.
		}
	})
	return fields
}

// sizes reads optional numbers in parentheses over their defaults.
func (p *parser) sizes(defaults ...int) []int {
	if p.Accept("(") {
		i := 0
		p.list(")", func() {
			size, err := strconv.Atoi(p.Peek().Text)
			if err != nil || i == len(defaults) {
				p.unexpected("a size")
				return
			}
			p.Next()
			defaults[i] = size
			i++
		})
	}
	return defaults
}

var kindNames = map[column.Kind]string{
	column.String: "STRING", column.Bytes: "BYTES", column.Int: "INT", column.Time: "TIME(3)",
	column.Timestamp: "TIMESTAMP(6)", column.TimestampNanos: "TIMESTAMP(9)", column.TimestampZoned: "TIMESTAMP_LTZ(6)",
}

// spellField is the reverse of typed, with the field's name first.
func spellField(f column.Field) string {
	return sqltext.Hive.QuoteName(f.Name) + " " + spellType(f.Type)
}

func spellType(t column.Type) string {
	members := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		if members[i] = spellType(f.Type); t.Kind == column.Struct {
			members[i] = spellField(f)
		}
	}
	if nested := map[column.Kind]string{column.List: "ARRAY", column.Map: "MAP", column.Struct: "ROW"}[t.Kind]; nested != "" {
		return nested + "<" + strings.Join(members, ", ") + ">"
	}
	return cmp.Or(kindNames[t.Kind], t.SQL())
}
