package link

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// encodeSchema returns the message with which an Arrow stream starts.
func encodeSchema(schema *arrow.Schema) ([]byte, error) {
	var message bytes.Buffer
	// Arrow panics at a type that it cannot write.
	err := panics.Catch(func() error {
		payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
		defer payload.Release()
		_, err := payload.WritePayload(&message)
		return err
	})
	return message.Bytes(), err
}

// ColumnList is a listing of columns. Their types travel apart, as the fields of a schema.
type ColumnList struct {
	Untyped []engine.Column
	Types   []byte
}

// NewColumnList takes the types off a copy of the columns.
func NewColumnList(columns []engine.Column) (ColumnList, error) {
	untyped := slices.Clone(columns)
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i].Type = column.Type
		untyped[i].Type = nil
	}
	types, err := encodeSchema(arrow.NewSchema(fields, nil))
	return ColumnList{Untyped: untyped, Types: types}, err
}

// Columns returns the columns with their types.
func (l ColumnList) Columns() ([]engine.Column, error) {
	reader, err := ipc.NewReader(bytes.NewReader(l.Types))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for i := range l.Untyped {
		l.Untyped[i].Type = reader.Schema().Field(i).Type
	}
	return l.Untyped, nil
}
