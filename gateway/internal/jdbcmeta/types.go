package jdbcmeta

import (
	"cmp"
	"context"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

// jdbcType is what JDBC is told of one of Hive's types.
type jdbcType struct {
	name string
	// code is the constant in java.sql.Types.
	code int
	// Each of these is an int, or nil where it does not apply.
	precision, scale, radix any
	// prefix is the string that starts a literal, or nil.
	prefix any
	// parameters is a string that names the numbers after the type's name, or nil.
	parameters any
}

const (
	// These are constants of java.sql.Types.
	sqlBinary  = -2
	sqlChar    = 1
	sqlVarchar = 12
	sqlOther   = 1111

	// unlimited is the size that Hive reports for a type without one.
	unlimited = math.MaxInt32
)

// jdbcTypes is in the order of the codes, as getTypeInfo must be.
var jdbcTypes = []jdbcType{
	{name: "TINYINT", code: -6, precision: 3, scale: 0, radix: 10},
	{name: "BIGINT", code: -5, precision: 19, scale: 0, radix: 10},
	{name: "BINARY", code: sqlBinary, precision: unlimited},
	{name: "VOID", code: 0},
	{name: "CHAR", code: sqlChar, precision: 255, prefix: "'", parameters: "length"},
	{name: "DECIMAL", code: 3, precision: 38, scale: 38, radix: 10, parameters: "precision,scale"},
	{name: "INT", code: 4, precision: 10, scale: 0, radix: 10},
	{name: "SMALLINT", code: 5, precision: 5, scale: 0, radix: 10},
	{name: "FLOAT", code: 6, precision: 7, scale: 7, radix: 10},
	{name: "DOUBLE", code: 8, precision: 15, scale: 15, radix: 10},
	{name: "STRING", code: sqlVarchar, precision: unlimited, prefix: "'"},
	{name: "VARCHAR", code: sqlVarchar, precision: 65535, prefix: "'", parameters: "length"},
	{name: "BOOLEAN", code: 16},
	{name: "DATE", code: 91, precision: 10, prefix: "DATE '"},
	{name: "TIMESTAMP", code: 93, precision: 29, scale: 9, prefix: "TIMESTAMP '"},
	{name: "MAP", code: 2000},
	{name: "STRUCT", code: 2002},
	{name: "ARRAY", code: 2003},
}

// typeAliases maps other names that engines have for a type to its name in jdbcTypes.
var typeAliases = map[string]string{"NULL": "VOID", "TIMESTAMP_NTZ": "TIMESTAMP"}

// jdbcTypeOf finds a type by Hive's name for it, with the precision and scale that the name gives.
func jdbcTypeOf(name string) jdbcType {
	base, arguments := hivetype.Parse(name)
	base = cmp.Or(typeAliases[base], base)
	t := jdbcType{code: sqlOther}
	if i := slices.IndexFunc(jdbcTypes, func(t jdbcType) bool { return t.name == base }); i >= 0 {
		t = jdbcTypes[i]
	}
	if len(arguments) > 0 {
		t.precision = int(arguments[0])
	}
	if len(arguments) > 1 {
		t.scale = int(arguments[1])
	}
	return t
}

func (t jdbcType) isText() bool { return t.code == sqlChar || t.code == sqlVarchar }

// maxBytes returns the most bytes that a value of a text or binary type takes, and otherwise nil.
func (t jdbcType) maxBytes() any {
	if t.isText() {
		return int(min(int64(t.precision.(int))*utf8.UTFMax, unlimited))
	}
	if t.code == sqlBinary {
		return t.precision
	}
	return nil
}

var typeInfoSchema = parseSchema(`
	TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS
	NULLABLE:smallint CASE_SENSITIVE:boolean SEARCHABLE:smallint
	UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean LOCAL_TYPE_NAME
	MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int SQL_DATETIME_SUB:int NUM_PREC_RADIX:int`)

// TypeInfo answers getTypeInfo.
func TypeInfo(context.Context, engine.Session) (engine.Result, error) {
	const typeNullable, typeSearchable = 1, 3 // The constants of java.sql.DatabaseMetaData.
	rows := make([][]any, len(jdbcTypes))
	for i, t := range jdbcTypes {
		var suffix any
		if t.prefix != nil {
			suffix = "'"
		}
		rows[i] = []any{
			t.name, t.code, t.precision, t.prefix, suffix, t.parameters,
			typeNullable, t.isText(), typeSearchable,
			false, false, false, nil,
			0, t.scale, nil, nil, t.radix,
		}
	}
	return engine.NewResult(arrowrows.Build(typeInfoSchema, rows)), nil
}
