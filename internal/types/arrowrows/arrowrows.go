// Package arrowrows builds small Arrow batches from Go values, for listings.
package arrowrows

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Strings returns a schema of nullable string columns with these names.
func Strings(names ...string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

// Build returns rows as a batch. A cell is nil, a string, a bool, a time.Time, or an int for any integer column.
// Cells missing from the end of a row are NULL.
func Build(schema *arrow.Schema, rows [][]any) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for _, row := range rows {
		for i, column := range builder.Fields() {
			if i >= len(row) || row[i] == nil {
				column.AppendNull()
			} else {
				appendCell(column, row[i])
			}
		}
	}
	return builder.NewRecordBatch()
}

func appendCell(column array.Builder, cell any) {
	switch column := column.(type) {
	case *array.BooleanBuilder:
		column.Append(cell.(bool))
	case *array.Int8Builder:
		column.Append(int8(cell.(int)))
	case *array.Int16Builder:
		column.Append(int16(cell.(int)))
	case *array.Int32Builder:
		column.Append(int32(cell.(int)))
	case *array.Int64Builder:
		column.Append(int64(cell.(int)))
	case *array.TimestampBuilder:
		column.AppendTime(cell.(time.Time))
	default:
		column.(*array.StringBuilder).Append(cell.(string))
	}
}
