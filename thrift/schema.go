package thrift

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/hivetype"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const uint64Digits = 20

// typeIDs lists the Arrow types that clients do not see as STRING.
// An unsigned integer takes the next wider signed type.
var typeIDs = map[arrow.Type]tcli.TTypeId{
	arrow.NULL:              tcli.TTypeId_NULL_TYPE,
	arrow.BOOL:              tcli.TTypeId_BOOLEAN_TYPE,
	arrow.INT8:              tcli.TTypeId_TINYINT_TYPE,
	arrow.UINT8:             tcli.TTypeId_SMALLINT_TYPE,
	arrow.INT16:             tcli.TTypeId_SMALLINT_TYPE,
	arrow.UINT16:            tcli.TTypeId_INT_TYPE,
	arrow.INT32:             tcli.TTypeId_INT_TYPE,
	arrow.UINT32:            tcli.TTypeId_BIGINT_TYPE,
	arrow.INT64:             tcli.TTypeId_BIGINT_TYPE,
	arrow.UINT64:            tcli.TTypeId_DECIMAL_TYPE,
	arrow.FLOAT32:           tcli.TTypeId_FLOAT_TYPE,
	arrow.FLOAT64:           tcli.TTypeId_DOUBLE_TYPE,
	arrow.DECIMAL32:         tcli.TTypeId_DECIMAL_TYPE,
	arrow.DECIMAL64:         tcli.TTypeId_DECIMAL_TYPE,
	arrow.DECIMAL128:        tcli.TTypeId_DECIMAL_TYPE,
	arrow.DECIMAL256:        tcli.TTypeId_DECIMAL_TYPE,
	arrow.BINARY:            tcli.TTypeId_BINARY_TYPE,
	arrow.LARGE_BINARY:      tcli.TTypeId_BINARY_TYPE,
	arrow.BINARY_VIEW:       tcli.TTypeId_BINARY_TYPE,
	arrow.FIXED_SIZE_BINARY: tcli.TTypeId_BINARY_TYPE,
	arrow.DATE32:            tcli.TTypeId_DATE_TYPE,
	arrow.DATE64:            tcli.TTypeId_DATE_TYPE,
	arrow.TIMESTAMP:         tcli.TTypeId_TIMESTAMP_TYPE,
	arrow.LIST:              tcli.TTypeId_ARRAY_TYPE,
	arrow.LARGE_LIST:        tcli.TTypeId_ARRAY_TYPE,
	arrow.FIXED_SIZE_LIST:   tcli.TTypeId_ARRAY_TYPE,
	arrow.LIST_VIEW:         tcli.TTypeId_ARRAY_TYPE,
	arrow.LARGE_LIST_VIEW:   tcli.TTypeId_ARRAY_TYPE,
	arrow.MAP:               tcli.TTypeId_MAP_TYPE,
	arrow.STRUCT:            tcli.TTypeId_STRUCT_TYPE,
}

// ColumnType is the type that clients see for an Arrow type.
type ColumnType struct {
	ID tcli.TTypeId
	// Precision and Scale are set for DECIMAL.
	Precision, Scale int32
}

// TypeOf maps an Arrow type to the protocol's.
func TypeOf(dataType arrow.DataType) ColumnType {
	id, known := typeIDs[dataType.ID()]
	if !known {
		return ColumnType{ID: tcli.TTypeId_STRING_TYPE}
	}
	if decimal, ok := dataType.(arrow.DecimalType); ok {
		return ColumnType{ID: id, Precision: decimal.GetPrecision(), Scale: decimal.GetScale()}
	}
	if id == tcli.TTypeId_DECIMAL_TYPE {
		return ColumnType{ID: id, Precision: uint64Digits}
	}
	return ColumnType{ID: id}
}

// describeType prefers the type that a field declares to the one that carries its values.
func describeType(field arrow.Field) *tcli.TPrimitiveTypeEntry {
	columnType := TypeOf(field.Type)
	id, arguments := columnType.ID, []int32{columnType.Precision, columnType.Scale}
	if declared := hivetype.Declared(field); declared != "" {
		var base string
		var err error
		base, arguments = hivetype.Parse(declared)
		if id, err = tcli.TTypeIdFromString(base + "_TYPE"); err != nil {
			id = columnType.ID
		}
	}
	entry := &tcli.TPrimitiveTypeEntry{Type: id}
	if names := qualifierNames[id]; len(names) > 0 && len(names) == len(arguments) {
		entry.TypeQualifiers = &tcli.TTypeQualifiers{Qualifiers: map[string]*tcli.TTypeQualifierValue{}}
		for i, name := range names {
			entry.TypeQualifiers.Qualifiers[name] = &tcli.TTypeQualifierValue{I32Value: &arguments[i]}
		}
	}
	return entry
}

var qualifierNames = map[tcli.TTypeId][]string{
	tcli.TTypeId_DECIMAL_TYPE: {"precision", "scale"},
	tcli.TTypeId_VARCHAR_TYPE: {"characterMaximumLength"},
	tcli.TTypeId_CHAR_TYPE:    {"characterMaximumLength"},
}

// DescribeSchema returns the result metadata for schema. Every column, a complex one too,
// gets a single primitive entry, because that is all that clients read.
func DescribeSchema(schema *arrow.Schema) *tcli.TTableSchema {
	columns := make([]*tcli.TColumnDesc, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = &tcli.TColumnDesc{
			ColumnName: field.Name,
			TypeDesc:   &tcli.TTypeDesc{Types: []*tcli.TTypeEntry{{PrimitiveEntry: describeType(field)}}},
			Position:   int32(i + 1),
		}
	}
	return &tcli.TTableSchema{Columns: columns}
}
