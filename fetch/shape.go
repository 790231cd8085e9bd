package fetch

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

// visibleSchema returns the columns that clients see. A changelog has an op column before its own.
func visibleSchema(info engine.ResultInfo) *arrow.Schema {
	if !info.Changelog {
		return info.Schema
	}
	return arrow.NewSchema(append([]arrow.Field{hivetype.OpField()}, info.Schema.Fields()...), nil)
}

// visibleRows takes over an engine's batch, checks it against the schema, and adds a changelog's op column.
func (b *Buffer) visibleRows(batch engine.Batch) (arrow.RecordBatch, error) {
	if batch.Rows == nil {
		return nil, engine.Errorf(engine.Internal, "The engine returned neither rows nor an error")
	}
	defer batch.Rows.Release()
	columns := batch.Rows.Columns()
	sameType := func(column arrow.Array, field arrow.Field) bool {
		return arrow.TypeEqual(column.DataType(), field.Type)
	}
	if !slices.EqualFunc(columns, b.info.Schema.Fields(), sameType) {
		return nil, engine.Errorf(engine.Internal, "The engine returned rows that do not match the result's schema")
	}
	if b.info.Changelog {
		changes, rows := int64(len(batch.Changes)), batch.Rows.NumRows()
		if changes != rows {
			return nil, engine.Errorf(engine.Internal, "The engine returned %d changes for %d rows", changes, rows)
		}
		op := opColumn(batch.Changes)
		defer op.Release()
		columns = append([]arrow.Array{op}, columns...)
	}
	return array.NewRecordBatch(b.schema, columns, batch.Rows.NumRows()), nil
}

func opColumn(changes []engine.Change) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	for _, change := range changes {
		builder.Append(string(change))
	}
	return builder.NewArray()
}
