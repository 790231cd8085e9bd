package hive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// arrowTypes hold each type as the protocol does, so no value is converted. Those not listed travel as text.
var arrowTypes = map[tcli.TTypeId]arrow.DataType{
	tcli.TTypeId_BOOLEAN_TYPE:  arrow.FixedWidthTypes.Boolean,
	tcli.TTypeId_TINYINT_TYPE:  arrow.PrimitiveTypes.Int8,
	tcli.TTypeId_SMALLINT_TYPE: arrow.PrimitiveTypes.Int16,
	tcli.TTypeId_INT_TYPE:      arrow.PrimitiveTypes.Int32,
	tcli.TTypeId_BIGINT_TYPE:   arrow.PrimitiveTypes.Int64,
	tcli.TTypeId_FLOAT_TYPE:    arrow.PrimitiveTypes.Float64,
	tcli.TTypeId_DOUBLE_TYPE:   arrow.PrimitiveTypes.Float64,
	tcli.TTypeId_BINARY_TYPE:   arrow.BinaryTypes.Binary,
}

// rareTypes are declared as STRING. They crash one client or another, and travel as text anyway.
var rareTypes = []tcli.TTypeId{
	tcli.TTypeId_UNION_TYPE, tcli.TTypeId_USER_DEFINED_TYPE, tcli.TTypeId_TIMESTAMPLOCALTZ_TYPE,
	tcli.TTypeId_INTERVAL_YEAR_MONTH_TYPE, tcli.TTypeId_INTERVAL_DAY_TIME_TYPE,
}

// kyuubiFormatHint ends the errors that rows in Kyuubi's Arrow format would cause.
const kyuubiFormatHint = "; with Kyuubi, kyuubi.operation.result.format must be thrift"

// readSchema converts a server's schema, which may be nil. Each field declares its Hive type.
func readSchema(schema *tcli.TTableSchema) *arrow.Schema {
	if schema == nil {
		return arrow.NewSchema(nil, nil)
	}
	var fields []arrow.Field
	for _, column := range schema.Columns {
		entry := &tcli.TPrimitiveTypeEntry{Type: tcli.TTypeId_STRING_TYPE}
		if types := column.TypeDesc.Types; len(types) > 0 && types[0].PrimitiveEntry != nil {
			entry = types[0].PrimitiveEntry
		}
		arrowType, isListed := arrowTypes[entry.Type]
		if !isListed {
			arrowType = arrow.BinaryTypes.String
		}
		fields = append(fields, hivetype.Field(column.ColumnName, arrowType, typeName(entry)))
	}
	return arrow.NewSchema(fields, nil)
}

// typeName spells a type, such as DECIMAL(9,2).
func typeName(entry *tcli.TPrimitiveTypeEntry) string {
	if slices.Contains(rareTypes, entry.Type) {
		return "STRING"
	}
	name := strings.TrimSuffix(entry.Type.String(), "_TYPE")
	if entry.TypeQualifiers == nil {
		return name
	}
	var arguments []string
	for _, key := range []string{"characterMaximumLength", "precision", "scale"} {
		if qualifier := entry.TypeQualifiers.Qualifiers[key]; qualifier != nil {
			arguments = append(arguments, fmt.Sprint(qualifier.GetI32Value()))
		}
	}
	if len(arguments) == 0 {
		return name
	}
	return name + "(" + strings.Join(arguments, ",") + ")"
}

// readRows converts a page to a batch, which is nil if the page has no rows.
// Whatever it cannot read is an error, or it would pass for the end of the result.
func readRows(schema *arrow.Schema, set *tcli.TRowSet) (arrow.RecordBatch, error) {
	switch {
	case set != nil && (len(set.BinaryColumns) > 0 || len(set.Rows) > 0):
		return nil, engine.Errorf(engine.Unsupported, "The backend sent rows in a layout that is not supported; "+
			"turn off hive.server2.thrift.resultset.serialize.in.tasks")
	case set == nil || len(set.Columns) == 0 || schema.NumFields() == 0:
		return nil, nil
	case len(set.Columns) != schema.NumFields():
		return nil, engine.Errorf(engine.Unsupported, "The backend sent %d columns for a result of %d%s",
			len(set.Columns), schema.NumFields(), kyuubiFormatHint)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for i, column := range builder.Fields() {
		fits := appendColumn(column, set.Columns[i])
		if !fits || column.Len() != builder.Field(0).Len() {
			return nil, engine.Errorf(engine.Unsupported,
				"The backend's values for the column %s do not fit its type or the other columns%s",
				schema.Field(i).Name, kyuubiFormatHint)
		}
	}
	if builder.Field(0).Len() == 0 {
		return nil, nil
	}
	return builder.NewRecordBatch(), nil
}

// stringColumn returns the values of a page's column, or nil if the page has no strings at that index.
func stringColumn(set *tcli.TRowSet, index int) []string {
	if set == nil || index >= len(set.Columns) || set.Columns[index].StringVal == nil {
		return nil
	}
	return set.Columns[index].StringVal.Values
}

// appendColumn appends a column's values, and reports whether they are of the builder's type.
func appendColumn(into array.Builder, column *tcli.TColumn) (fits bool) {
	switch {
	case column.BoolVal != nil:
		return appendValues(into, column.BoolVal.Values, column.BoolVal.Nulls)
	case column.ByteVal != nil:
		return appendValues(into, column.ByteVal.Values, column.ByteVal.Nulls)
	case column.I16Val != nil:
		return appendValues(into, column.I16Val.Values, column.I16Val.Nulls)
	case column.I32Val != nil:
		return appendValues(into, column.I32Val.Values, column.I32Val.Nulls)
	case column.I64Val != nil:
		return appendValues(into, column.I64Val.Values, column.I64Val.Nulls)
	case column.DoubleVal != nil:
		return appendValues(into, column.DoubleVal.Values, column.DoubleVal.Nulls)
	case column.StringVal != nil:
		return appendValues(into, column.StringVal.Values, column.StringVal.Nulls)
	case column.BinaryVal != nil:
		return appendValues(into, column.BinaryVal.Values, column.BinaryVal.Nulls)
	}
	return false
}

// appendValues is appendColumn for one type. The bitmap of nulls may end after its last set bit.
func appendValues[T any](into array.Builder, values []T, nulls []byte) (fits bool) {
	typed, fits := into.(interface{ AppendValues([]T, []bool) })
	if !fits {
		return len(values) == 0
	}
	valid := make([]bool, len(values))
	for i := range valid {
		valid[i] = i/8 >= len(nulls) || bitutil.BitIsNotSet(nulls, i)
	}
	typed.AppendValues(values, valid)
	return true
}
