// Package valuetext spells Arrow values as text.
package valuetext

import (
	"encoding/base64"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Formatter appends value i of an array, which is not NULL.
type Formatter func(dst []byte, i int) []byte

// NewFormatter spells values as clients parse them. Binary values stay raw.
func NewFormatter(values arrow.Array) (Formatter, error) {
	switch values := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }, nil
	case interface{ Value(int) []byte }:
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

// utf8Formatter is for values that travel in a STRING column, where binary ones have to be base64.
func utf8Formatter(values arrow.Array) (Formatter, error) {
	if binary, ok := values.(interface{ Value(int) []byte }); ok {
		return func(dst []byte, i int) []byte { return base64.StdEncoding.AppendEncode(dst, binary.Value(i)) }, nil
	}
	return NewFormatter(values)
}

func unionFormatter(values array.Union, formatterOf func(arrow.Array) (Formatter, error)) (Formatter, error) {
	members := make([]Formatter, values.NumFields())
	for i := range members {
		var err error
		if members[i], err = formatterOf(values.Field(i)); err != nil {
			return nil, err
		}
	}
	return func(dst []byte, i int) []byte { return members[values.ChildID(i)](dst, memberIndex(values, i)) }, nil
}

func memberIndex(values array.Union, i int) int {
	if dense, ok := values.(*array.DenseUnion); ok {
		return int(dense.ValueOffset(i))
	}
	return i
}

// WidenFloat goes through decimal text, so that the FLOAT 0.1 arrives as 0.1.
func WidenFloat(v float32) float64 {
	var text [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], float64(v), 'g', -1, 32)), 64)
	return wide
}

// NullTest also finds the NULLs that Arrow keeps outside the array's own bitmap. It is nil where there are none.
func NullTest(values arrow.Array) func(i int) bool {
	switch values := values.(type) {
	case *array.Null:
		return func(int) bool { return true }
	case *array.Dictionary:
		return func(i int) bool { return values.IsNull(i) || values.Dictionary().IsNull(values.GetValueIndex(i)) }
	case array.Union:
		return func(i int) bool { return values.Field(values.ChildID(i)).IsNull(memberIndex(values, i)) }
	}
	if values.NullN() == 0 {
		return nil
	}
	return values.IsNull
}
