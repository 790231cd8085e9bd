// Package sqltype describes the SQL types of the columns that messages are decoded into. The formats, the parser
// of Flink's DDL and the engine that stores the values all share it. Start reading at Type.
package sqltype

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Kind is a SQL type without its parameters.
type Kind uint8

// The kinds. Dates count days, and times and timestamps microseconds unless the name says otherwise.
const (
	Boolean Kind = iota
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampNanos
	TimestampZoned
	String
	Bytes
	List
	Map
	Struct
)

// IsInteger reports whether k is one of TinyInt, SmallInt, Int and BigInt.
func (k Kind) IsInteger() bool { return TinyInt <= k && k <= BigInt }

// IsFloat reports whether k is Float or Double.
func (k Kind) IsFloat() bool { return k == Float || k == Double }

// IsNested reports whether k is one of List, Map and Struct.
func (k Kind) IsNested() bool { return k >= List }

// IsFixedWidth reports whether all values of a type of this kind have the same size.
func (k Kind) IsFixedWidth() bool { return k < String }

// MaxDecimalDigits is the largest precision of a Decimal.
const MaxDecimalDigits = 38

// Type is a SQL type.
type Type struct {
	Kind Kind
	// Precision is the digits of a Decimal, or the declared length of a String or of Bytes, which is not enforced.
	Precision int
	Scale     int
	// Fields are a Struct's members, a List's one element, or a Map's key and value.
	Fields []Field
}

// Field is a named type: a column of a table, or a part of a nested type.
type Field struct {
	Name    string
	Type    Type
	NotNull bool
}

// NewField returns a nullable field whose type has no parameters.
func NewField(name string, kind Kind) Field { return Field{Name: name, Type: Type{Kind: kind}} }

// ListOf returns the type of a list of nullable elements.
func ListOf(element Type) Type { return Type{Kind: List, Fields: []Field{{Type: element}}} }

// MapOf returns the type of a map from strings to nullable values.
func MapOf(value Type) Type {
	return Type{Kind: Map, Fields: []Field{{Type: Type{Kind: String}}, {Type: value}}}
}

// StructOf returns the type of a row with the given members.
func StructOf(members []Field) Type { return Type{Kind: Struct, Fields: members} }

// Element returns the element of a List, or the value of a Map.
func (t Type) Element() Field { return t.Fields[len(t.Fields)-1] }

// Width returns the size of one value in bytes, or zero if that varies.
func (t Type) Width() int {
	switch t.Kind {
	case Boolean, TinyInt:
		return 1
	case SmallInt:
		return 2
	case Int, Float, Date:
		return 4
	case BigInt, Double, Time, Timestamp, TimestampNanos, TimestampZoned:
		return 8
	case Decimal:
		return decimalWidth(t.Precision)
	}
	return 0
}

// decimalWidth returns the size of the smallest integer, from 16 bits up, that holds so many digits.
func decimalWidth(digits int) int {
	switch {
	case digits <= 4:
		return 2
	case digits <= 9:
		return 4
	case digits <= 18:
		return 8
	}
	return 16
}

var scalarNames = map[Kind]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INTEGER", BigInt: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP",
	TimestampNanos: "TIMESTAMP_NS", TimestampZoned: "TIMESTAMPTZ", String: "VARCHAR", Bytes: "BLOB",
}

// SQL returns the type as DuckDB spells it.
func (t Type) SQL() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return t.Element().Type.SQL() + "[]"
	case Map:
		return "MAP(" + t.Fields[0].Type.SQL() + ", " + t.Element().Type.SQL() + ")"
	case Struct:
		members := make([]string, len(t.Fields))
		for i, member := range t.Fields {
			members[i] = sqltext.QuoteName(member.Name) + " " + member.Type.SQL()
		}
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	}
	return scalarNames[t.Kind]
}
