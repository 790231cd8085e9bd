package flinkddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	maxTypeDepth = 32
	// microsecondDigits is the default precision of a TIMESTAMP. One with more is kept in nanoseconds.
	microsecondDigits = 6
)

// typeKinds has the kind of each word that starts a type.
var typeKinds = map[string]sqltype.Kind{
	"BOOLEAN": sqltype.Boolean, "TINYINT": sqltype.TinyInt, "SMALLINT": sqltype.SmallInt,
	"INT": sqltype.Int, "INTEGER": sqltype.Int, "BIGINT": sqltype.BigInt,
	"FLOAT": sqltype.Float, "REAL": sqltype.Float, "DOUBLE": sqltype.Double,
	"DECIMAL": sqltype.Decimal, "DEC": sqltype.Decimal, "NUMERIC": sqltype.Decimal,
	"STRING": sqltype.String, "VARCHAR": sqltype.String, "CHAR": sqltype.String,
	"BYTES": sqltype.Bytes, "VARBINARY": sqltype.Bytes, "BINARY": sqltype.Bytes,
	"DATE": sqltype.Date, "TIME": sqltype.Time, "TIMESTAMP": sqltype.Timestamp, "TIMESTAMP_LTZ": sqltype.TimestampZoned,
	"ARRAY": sqltype.List, "MAP": sqltype.Map, "ROW": sqltype.Struct, "STRUCT": sqltype.Struct,
}

// field reads a type and its nullability, for the column or member of the given name.
// depth counts the types that it is nested in.
func (p *parser) field(name string, depth int) sqltype.Field {
	f := sqltype.Field{Name: name}
	word := p.Peek()
	kind, known := typeKinds[strings.ToUpper(word.Text)]
	switch {
	case word.Kind != sqltext.Word:
		p.unexpected("the type of " + name)
	case !known:
		p.fail(engine.Unsupported, "The type %s of %s is not supported in a Kafka table", word.Text, name)
	case depth > maxTypeDepth:
		p.failTooDeep()
	default:
		p.Next()
		f.Type = p.restOfType(kind, name, depth+1)
	}
	f.NotNull = p.notNull()
	// INT ARRAY is another spelling of ARRAY<INT>.
	for p.Accept("ARRAY") {
		if depth+nestingOf(f.Type) >= maxTypeDepth {
			p.failTooDeep()
		}
		list := sqltype.Type{Kind: sqltype.List, Fields: []sqltype.Field{f}}
		f = sqltype.Field{Name: name, Type: list, NotNull: p.notNull()}
	}
	return f
}

func (p *parser) failTooDeep() {
	p.fail(engine.Unsupported, "Types are nested more than %d deep", maxTypeDepth)
}

// notNull reads NULL or NOT NULL, if one comes next, and reports whether it was the second.
func (p *parser) notNull() bool {
	if p.Accept("NULL") {
		return false
	}
	return p.Accept("NOT", "NULL")
}

// nestingOf returns how many levels of types there are inside t.
func nestingOf(t sqltype.Type) int {
	levels := 0
	for _, f := range t.Fields {
		levels = max(levels, 1+nestingOf(f.Type))
	}
	return levels
}

// restOfType reads what follows a type's first word.
func (p *parser) restOfType(kind sqltype.Kind, name string, depth int) sqltype.Type {
	t := sqltype.Type{Kind: kind}
	switch kind {
	case sqltype.List:
		p.expect("<")
		t.Fields = []sqltype.Field{p.field(name, depth)}
		p.expect(">")
	case sqltype.Map:
		t.Fields = p.keyAndValue(name, depth)
	case sqltype.Struct:
		t.Fields = p.members(depth)
	case sqltype.Decimal:
		t.Precision, t.Scale = p.precisionAndScale(name)
	case sqltype.Timestamp:
		t.Kind = p.timestampKind()
	case sqltype.Double:
		p.Accept("PRECISION")
	case sqltype.String, sqltype.Bytes:
		t.Precision = p.sizes(0)[0]
	case sqltype.Time:
		p.sizes(0)
		p.Accept("WITHOUT", "TIME", "ZONE")
	case sqltype.TimestampZoned:
		p.sizes(0)
	}
	return t
}

// keyAndValue reads the <key, value> of a MAP.
func (p *parser) keyAndValue(name string, depth int) []sqltype.Field {
	p.expect("<")
	key := p.field(name, depth)
	p.expect(",")
	value := p.field(name, depth)
	p.expect(">")
	if kind := key.Type.Kind; kind != sqltype.String && kind != sqltype.Boolean && !kind.IsInteger() {
		p.fail(engine.Unsupported, "The keys of the map %s must be STRING, or in Protobuf integers or BOOLEAN", name)
	}
	return []sqltype.Field{key, value}
}

// members reads those of a ROW, in parentheses or in angle brackets.
func (p *parser) members(depth int) []sqltype.Field {
	closing := ")"
	if !p.Accept("(") {
		closing = ">"
		p.expect("<")
	}
	var fields []sqltype.Field
	isTaken := func(name string) bool {
		return slices.ContainsFunc(fields, func(f sqltype.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	p.list(closing, func() {
		name := p.newName(isTaken)
		p.Accept(":") // Hive writes one.
		fields = append(fields, p.field(name, depth))
		if p.Peek().Kind == sqltext.String {
			p.Next() // This is Flink's description of the member.
		}
	})
	return fields
}

// precisionAndScale reads and checks the sizes of a DECIMAL.
func (p *parser) precisionAndScale(name string) (precision, scale int) {
	sizes := p.sizes(10, 0)
	precision, scale = sizes[0], sizes[1]
	if precision < 1 || precision > sqltype.MaxDecimalDigits || scale > precision {
		p.fail(engine.Invalid, "DECIMAL(%d,%d) of %s needs a precision from 1 to %d, and a scale no larger",
			precision, scale, name, sqltype.MaxDecimalDigits)
	}
	return precision, scale
}

// timestampKind reads the precision and the time zone of a TIMESTAMP.
func (p *parser) timestampKind() sqltype.Kind {
	kind := sqltype.Timestamp
	precision := p.sizes(microsecondDigits)[0]
	if precision > microsecondDigits {
		kind = sqltype.TimestampNanos
	}
	if p.Accept("WITH", "LOCAL", "TIME", "ZONE") {
		kind = sqltype.TimestampZoned
	}
	p.Accept("WITHOUT", "TIME", "ZONE")
	return kind
}

// sizes reads numbers in parentheses, if those come next. It returns them in place of the first defaults.
func (p *parser) sizes(defaults ...int) []int {
	if !p.Accept("(") {
		return defaults
	}
	count := 0
	p.list(")", func() {
		size, err := strconv.Atoi(p.Peek().Text)
		if err != nil || count == len(defaults) {
			p.unexpected("a size")
			return
		}
		p.Next()
		defaults[count] = size
		count++
	})
	return defaults
}
