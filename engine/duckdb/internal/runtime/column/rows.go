package column

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// NewRows returns an empty batch.
func NewRows(fields []Field) *Vector { return New(Type{Kind: Struct, Fields: fields}) }

// AppendRow copies a row from a vector of the same type.
func (v *Vector) AppendRow(from *Vector, row int) {
	start, end := from.Offset(row), from.Offset(row+1)
	if v.Children == nil {
		v.Data = append(v.Data, from.Data[start:end]...)
	}
	for c, child := range v.Children {
		for i := start; i < end; i++ {
			child.AppendRow(from.Children[c], i)
		}
	}
	if v.Children != nil {
		v.offsets = append(v.offsets, v.Children[0].Len())
	} else if v.width == 0 {
		v.offsets = append(v.offsets, len(v.Data))
	}
	v.Nulls = append(v.Nulls, from.Nulls[row])
}

// AppendKey adds bytes that are the same for two rows only if their values are.
func (v *Vector) AppendKey(key []byte, row int) []byte {
	if v.Nulls[row] {
		return append(key, 0)
	}
	start, end := v.Offset(row), v.Offset(row+1)
	if key = binary.AppendUvarint(key, uint64(end-start+1)); v.Children == nil {
		return append(key, v.Data[start:end]...)
	}
	for _, child := range v.Children {
		for i := start; i < end; i++ {
			key = child.AppendKey(key, i)
		}
	}
	return key
}

// Size is the memory that the vector holds.
func (v *Vector) Size() int64 {
	size := int64(cap(v.Nulls) + cap(v.Data) + 8*cap(v.offsets))
	for _, child := range v.Children {
		size += child.Size()
	}
	return size
}

var typeNames = map[Kind]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INTEGER", BigInt: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP",
	TimestampNanos: "TIMESTAMP_NS", TimestampZoned: "TIMESTAMPTZ", String: "VARCHAR", Bytes: "BLOB",
}

// SQL spells the type for DuckDB.
func (t Type) SQL() string {
	inner := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		if inner[i] = field.Type.SQL(); t.Kind == Struct {
			inner[i] = sqltext.QuoteName(field.Name) + " " + inner[i]
		}
	}
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return inner[0] + "[]"
	case Map:
		return "MAP(" + strings.Join(inner, ", ") + ")"
	case Struct:
		return "STRUCT(" + strings.Join(inner, ", ") + ")"
	}
	return typeNames[t.Kind]
}
