package duck

/*
#include <stdint.h>

// Unsafe only in that DuckDB does not check the UTF-8 again.
void duckdb_unsafe_vector_assign_string_element_len(void *vector, uint64_t index, const char *text, uint64_t length);

// The loop is in C because a call from Go costs more than copying a short string.
static void tailgateAssignStrings(void *vector, const char *data, const intptr_t *offsets, uint64_t count) {
	for (uint64_t i = 0; i < count; i++) {
		duckdb_unsafe_vector_assign_string_element_len(vector, i, data + offsets[i], offsets[i + 1] - offsets[i]);
	}
}
*/
import "C"

import (
	"slices"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var simpleTypes = map[sqltype.Kind]bindings.Type{
	sqltype.Boolean:        bindings.TypeBoolean,
	sqltype.TinyInt:        bindings.TypeTinyInt,
	sqltype.SmallInt:       bindings.TypeSmallInt,
	sqltype.Int:            bindings.TypeInteger,
	sqltype.BigInt:         bindings.TypeBigInt,
	sqltype.Float:          bindings.TypeFloat,
	sqltype.Double:         bindings.TypeDouble,
	sqltype.Date:           bindings.TypeDate,
	sqltype.Time:           bindings.TypeTime,
	sqltype.Timestamp:      bindings.TypeTimestamp,
	sqltype.TimestampNanos: bindings.TypeTimestampNS,
	sqltype.TimestampZoned: bindings.TypeTimestampTZ,
	sqltype.String:         bindings.TypeVarchar,
	sqltype.Bytes:          bindings.TypeBlob,
}

// logicalType returns DuckDB's type for a column's. The caller destroys it.
func logicalType(t sqltype.Type) bindings.LogicalType {
	children := make([]bindings.LogicalType, len(t.Fields))
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
		children[i] = logicalType(field.Type)
		defer bindings.DestroyLogicalType(&children[i])
	}
	switch t.Kind {
	case sqltype.Decimal:
		return bindings.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case sqltype.List:
		return bindings.CreateListType(children[0])
	case sqltype.Map:
		return bindings.CreateMapType(children[0], children[1])
	case sqltype.Struct:
		return bindings.CreateStructType(children, names)
	default:
		return bindings.CreateLogicalType(simpleTypes[t.Kind])
	}
}

// copyToVector writes the rows from start up to end at the beginning of target.
func copyToVector(target bindings.Vector, values *column.Vector, start, end int) error {
	if start == end {
		return nil
	}
	copyNulls(target, values.Nulls[start:end])
	switch values.Type.Kind {
	case sqltype.Struct:
		return copyMembers(target, values.Children, start, end)
	case sqltype.List, sqltype.Map:
		return copyLists(target, values, start, end)
	case sqltype.String, sqltype.Bytes:
		copyStrings(target, values, start, end)
	default:
		// Values of a fixed width are already in DuckDB's layout.
		data := values.Data[values.Offset(start):values.Offset(end)]
		copy(unsafe.Slice((*byte)(bindings.VectorGetData(target)), len(data)), data)
	}
	return nil
}

func copyStrings(target bindings.Vector, values *column.Vector, start, end int) {
	data := (*C.char)(unsafe.Pointer(unsafe.SliceData(values.Data)))
	offsets := (*C.intptr_t)(unsafe.Pointer(unsafe.SliceData(values.Offsets(start, end))))
	C.tailgateAssignStrings(target.Ptr, data, offsets, C.uint64_t(end-start))
}

// copyNulls clears the bit of each NULL in the target's validity mask, which DuckDB makes only when asked.
func copyNulls(target bindings.Vector, nulls []bool) {
	if !slices.Contains(nulls, true) {
		return
	}
	bindings.VectorEnsureValidityWritable(target)
	valid := unsafe.Slice((*uint64)(bindings.VectorGetValidity(target)), (len(nulls)+63)/64)
	for i, isNull := range nulls {
		if isNull {
			valid[i/64] &^= 1 << (i % 64)
		}
	}
}

// copyMembers copies each member of a struct, or the keys and the values of a map.
func copyMembers(target bindings.Vector, members []*column.Vector, start, end int) error {
	for i, member := range members {
		child := bindings.StructVectorGetChild(target, bindings.IdxT(i))
		if err := copyToVector(child, member, start, end); err != nil {
			return err
		}
	}
	return nil
}

// listEntry is DuckDB's duckdb_list_entry: where one list's elements lie in the vector's child.
type listEntry struct{ offset, length uint64 }

// copyLists copies lists, or maps, which DuckDB keeps as lists of structs.
func copyLists(target bindings.Vector, values *column.Vector, start, end int) error {
	first, last := values.Offset(start), values.Offset(end)
	size := bindings.IdxT(last - first)
	if bindings.ListVectorReserve(target, size) != bindings.StateSuccess ||
		bindings.ListVectorSetSize(target, size) != bindings.StateSuccess {
		return engine.Errorf(engine.Exhausted, "No memory for %d list elements", size)
	}
	entries := unsafe.Slice((*listEntry)(bindings.VectorGetData(target)), end-start)
	for i := range entries {
		entries[i].offset = uint64(values.Offset(start+i) - first)
		entries[i].length = uint64(values.Offset(start+i+1) - values.Offset(start+i))
	}
	elements := bindings.ListVectorGetChild(target)
	if values.Type.Kind == sqltype.Map {
		return copyMembers(elements, values.Children, first, last)
	}
	return copyToVector(elements, values.Children[0], first, last)
}
