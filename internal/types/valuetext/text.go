// Package valuetext spells Arrow values as text, so that every kind of client gets the same spelling.
//
// Start reading at NewFormatter, which the row set codec uses for each column that travels as text.
// Rows builds on it for the REST API, where every value is text.
package valuetext

import (
	"encoding/base64"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Formatter appends the text of value i of an array to dst. The value must not be NULL.
// A formatter may keep state between calls, so only one goroutine may use it.
type Formatter func(dst []byte, i int) []byte

// binaryArray is any of Arrow's arrays of binary values.
type binaryArray interface{ Value(int) []byte }

// NewFormatter returns a formatter that spells the values as clients parse them. Binary values stay raw.
func NewFormatter(values arrow.Array) (Formatter, error) {
	switch values := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }, nil
	case binaryArray:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }, nil
	case *array.Decimal32:
		return smallDecimalFormatter(values.Values(), scaleOf(values)), nil
	case *array.Decimal64:
		return smallDecimalFormatter(values.Values(), scaleOf(values)), nil
	case *array.Decimal128:
		return decimal128Formatter(values), nil
	case *array.Decimal256:
		return func(dst []byte, i int) []byte {
			return appendBigDecimal(dst, values.Value(i).BigInt(), scaleOf(values))
		}, nil
	case *array.Date32:
		return dateFormatter(values.Values()), nil
	case *array.Timestamp:
		return timestampFormatter(values)
	case *array.Time32:
		return clockFormatter(values.DataType().(*arrow.Time32Type).Unit, values.Values()), nil
	case *array.Time64:
		return clockFormatter(values.DataType().(*arrow.Time64Type).Unit, values.Values()), nil
	case *array.MonthDayNanoInterval:
		return func(dst []byte, i int) []byte { return appendInterval(dst, values.Value(i)) }, nil
	case *array.Dictionary:
		entry, err := utf8Formatter(values.Dictionary())
		return func(dst []byte, i int) []byte { return entry(dst, values.GetValueIndex(i)) }, err
	case array.Union:
		return unionFormatter(values, utf8Formatter)
	case array.ListLike, *array.Struct:
		return jsonFormatter(values)
	default:
		return func(dst []byte, i int) []byte { return append(dst, values.ValueStr(i)...) }, nil
	}
}

// utf8Formatter is NewFormatter with binary values in base64. It is for values that travel inside a STRING column.
func utf8Formatter(values arrow.Array) (Formatter, error) {
	if binary, ok := values.(binaryArray); ok {
		return func(dst []byte, i int) []byte { return base64.StdEncoding.AppendEncode(dst, binary.Value(i)) }, nil
	}
	return NewFormatter(values)
}

// unionFormatter spells each value with the formatter that formatterOf makes for its member of the union.
func unionFormatter(values array.Union, formatterOf func(arrow.Array) (Formatter, error)) (Formatter, error) {
	members := make([]Formatter, values.NumFields())
	for i := range members {
		member, err := formatterOf(values.Field(i))
		if err != nil {
			return nil, err
		}
		members[i] = member
	}
	return func(dst []byte, i int) []byte { return members[values.ChildID(i)](dst, memberIndex(values, i)) }, nil
}

// memberIndex returns where value i of a union is in its member's array.
func memberIndex(values array.Union, i int) int {
	if dense, ok := values.(*array.DenseUnion); ok {
		return int(dense.ValueOffset(i))
	}
	return i
}

// WidenFloat converts a FLOAT to the DOUBLE that clients get.
// It goes through decimal text, so that 0.1 arrives as 0.1 and not as 0.10000000149011612.
func WidenFloat(v float32) float64 {
	var text [32]byte
	shortest := strconv.AppendFloat(text[:0], float64(v), 'g', -1, 32)
	wide, _ := strconv.ParseFloat(string(shortest), 64) // It takes all that AppendFloat writes.
	return wide
}
