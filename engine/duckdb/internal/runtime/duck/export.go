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

// newExporter returns an exporter for the result, which the caller closes.
func newExporter(result *bindings.Result) (*exporter, error) {
	options := bindings.ResultGetArrowOptions(result)
	schema, err := exportSchema(result, options)
	if err != nil {
		bindings.DestroyArrowOptions(&options)
		return nil, err
	}
	return &exporter{options: options, schema: schema}, nil
}

func exportSchema(result *bindings.Result, options bindings.ArrowOptions) (*arrow.Schema, error) {
	count := bindings.ColumnCount(result)
	types := make([]unsafe.Pointer, count)
	names := make([]*C.char, count)
	for i := range count {
		logical := bindings.ColumnLogicalType(result, i)
		defer bindings.DestroyLogicalType(&logical)
		types[i] = logical.Ptr
		names[i] = C.CString(bindings.ColumnName(result, i))
		defer C.free(unsafe.Pointer(names[i]))
	}
	schema := C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowSchema{})))
	defer C.free(schema)
	outcome := C.duckdb_to_arrow_schema(
		options.Ptr, unsafe.SliceData(types), unsafe.SliceData(names), C.uint64_t(count), schema)
	if err := exportError(outcome); err != nil {
		return nil, err
	}
	return cdata.ImportCArrowSchema((*cdata.CArrowSchema)(schema))
}

// export returns a chunk's rows as a batch, which the caller releases.
func (e *exporter) export(chunk bindings.DataChunk) (arrow.RecordBatch, error) {
	array := C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowArray{})))
	defer C.free(array)
	outcome := C.duckdb_data_chunk_to_arrow(e.options.Ptr, chunk.Ptr, array)
	if err := exportError(outcome); err != nil {
		return nil, err
	}
	return cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(array), e.schema)
}

func (e *exporter) close() { bindings.DestroyArrowOptions(&e.options) }

// exportError returns the error, if any, in the duckdb_error_data that an export has returned, and destroys that.
func exportError(outcome unsafe.Pointer) error {
	if outcome == nil {
		return nil
	}
	data := bindings.ErrorData{Ptr: outcome}
	defer bindings.DestroyErrorData(&data)
	if !bindings.ErrorDataHasError(data) {
		return nil
	}
	problem := bindings.ErrorDataMessage(data)
	return engine.Errorf(engine.Unsupported, "The result cannot be sent to clients: %s", problem)
}

// isGarbled reports whether the export would change values of the type, at any depth. It destroys t.
//
// The export overflows an INTERVAL of more than 292 years in hours, drops the offset of a TIMETZ,
// and gives the other types listed here in layouts of their own.
func isGarbled(t bindings.LogicalType) bool {
	defer bindings.DestroyLogicalType(&t)
	switch bindings.GetTypeId(t) {
	case bindings.TypeUHugeInt, bindings.TypeBigNum, bindings.TypeBit,
		bindings.TypeTimeTZ, bindings.TypeVariant, bindings.TypeInterval:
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
