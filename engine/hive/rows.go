package hive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// carriers hold each type as the protocol does, so no value is converted. Those not listed travel as text.
var carriers = map[tcli.TTypeId]arrow.DataType{
	tcli.TTypeId_BOOLEAN_TYPE:  arrow.FixedWidthTypes.Boolean,
	tcli.TTypeId_TINYINT_TYPE:  arrow.PrimitiveTypes.Int8,
	tcli.TTypeId_SMALLINT_TYPE: arrow.PrimitiveTypes.Int16,
	tcli.TTypeId_INT_TYPE:      arrow.PrimitiveTypes.Int32,
	tcli.TTypeId_BIGINT_TYPE:   arrow.PrimitiveTypes.Int64,
	tcli.TTypeId_FLOAT_TYPE:    arrow.PrimitiveTypes.Float64,
	tcli.TTypeId_DOUBLE_TYPE:   arrow.PrimitiveTypes.Float64,
	tcli.TTypeId_BINARY_TYPE:   arrow.BinaryTypes.Binary,
}

// rareTypes crash one client or another, and travel as text anyway.
var rareTypes = []tcli.TTypeId{
	tcli.TTypeId_UNION_TYPE, tcli.TTypeId_USER_DEFINED_TYPE, tcli.TTypeId_TIMESTAMPLOCALTZ_TYPE,
	tcli.TTypeId_INTERVAL_YEAR_MONTH_TYPE, tcli.TTypeId_INTERVAL_DAY_TIME_TYPE,
}

func readSchema(schema *tcli.TTableSchema) *arrow.Schema {
	var fields []arrow.Field
	for _, column := range cmp.Or(schema, &tcli.TTableSchema{}).Columns {
		entry := &tcli.TPrimitiveTypeEntry{Type: tcli.TTypeId_STRING_TYPE}
		if types := column.TypeDesc.Types; len(types) > 0 && types[0].PrimitiveEntry != nil {
			entry = types[0].PrimitiveEntry
		}
		carrier, native := carriers[entry.Type]
		if !native {
			carrier = arrow.BinaryTypes.String
		}
		fields = append(fields, hivetype.Field(column.ColumnName, carrier, typeName(entry)))
	}
	return arrow.NewSchema(fields, nil)
}

func typeName(entry *tcli.TPrimitiveTypeEntry) string {
	var arguments []string
	for _, name := range []string{"characterMaximumLength", "precision", "scale"} {
		if entry.TypeQualifiers != nil && entry.TypeQualifiers.Qualifiers[name] != nil {
			arguments = append(arguments, fmt.Sprint(entry.TypeQualifiers.Qualifiers[name].GetI32Value()))
		}
	}
	name := strings.TrimSuffix(entry.Type.String(), "_TYPE")
	if slices.Contains(rareTypes, entry.Type) {
		return "STRING"
	}
	if len(arguments) == 0 {
		return name
	}
	return name + "(" + strings.Join(arguments, ",") + ")"
}

// readRows returns nil for a page without rows. Whatever it cannot read is an error, or it would pass for the end.
func readRows(schema *arrow.Schema, set *tcli.TRowSet) (arrow.RecordBatch, error) {
	switch {
	case set != nil && (len(set.BinaryColumns) > 0 || len(set.Rows) > 0):
		return nil, engine.Errorf(engine.Unsupported, "The backend sent rows in a layout that is not supported; "+
			"turn off hive.server2.thrift.resultset.serialize.in.tasks")
	case set == nil || len(set.Columns) == 0:
		return nil, nil
	case len(set.Columns) != schema.NumFields() && schema.NumFields() > 0:
		return nil, engine.Errorf(engine.Unsupported, "The backend sent %d columns for a result of %d%s", len(set.Columns), schema.NumFields(), arrowHint)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for i, column := range builder.Fields() {
		if !appendColumn(column, set.Columns[i]) || column.Len() != builder.Field(0).Len() {
			return nil, engine.Errorf(engine.Unsupported, "The backend's values for the column %s do not fit its type or the other columns%s", schema.Field(i).Name, arrowHint)
		}
	}
	if schema.NumFields() == 0 || builder.Field(0).Len() == 0 {
		return nil, nil
	}
	return builder.NewRecordBatch(), nil
}

const arrowHint = "; with Kyuubi, kyuubi.operation.result.format must be thrift"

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

// appendValues takes a bitmap of nulls that ends after its last set bit.
func appendValues[T any](into array.Builder, values []T, nulls []byte) (fits bool) {
	typed, fits := into.(interface{ AppendValues([]T, []bool) })
	if !fits {
		return len(values) == 0
	}
	valid := make([]bool, len(values))
	for i := range valid {
		valid[i] = i/8 >= len(nulls) || nulls[i/8]&(1<<(i%8)) == 0
	}
	typed.AppendValues(values, valid)
	return true
}
