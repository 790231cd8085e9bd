package jdbcmeta

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/hivetype"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

type jdbcType struct {
	id   tcli.TTypeId
	name string
	// code is the constant in java.sql.Types.
	code int
	// Each of these is an int, or nil where it does not apply.
	precision, scale, radix any
}

// jdbcTypes is in the order of the codes, as getTypeInfo must be.
var jdbcTypes = []jdbcType{
	{tcli.TTypeId_TINYINT_TYPE, "TINYINT", -6, 3, 0, 10},
	{tcli.TTypeId_BIGINT_TYPE, "BIGINT", -5, 19, 0, 10},
	{tcli.TTypeId_BINARY_TYPE, "BINARY", -2, nil, nil, nil},
	{tcli.TTypeId_NULL_TYPE, "VOID", 0, nil, nil, nil},
	{tcli.TTypeId_DECIMAL_TYPE, "DECIMAL", 3, 38, 38, 10},
	{tcli.TTypeId_INT_TYPE, "INT", 4, 10, 0, 10},
	{tcli.TTypeId_SMALLINT_TYPE, "SMALLINT", 5, 5, 0, 10},
	{tcli.TTypeId_FLOAT_TYPE, "FLOAT", 6, 7, 7, 10},
	{tcli.TTypeId_DOUBLE_TYPE, "DOUBLE", 8, 15, 15, 10},
	{tcli.TTypeId_STRING_TYPE, "STRING", 12, nil, nil, nil},
	{tcli.TTypeId_BOOLEAN_TYPE, "BOOLEAN", 16, nil, nil, nil},
	{tcli.TTypeId_DATE_TYPE, "DATE", 91, 10, nil, nil},
	{tcli.TTypeId_TIMESTAMP_TYPE, "TIMESTAMP", 93, 29, 9, nil},
	{tcli.TTypeId_MAP_TYPE, "MAP", 2000, nil, nil, nil},
	{tcli.TTypeId_STRUCT_TYPE, "STRUCT", 2002, nil, nil, nil},
	{tcli.TTypeId_ARRAY_TYPE, "ARRAY", 2003, nil, nil, nil},
}

func jdbcTypeOf(dataType arrow.DataType) jdbcType {
	wire := thrift.TypeOf(dataType)
	t := jdbcTypes[slices.IndexFunc(jdbcTypes, func(t jdbcType) bool { return t.id == wire.ID })]
	if wire.ID == tcli.TTypeId_DECIMAL_TYPE {
		t.precision, t.scale = int(wire.Precision), int(wire.Scale)
	}
	return t
}

// declaredType finds a type by Hive's name for it.
func declaredType(name string) jdbcType {
	const sqlChar, sqlVarchar, sqlOther = 1, 12, 1111
	base, arguments := hivetype.Parse(name)
	t := jdbcType{code: cmp.Or(map[string]int{"CHAR": sqlChar, "VARCHAR": sqlVarchar}[base], sqlOther)}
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

// typeName spells a type as Hive does.
func typeName(dataType arrow.DataType) string {
	switch nested := dataType.(type) {
	case *arrow.MapType:
		return fmt.Sprintf("MAP<%s,%s>", typeName(nested.KeyType()), typeName(nested.ItemType()))
	case arrow.ListLikeType:
		return fmt.Sprintf("ARRAY<%s>", typeName(nested.Elem()))
	case *arrow.StructType:
		members := make([]string, nested.NumFields())
		for i, field := range nested.Fields() {
			members[i] = field.Name + ":" + typeName(field.Type)
		}
		return "STRUCT<" + strings.Join(members, ",") + ">"
	}
	t := jdbcTypeOf(dataType)
	if t.id == tcli.TTypeId_DECIMAL_TYPE {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.precision, t.scale)
	}
	return t.name
}

var typeInfoSchema = columns(`TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:smallint
	CASE_SENSITIVE:boolean SEARCHABLE:smallint UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean
	LOCAL_TYPE_NAME MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int SQL_DATETIME_SUB:int NUM_PREC_RADIX:int`)

// TypeInfo answers getTypeInfo.
func TypeInfo(context.Context, engine.Session) (engine.Result, error) {
	const typeNullable, typeSearchable = 1, 3
	rows := make([][]any, len(jdbcTypes))
	for i, t := range jdbcTypes {
		rows[i] = []any{
			t.name, t.code, t.precision, nil, nil, nil, typeNullable, t.id == tcli.TTypeId_STRING_TYPE, typeSearchable,
			false, false, false, nil, 0, t.scale, nil, nil, t.radix,
		}
	}
	return engine.NewResult(arrowrows.Build(typeInfoSchema, rows)), nil
}
