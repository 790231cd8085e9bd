package duck

/*
#include <stdint.h>
#include <stdlib.h>

// The bindings offer these two only under a build tag. Their library has them regardless.
void *duckdb_to_arrow_schema(void *options, void **types, char **names, uint64_t count, void *schema);
void *duckdb_data_chunk_to_arrow(void *options, void *chunk, void *array);
*/
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/engine"
)

// exporter turns one result's chunks into Arrow batches, which own their memory.
type exporter struct {
	options bindings.ArrowOptions
	schema  *arrow.Schema
}

func newExporter(result *bindings.Result) (*exporter, error) {
	count := bindings.ColumnCount(result)
	types, names := make([]unsafe.Pointer, count), make([]*C.char, count)
	for i := range count {
		logical := bindings.ColumnLogicalType(result, i)
		types[i], names[i] = logical.Ptr, C.CString(bindings.ColumnName(result, i))
		defer bindings.DestroyLogicalType(&logical)
		defer C.free(unsafe.Pointer(names[i]))
	}
	e := &exporter{options: bindings.ResultGetArrowOptions(result)}
	schema := (*cdata.CArrowSchema)(C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowSchema{}))))
	defer C.free(unsafe.Pointer(schema))
	err := exportError(C.duckdb_to_arrow_schema(e.options.Ptr, unsafe.SliceData(types), unsafe.SliceData(names), C.uint64_t(count), unsafe.Pointer(schema)))
	if err == nil {
		e.schema, err = cdata.ImportCArrowSchema(schema)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *exporter) export(chunk bindings.DataChunk) (arrow.RecordBatch, error) {
	exported := (*cdata.CArrowArray)(C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowArray{}))))
	defer C.free(unsafe.Pointer(exported))
	if err := exportError(C.duckdb_data_chunk_to_arrow(e.options.Ptr, chunk.Ptr, unsafe.Pointer(exported))); err != nil {
		return nil, err
	}
	return cdata.ImportCRecordBatchWithSchema(exported, e.schema)
}

func (e *exporter) close() { bindings.DestroyArrowOptions(&e.options) }

func exportError(pointer unsafe.Pointer) error {
	data := bindings.ErrorData{Ptr: pointer}
	if pointer == nil {
		return nil
	}
	defer bindings.DestroyErrorData(&data)
	if !bindings.ErrorDataHasError(data) {
		return nil
	}
	return engine.Errorf(engine.Unsupported, "The result cannot be sent to clients: %s", bindings.ErrorDataMessage(data))
}

// isGarbled looks at any depth, and destroys t. The export overflows an INTERVAL of more than 292 years in hours,
// drops the offset of a TIMETZ, and gives the others in layouts of their own.
func isGarbled(t bindings.LogicalType) bool {
	defer bindings.DestroyLogicalType(&t)
	switch bindings.GetTypeId(t) {
	case bindings.TypeUHugeInt, bindings.TypeBigNum, bindings.TypeBit, bindings.TypeTimeTZ, bindings.TypeVariant, bindings.TypeInterval:
		return true
	case bindings.TypeList, bindings.TypeMap:
		return isGarbled(bindings.ListTypeChildType(t))
	case bindings.TypeArray:
		return isGarbled(bindings.ArrayTypeChildType(t))
	case bindings.TypeStruct, bindings.TypeUnion:
		for i := range bindings.StructTypeChildCount(t) {
			if isGarbled(bindings.StructTypeChildType(t, i)) {
				return true
			}
		}
	}
	return false
}
