package link

import (
	"encoding/gob"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// node is an array as it lies in memory, without its type. A batch is a node whose children are its columns.
type node struct {
	Length, Offset, Nulls int
	Buffers               [][]byte
	// Children has the dictionary of an array that has one.
	Children []node
}

// bufferWriter is the RowWriter for the few schemas that do not fit IPC.
type bufferWriter struct{ encoder *gob.Encoder }

func (w bufferWriter) Write(rows arrow.RecordBatch) error {
	batch := node{Length: int(rows.NumRows())}
	for _, column := range rows.Columns() {
		batch.Children = append(batch.Children, nodeOf(column.Data()))
	}
	return w.encoder.Encode(batch)
}

func (bufferWriter) Close() error { return nil }

func nodeOf(data arrow.ArrayData) node {
	n := node{Length: data.Len(), Offset: data.Offset(), Nulls: data.NullN(), Buffers: make([][]byte, len(data.Buffers()))}
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			n.Buffers[i] = buffer.Bytes()
		}
	}
	for _, child := range data.Children() {
		n.Children = append(n.Children, nodeOf(child))
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		n.Children = []node{nodeOf(data.Dictionary())}
	}
	return n
}

// bufferReader is the RowReader for a bufferWriter. The buffers of its batches are left to the collector.
type bufferReader struct {
	decoder *gob.Decoder
	schema  *arrow.Schema
	// latest is what Read has last returned, or nil.
	latest arrow.RecordBatch
}

func (r *bufferReader) Schema() *arrow.Schema { return r.schema }

func (r *bufferReader) Read() (arrow.RecordBatch, error) {
	var batch node
	if err := r.decoder.Decode(&batch); err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(batch.Children))
	for i, column := range batch.Children {
		columns[i] = array.MakeFromData(column.data(r.schema.Field(i).Type))
	}
	r.Release()
	r.latest = array.NewRecordBatch(r.schema, columns, int64(batch.Length))
	return r.latest, nil
}

func (r *bufferReader) Release() {
	if r.latest != nil {
		r.latest.Release()
		r.latest = nil
	}
}

// data returns the node as an array of the given type.
func (n node) data(dataType arrow.DataType) *array.Data {
	buffers := make([]*memory.Buffer, len(n.Buffers))
	for i, content := range n.Buffers {
		if len(content) > 0 {
			buffers[i] = memory.NewBufferBytes(content)
		}
	}
	storage := dataType
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		storage = extension.StorageType()
	}
	var children []arrow.ArrayData
	switch storage := storage.(type) {
	case *arrow.DictionaryType:
		values := n.Children[0].data(storage.ValueType)
		return array.NewDataWithDictionary(dataType, n.Length, buffers, n.Nulls, n.Offset, values)
	case arrow.NestedType:
		for i, field := range storage.Fields() {
			children = append(children, n.Children[i].data(field.Type))
		}
	}
	return array.NewData(dataType, n.Length, buffers, children, n.Nulls, n.Offset)
}
