// Package column holds decoded messages in DuckDB's layout, ready to be copied into its vectors.
// Unlike an Arrow builder, a Vector can take back a row, which a half-decoded message needs.
package column

import (
	"encoding/binary"
	"math"
	"math/big"
)

// Kind is a SQL type without its parameters.
type Kind uint8

// The kinds. Dates count days, and times and timestamps microseconds unless the name says otherwise.
const (
	Boolean Kind = iota
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampNanos
	TimestampZoned
	String
	Bytes
	List
	Map
	Struct
)

// MaxDecimalDigits is the largest precision.
const MaxDecimalDigits = 38

// Type is a SQL type.
type Type struct {
	Kind Kind
	// Precision is also the declared length of a String or of Bytes, if any. That is not enforced.
	Precision, Scale int
	// Fields are a Struct's members, a List's one element, or a Map's key and value.
	Fields []Field
}

// Field is a named type.
type Field struct {
	Name    string
	Type    Type
	NotNull bool
}

// Width is the size of one value, or zero if that varies.
func (t Type) Width() int {
	isDecimalUpTo := func(digits int) bool { return t.Kind == Decimal && t.Precision <= digits }
	switch {
	case t.Kind >= String:
		return 0
	case t.Kind == Boolean, t.Kind == TinyInt:
		return 1
	case t.Kind == SmallInt, isDecimalUpTo(4):
		return 2
	case t.Kind == Int, t.Kind == Float, t.Kind == Date, isDecimalUpTo(9):
		return 4
	case t.Kind == Decimal && !isDecimalUpTo(18):
		return 16
	default:
		return 8
	}
}

// Vector is a column of values. A batch of rows is a Vector of a Struct.
type Vector struct {
	Type  Type
	Nulls []bool
	// Data holds fixed-width values, or the bytes of all strings.
	Data []byte
	// Children has a vector for each of Type.Fields.
	Children []*Vector
	// offsets has one more entry than there are rows, and points into Data or the children.
	offsets []int
	width   int
}

// New returns an empty vector.
func New(t Type) *Vector {
	v := &Vector{Type: t, offsets: []int{0}, width: t.Width()}
	for _, field := range t.Fields {
		v.Children = append(v.Children, New(field.Type))
	}
	return v
}

// Len is the number of rows.
func (v *Vector) Len() int { return len(v.Nulls) }

// Offset is where a row starts: in Data, or for a List or a Map in the children. Row may be Len.
func (v *Vector) Offset(row int) int {
	if v.width > 0 {
		return row * v.width
	}
	return v.offsets[row]
}

// Offsets has the Offset of each row from start to end, both included. The values must vary in size.
func (v *Vector) Offsets(start, end int) []int { return v.offsets[start : end+1] }

// AppendInt adds a value of any fixed-width kind that is stored as an integer.
func (v *Vector) AppendInt(value int64) {
	if v.width == 8 {
		v.Data, v.Nulls = binary.LittleEndian.AppendUint64(v.Data, uint64(value)), append(v.Nulls, false)
		return
	}
	var bytes [16]byte
	binary.LittleEndian.PutUint64(bytes[:], uint64(value))
	binary.LittleEndian.PutUint64(bytes[8:], uint64(value>>63))
	v.Data = append(v.Data, bytes[:v.width]...)
	v.Nulls = append(v.Nulls, false)
}

// AppendBigInt adds the unscaled value of a Decimal.
func (v *Vector) AppendBigInt(value *big.Int) {
	if value.IsInt64() {
		v.AppendInt(value.Int64())
		return
	}
	low := new(big.Int).And(value, new(big.Int).SetUint64(math.MaxUint64))
	v.Data = binary.LittleEndian.AppendUint64(v.Data, low.Uint64())
	v.Data = binary.LittleEndian.AppendUint64(v.Data, uint64(new(big.Int).Rsh(value, 64).Int64()))
	v.Nulls = append(v.Nulls, false)
}

// AppendFloat adds a Float or a Double.
func (v *Vector) AppendFloat(value float64) {
	if v.Type.Kind == Float {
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

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	switch v.Type.Kind {
	case Struct:
		for _, child := range v.Children {
			child.AppendNull()
		}
		v.EndRow()
	case List, Map:
		v.EndRow()
	case String, Bytes:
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
