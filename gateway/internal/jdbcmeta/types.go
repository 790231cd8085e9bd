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

type jdbcType struct {
	name string
	// code is the constant in java.sql.Types.
	code int
	// Each of these is an int, or nil where it does not apply.
	precision, scale, radix any
	// Each of these is a string or nil. prefix starts a literal, and parameters names the numbers after the type's name.
	prefix, parameters any
}

const (
	sqlBinary, sqlChar, sqlVarchar, sqlOther = -2, 1, 12, 1111
	// unlimited is the size that Hive reports for a type without one.
	unlimited = math.MaxInt32
)

// jdbcTypes is in the order of the codes, as getTypeInfo must be.
var jdbcTypes = []jdbcType{
	{"TINYINT", -6, 3, 0, 10, nil, nil},
	{"BIGINT", -5, 19, 0, 10, nil, nil},
	{"BINARY", sqlBinary, unlimited, nil, nil, nil, nil},
	{"VOID", 0, nil, nil, nil, nil, nil},
	{"CHAR", sqlChar, 255, nil, nil, "'", "length"},
	{"DECIMAL", 3, 38, 38, 10, nil, "precision,scale"},
	{"INT", 4, 10, 0, 10, nil, nil},
	{"SMALLINT", 5, 5, 0, 10, nil, nil},
	{"FLOAT", 6, 7, 7, 10, nil, nil},
	{"DOUBLE", 8, 15, 15, 10, nil, nil},
	{"STRING", sqlVarchar, unlimited, nil, nil, "'", nil},
	{"VARCHAR", sqlVarchar, 65535, nil, nil, "'", "length"},
	{"BOOLEAN", 16, nil, nil, nil, nil, nil},
	{"DATE", 91, 10, nil, nil, "DATE '", nil},
	{"TIMESTAMP", 93, 29, 9, nil, "TIMESTAMP '", nil},
	{"MAP", 2000, nil, nil, nil, nil, nil},
	{"STRUCT", 2002, nil, nil, nil, nil, nil},
	{"ARRAY", 2003, nil, nil, nil, nil, nil},
}

// sameTypes are other names that engines have for those.
var sameTypes = map[string]string{"NULL": "VOID", "TIMESTAMP_NTZ": "TIMESTAMP"}

// jdbcTypeOf finds a type by Hive's name for it.
func jdbcTypeOf(name string) jdbcType {
	base, arguments := hivetype.Parse(name)
	t := jdbcType{code: sqlOther}
	if i := slices.IndexFunc(jdbcTypes, func(t jdbcType) bool { return t.name == cmp.Or(sameTypes[base], base) }); i >= 0 {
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

// octets is the most bytes that a value of a text or binary type takes, and otherwise nil.
func (t jdbcType) octets() any {
	if t.isText() {
		return int(min(int64(t.precision.(int))*utf8.UTFMax, unlimited))
	} else if t.code == sqlBinary {
		return t.precision
	}
	return nil
}

var typeInfoSchema = columns(`TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:smallint
	CASE_SENSITIVE:boolean SEARCHABLE:smallint UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean
	LOCAL_TYPE_NAME MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int SQL_DATETIME_SUB:int NUM_PREC_RADIX:int`)

// TypeInfo answers getTypeInfo.
func TypeInfo(context.Context, engine.Session) (engine.Result, error) {
	const typeNullable, typeSearchable = 1, 3
	rows := make([][]any, len(jdbcTypes))
	for i, t := range jdbcTypes {
		var suffix any
		if t.prefix != nil {
			suffix = "'"
		}
		rows[i] = []any{
			t.name, t.code, t.precision, t.prefix, suffix, t.parameters, typeNullable, t.isText(), typeSearchable,
			false, false, false, nil, 0, t.scale, nil, nil, t.radix,
		}
	}
	return engine.NewResult(arrowrows.Build(typeInfoSchema, rows)), nil
}
