package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// kind is a type without its parameters. Numbers are in the order in which Spark widens them, and so are times.
type kind uint8

const (
	voidKind kind = iota
	booleanKind
	tinyIntKind
	smallIntKind
	intKind
	bigIntKind
	decimalKind
	floatKind
	doubleKind
	stringKind
	binaryKind
	dateKind
	timestampNTZKind
	timestampKind
	yearMonthKind
	dayTimeKind
	// intervalKind has months, days and microseconds. A stored interval is one, since DuckDB keeps no units.
	intervalKind
	arrayKind
	mapKind
	structKind
	// otherKind is a type of DuckDB's that Spark lacks. Its values can only be passed on.
	otherKind
)

// kindNames has Spark's name and DuckDB's for each kind that has no parameters.
var kindNames = map[kind]struct{ spark, duck string }{
	voidKind:         {"void", `"NULL"`},
	booleanKind:      {"boolean", "BOOLEAN"},
	tinyIntKind:      {"tinyint", "TINYINT"},
	smallIntKind:     {"smallint", "SMALLINT"},
	intKind:          {"int", "INTEGER"},
	bigIntKind:       {"bigint", "BIGINT"},
	floatKind:        {"float", "FLOAT"},
	doubleKind:       {"double", "DOUBLE"},
	stringKind:       {"string", "VARCHAR"},
	binaryKind:       {"binary", "BLOB"},
	dateKind:         {"date", "DATE"},
	timestampNTZKind: {"timestamp_ntz", "TIMESTAMP"},
	timestampKind:    {"timestamp", "TIMESTAMP WITH TIME ZONE"},
	yearMonthKind:    {"interval", "INTERVAL"},
	dayTimeKind:      {"interval", "INTERVAL"},
	intervalKind:     {"interval", "INTERVAL"},
}

// intervalUnits are the units of Spark's two kinds of interval, from the largest down.
var intervalUnits = []string{"year", "month", "day", "hour", "minute", "second"}

// maxDigits is the largest precision of a decimal.
const maxDigits = 38

// Type is one of Spark's types.
type Type struct {
	kind kind
	// precision and scale are a decimal's.
	precision, scale int
	// from and to are the first and the last unit of an interval, among intervalUnits.
	from, to string
	// fields are a struct's. An array has one for its element, and a map has two.
	fields []field
	// other is DuckDB's name for an otherKind.
	other string
}

type field struct {
	name string
	typ  Type
}

// The types that have no parameters, and the widest intervals. Timestamp is an instant, and TimestampNTZ a wall time.
var (
	Void         = Type{kind: voidKind}
	Boolean      = Type{kind: booleanKind}
	TinyInt      = Type{kind: tinyIntKind}
	SmallInt     = Type{kind: smallIntKind}
	Int          = Type{kind: intKind}
	BigInt       = Type{kind: bigIntKind}
	Float        = Type{kind: floatKind}
	Double       = Type{kind: doubleKind}
	String       = Type{kind: stringKind}
	Binary       = Type{kind: binaryKind}
	Date         = Type{kind: dateKind}
	TimestampNTZ = Type{kind: timestampNTZKind}
	Timestamp    = Type{kind: timestampKind}
	YearMonth    = intervalOf("year", "month")
	DayTime      = intervalOf("day", "second")
	Interval     = Type{kind: intervalKind}
)

func decimalOf(precision, scale int) Type {
	return Type{kind: decimalKind, precision: precision, scale: scale}
}

func intervalOf(from, to string) Type {
	if from == "year" || from == "month" {
		return Type{kind: yearMonthKind, from: from, to: to}
	}
	return Type{kind: dayTimeKind, from: from, to: to}
}

func arrayOf(element Type) Type { return Type{kind: arrayKind, fields: []field{{typ: element}}} }
func mapOf(key, value Type) Type {
	return Type{kind: mapKind, fields: []field{{typ: key}, {typ: value}}}
}
func structOf(fields ...field) Type { return Type{kind: structKind, fields: fields} }

func (t Type) element() Type { return t.fields[0].typ }
func (t Type) key() Type     { return t.fields[0].typ }
func (t Type) value() Type   { return t.fields[1].typ }

// is reports whether t is of the same kind as one of the others, whatever their parameters.
func (t Type) is(others ...Type) bool {
	return slices.ContainsFunc(others, func(other Type) bool { return other.kind == t.kind })
}

func (t Type) equals(other Type) bool { return t.kind == other.kind && t.String() == other.String() }

func (t Type) isIntegral() bool { return tinyIntKind <= t.kind && t.kind <= bigIntKind }
func (t Type) isDecimal() bool  { return t.kind == decimalKind }
func (t Type) isFloating() bool { return t.is(Float, Double) }
func (t Type) isNumeric() bool  { return tinyIntKind <= t.kind && t.kind <= doubleKind }
func (t Type) isDatetime() bool { return dateKind <= t.kind && t.kind <= timestampKind }
func (t Type) isInterval() bool { return yearMonthKind <= t.kind && t.kind <= intervalKind }
func (t Type) isArray() bool    { return t.kind == arrayKind }
func (t Type) isMap() bool      { return t.kind == mapKind }
func (t Type) isStruct() bool   { return t.kind == structKind }
func (t Type) isNested() bool   { return t.isArray() || t.isMap() || t.isStruct() }
func (t Type) isAtomic() bool   { return booleanKind <= t.kind && t.kind <= dayTimeKind }

// contains reports whether t, or a type at any depth of it, is of a kind.
func (t Type) contains(k kind) bool {
	return t.kind == k || slices.ContainsFunc(t.fields, func(f field) bool { return f.typ.contains(k) })
}

// String returns the name that Spark's typeof gives.
func (t Type) String() string {
	switch t.kind {
	case decimalKind:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case yearMonthKind, dayTimeKind:
		return "interval " + strings.Join(slices.Compact([]string{t.from, t.to}), " to ")
	case arrayKind:
		return fmt.Sprintf("array<%s>", t.element())
	case mapKind:
		return fmt.Sprintf("map<%s,%s>", t.key(), t.value())
	case structKind:
		return "struct<" + joined(t.fields, ",", func(f field) string { return f.name + ":" + f.typ.String() }) + ">"
	case otherKind:
		return t.other
	}
	return kindNames[t.kind].spark
}

// duck returns the type that holds t's values in DuckDB.
func (t Type) duck() string {
	switch t.kind {
	case decimalKind:
		return strings.ToUpper(t.String())
	case arrayKind:
		return t.element().duck() + "[]"
	case mapKind:
		return "MAP(" + t.key().duck() + ", " + t.value().duck() + ")"
	case structKind:
		spell := func(f field) string { return sqltext.QuoteName(f.name) + " " + f.typ.duck() }
		return "STRUCT(" + joined(t.fields, ", ", spell) + ")"
	case otherKind:
		return t.other
	}
	return kindNames[t.kind].duck
}

// mapped returns what convert makes of each element.
func mapped[From, To any](elements []From, convert func(From) To) []To {
	converted := make([]To, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}

func joined[T any](elements []T, separator string, spell func(T) string) string {
	return strings.Join(mapped(elements, spell), separator)
}
