// Package column holds decoded messages in DuckDB's layout, ready to be copied into its vectors.
// Unlike an Arrow builder, a Vector can take back a row, which a half-decoded message needs.
//
// Start reading at Vector. This file appends values one at a time, and rows.go works on whole rows.
package column

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Vector is a column of values. A batch of rows is a Vector of a Struct.
type Vector struct {
	Type  sqltype.Type
	Nulls []bool
	// Data holds fixed-width values, or the bytes of all strings.
	Data []byte
	// Children has a vector for each of Type.Fields.
	Children []*Vector
	// offsets is for values that vary in size. It has one more entry than there are rows, and points into Data or
	// the children.
	offsets []int
	// width is Type.Width().
	width int
}

// New returns an empty vector.
func New(t sqltype.Type) *Vector {
	v := &Vector{Type: t, offsets: []int{0}, width: t.Width()}
	for _, field := range t.Fields {
		v.Children = append(v.Children, New(field.Type))
	}
	return v
}

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Nulls) }

// Offset returns where a row starts: in Data, or for a nested type in the children. Row may be Len.
func (v *Vector) Offset(row int) int {
	if v.width > 0 {
		return row * v.width
	}
	return v.offsets[row]
}

// Offsets returns the Offset of each row from start to end, both included. The values must vary in size.
func (v *Vector) Offsets(start, end int) []int { return v.offsets[start : end+1] }

// AppendInt adds a value of any fixed-width kind that is stored as an integer.
func (v *Vector) AppendInt(value int64) {
	v.Nulls = append(v.Nulls, false)
	if v.width == 8 {
		v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(value))
		return
	}
	// The value is sign-extended to the widest size, and then cut to this one.
	var extended [16]byte
	binary.LittleEndian.PutUint64(extended[:], uint64(value))
	binary.LittleEndian.PutUint64(extended[8:], uint64(value>>63))
	v.Data = append(v.Data, extended[:v.width]...)
}

// AppendBigInt adds the unscaled value of a Decimal.
func (v *Vector) AppendBigInt(value *big.Int) {
	if value.IsInt64() {
		v.AppendInt(value.Int64())
		return
	}
	low := new(big.Int).And(value, new(big.Int).SetUint64(math.MaxUint64))
	high := new(big.Int).Rsh(value, 64)
	v.Data = binary.LittleEndian.AppendUint64(v.Data, low.Uint64())
	v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(high.Int64()))
	v.Nulls = append(v.Nulls, false)
}

// AppendFloat adds a Float or a Double.
func (v *Vector) AppendFloat(value float64) {
	if v.Type.Kind == sqltype.Float {
		v.AppendInt(int64(math.Float32bits(float32(value))))
	} else {
		v.AppendInt(int64(math.Float64bits(value)))
	}
}

// AppendBytes adds a String, which must be UTF-8, or Bytes.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.offsets = append(v.offsets, len(v.Data))
	v.Nulls = append(v.Nulls, false)
}

// EndRow adds a List, a Map or a Struct whose contents have been appended to the children.
func (v *Vector) EndRow() {
	v.offsets = append(v.offsets, v.Children[0].Len())
	v.Nulls = append(v.Nulls, false)
}

// EndRows adds so many rows to a Struct, whose contents have been appended to the children.
func (v *Vector) EndRows(count int) {
	for range count {
		v.offsets = append(v.offsets, len(v.offsets))
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	switch v.Type.Kind {
	case sqltype.Struct:
		for _, child := range v.Children {
			child.AppendNull()
		}
		v.EndRow()
	case sqltype.List, sqltype.Map:
		v.EndRow()
	case sqltype.String, sqltype.Bytes:
		v.AppendBytes(nil)
	default:
		v.AppendInt(0)
	}
	v.Nulls[len(v.Nulls)-1] = true
}

// Truncate keeps the first rows, and drops the rest along with any unfinished row.
func (v *Vector) Truncate(rows int) {
	end := v.Offset(rows)
	v.Nulls = v.Nulls[:rows]
	if v.width == 0 {
		v.offsets = v.offsets[:rows+1]
	}
	if v.Children == nil {
		v.Data = v.Data[:end]
	}
	for _, child := range v.Children {
		child.Truncate(end)
	}
}
