package duck

import (
	"slices"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
)

var simpleTypes = map[column.Kind]bindings.Type{
	column.Boolean:        bindings.TypeBoolean,
	column.TinyInt:        bindings.TypeTinyInt,
	column.SmallInt:       bindings.TypeSmallInt,
	column.Int:            bindings.TypeInteger,
	column.BigInt:         bindings.TypeBigInt,
	column.Float:          bindings.TypeFloat,
	column.Double:         bindings.TypeDouble,
	column.Date:           bindings.TypeDate,
	column.Time:           bindings.TypeTime,
	column.Timestamp:      bindings.TypeTimestamp,
	column.TimestampNanos: bindings.TypeTimestampNS,
	column.TimestampZoned: bindings.TypeTimestampTZ,
	column.String:         bindings.TypeVarchar,
	column.Bytes:          bindings.TypeBlob,
}

// logicalType returns a type that the caller destroys.
func logicalType(t column.Type) bindings.LogicalType {
	children, names := make([]bindings.LogicalType, len(t.Fields)), make([]string, len(t.Fields))
	for i, field := range t.Fields {
		children[i], names[i] = logicalType(field.Type), field.Name
		defer bindings.DestroyLogicalType(&children[i])
	}
	switch t.Kind {
	case column.Decimal:
		return bindings.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case column.List:
		return bindings.CreateListType(children[0])
	case column.Map:
		return bindings.CreateMapType(children[0], children[1])
	case column.Struct:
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
	case column.Struct:
		return copyMembers(target, values.Children, start, end)
	case column.List, column.Map:
		return copyLists(target, values, start, end)
	case column.String, column.Bytes:
		for row := start; row < end; row++ {
			// Unsafe only in that DuckDB does not check the UTF-8 again.
			bindings.UnsafeVectorAssignStringElementLen(target, bindings.IdxT(row-start), values.Data[values.Offset(row):values.Offset(row+1)])
		}
	default:
		data := values.Data[values.Offset(start):values.Offset(end)]
		copy(unsafe.Slice((*byte)(bindings.VectorGetData(target)), len(data)), data)
	}
	return nil
}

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

func copyMembers(target bindings.Vector, members []*column.Vector, start, end int) error {
	for i, member := range members {
		if err := copyToVector(bindings.StructVectorGetChild(target, bindings.IdxT(i)), member, start, end); err != nil {
			return err
		}
	}
	return nil
}

func copyLists(target bindings.Vector, values *column.Vector, start, end int) error {
	first, last := values.Offset(start), values.Offset(end)
	size := bindings.IdxT(last - first)
	if bindings.ListVectorReserve(target, size) != bindings.StateSuccess || bindings.ListVectorSetSize(target, size) != bindings.StateSuccess {
		return engine.Errorf(engine.Exhausted, "No memory for %d list elements", size)
	}
	entries := unsafe.Slice((*struct{ offset, length uint64 })(bindings.VectorGetData(target)), end-start)
	for i := range entries {
		entries[i].offset = uint64(values.Offset(start+i) - first)
		entries[i].length = uint64(values.Offset(start+i+1) - values.Offset(start+i))
	}
	elements := bindings.ListVectorGetChild(target)
	if values.Type.Kind == column.Map {
		return copyMembers(elements, values.Children, first, last)
	}
	return copyToVector(elements, values.Children[0], first, last)
}
