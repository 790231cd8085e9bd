// Package cells turns rows of JSON values into Arrow batches.
//
// Decimals, dates, timestamps and nested values stay text, in the spelling of the wire, under a field that declares
// their type. No Arrow timestamp holds both the year 1 and nanoseconds, and the wire would make text of it anyway.
package cells

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

// Kind is Hive's name for a type.
type Kind string

// The kinds that clients can be shown.
const (
	Boolean   Kind = "BOOLEAN"
	TinyInt   Kind = "TINYINT"
	SmallInt  Kind = "SMALLINT"
	Int       Kind = "INT"
	BigInt    Kind = "BIGINT"
	Float     Kind = "FLOAT"
	Double    Kind = "DOUBLE"
	Decimal   Kind = "DECIMAL"
	String    Kind = "STRING"
	Binary    Kind = "BINARY"
	Date      Kind = "DATE"
	Timestamp Kind = "TIMESTAMP"
	Null      Kind = "NULL"
	Array     Kind = "ARRAY"
	Map       Kind = "MAP"
	Struct    Kind = "STRUCT"
)

// Type is what a backend's type becomes.
type Type struct {
	Kind             Kind
	Precision, Scale int
	// Sized is the catalog's name for a string with a length, such as VARCHAR(10).
	Sized string
	// Members are an array's element, a map's key and value, or a struct's fields.
	Members []Member
	// Respell, which may be nil, rewrites the text of a value before it is read.
	Respell func(text string) (string, error)
}

// Member is a column, or a part of a nested type.
type Member struct {
	Name string
	Type Type
}

var standardKinds = map[string]Kind{
	"BOOLEAN": Boolean, "TINYINT": TinyInt, "SMALLINT": SmallInt, "INT": Int, "INTEGER": Int, "BIGINT": BigInt,
	"FLOAT": Float, "REAL": Float, "DOUBLE": Double, "BINARY": Binary, "VARBINARY": Binary, "BYTES": Binary,
	"DATE": Date, "TIMESTAMP": Timestamp, "NULL": Null, "UNKNOWN": Null, "ARRAY": Array, "MAP": Map, "ROW": Struct,
}

// Standard maps the type names that SQL engines share. Any other type is a string.
func Standard(name string, arguments []int, members []Member) Type {
	const nanosecondDigits = 9
	kind, known := standardKinds[name]
	switch {
	case name == "DECIMAL" && len(arguments) == 2:
		return Type{Kind: Decimal, Precision: arguments[0], Scale: arguments[1]}
	case (name == "VARCHAR" || name == "CHAR") && len(arguments) == 1 && arguments[0] < math.MaxInt32:
		return Type{Kind: String, Sized: fmt.Sprintf("%s(%d)", name, arguments[0])}
	// JDBC cannot read a finer timestamp.
	case kind == Timestamp && len(arguments) > 0 && arguments[0] > nanosecondDigits:
	case kind == Array && len(members) != 1, kind == Map && len(members) != 2:
	case known:
		return Type{Kind: kind, Members: members}
	}
	return Type{Kind: String}
}

// IsNested reports whether the type's values are JSON arrays or objects.
func (t Type) IsNested() bool { return t.Kind == Array || t.Kind == Map || t.Kind == Struct }

// String spells the type as Hive does.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	} else if !t.IsNested() {
		return string(t.Kind)
	}
	members := make([]string, len(t.Members))
	for i, member := range t.Members {
		if members[i] = member.Type.String(); t.Kind == Struct {
			members[i] = member.Name + ":" + members[i]
		}
	}
	return string(t.Kind) + "<" + strings.Join(members, ",") + ">"
}

var carriers = map[Kind]arrow.DataType{
	Boolean: arrow.FixedWidthTypes.Boolean, Binary: arrow.BinaryTypes.Binary,
	TinyInt: arrow.PrimitiveTypes.Int8, SmallInt: arrow.PrimitiveTypes.Int16, Int: arrow.PrimitiveTypes.Int32, BigInt: arrow.PrimitiveTypes.Int64,
	Float: arrow.PrimitiveTypes.Float32, Double: arrow.PrimitiveTypes.Float64,
}

func (m Member) field() arrow.Field {
	carrier, native := carriers[m.Type.Kind]
	if !native {
		carrier = arrow.BinaryTypes.String
	}
	return hivetype.Field(m.Name, carrier, m.Type.String())
}

// Column describes the member as a column of a table.
func (m Member) Column(table engine.TableName, nullable bool, comment string) engine.Column {
	return engine.Column{Table: table, Name: m.Name, Type: m.field().Type, TypeName: cmp.Or(m.Type.Sized, m.Type.String()), Nullable: nullable, Comment: comment}
}
