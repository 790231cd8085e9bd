package thrift

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	timeLayout      = "15:04:05.999999999"
	timestampLayout = time.DateOnly + " " + timeLayout
)

// formatter appends value i of an array, which is not NULL.
type formatter func(dst []byte, i int) []byte

// textFormatter spells values as clients parse them. Binary values stay raw.
func textFormatter(values arrow.Array) (formatter, error) {
	switch values := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }, nil
	case interface{ Value(int) []byte }:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }, nil
	case *array.Decimal32:
		return smallDecimalFormatter(values, func(i int) int64 { return int64(values.Value(i)) }), nil
	case *array.Decimal64:
		return smallDecimalFormatter(values, func(i int) int64 { return int64(values.Value(i)) }), nil
	case *array.Decimal128:
		return decimal128Formatter(values), nil
	case *array.Decimal256:
		return func(dst []byte, i int) []byte {
			return appendBigDecimal(dst, values.Value(i).BigInt(), scaleOf(values))
		}, nil
	case *array.Date32:
		return func(dst []byte, i int) []byte { return appendDate(dst, values.Value(i)) }, nil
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
func utf8Formatter(values arrow.Array) (formatter, error) {
	if binary, ok := values.(interface{ Value(int) []byte }); ok {
		return func(dst []byte, i int) []byte { return base64.StdEncoding.AppendEncode(dst, binary.Value(i)) }, nil
	}
	return textFormatter(values)
}

func scaleOf(values arrow.Array) int { return int(values.DataType().(arrow.DecimalType).GetScale()) }

func smallDecimalFormatter(values arrow.Array, unscaled func(int) int64) formatter {
	scale := scaleOf(values)
	return func(dst []byte, i int) []byte { return appendSmallDecimal(dst, unscaled(i), scale) }
}

func decimal128Formatter(values *array.Decimal128) formatter {
	scale := scaleOf(values)
	return func(dst []byte, i int) []byte {
		v := values.Value(i)
		if low := int64(v.LowBits()); v.HighBits() == low>>63 {
			return appendSmallDecimal(dst, low, scale)
		}
		return appendBigDecimal(dst, v.BigInt(), scale)
	}
}

func appendSmallDecimal(dst []byte, unscaled int64, scale int) []byte {
	var digits [20]byte
	return appendScaled(dst, strconv.AppendInt(digits[:0], unscaled, 10), scale)
}

func appendBigDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	return appendScaled(dst, unscaled.Append(nil, 10), scale)
}

// appendScaled places the decimal point, and never uses an exponent.
func appendScaled(dst, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

// infinity names the values that DuckDB and PostgreSQL use for the ends of time.
func infinity(value, largest int64) string {
	switch value {
	case largest:
		return "infinity"
	case -largest:
		return "-infinity"
	}
	return ""
}

func appendDate(dst []byte, days arrow.Date32) []byte {
	if name := infinity(int64(days), math.MaxInt32); name != "" {
		return append(dst, name...)
	}
	return days.ToTime().AppendFormat(dst, time.DateOnly)
}

// timestampFormatter shows a zoned timestamp in the zone of its type, and leaves a zoneless one as it is.
func timestampFormatter(values *array.Timestamp) (formatter, error) {
	dataType := values.DataType().(*arrow.TimestampType)
	zone, err := dataType.GetZone()
	if err != nil {
		return nil, err
	}
	return func(dst []byte, i int) []byte {
		v := values.Value(i)
		if name := infinity(int64(v), math.MaxInt64); name != "" {
			return append(dst, name...)
		}
		return v.ToTime(dataType.Unit).In(zone).AppendFormat(dst, timestampLayout)
	}, nil
}

func clockFormatter[T arrow.Time32 | arrow.Time64](unit arrow.TimeUnit, values []T) formatter {
	return func(dst []byte, i int) []byte { return appendClock(dst, time.Duration(values[i])*unit.Multiplier()) }
}

func appendClock(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst, d = append(dst, '-'), d.Abs()
	}
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", int64(d/time.Hour), int64(d/time.Minute%60), int64(d/time.Second%60))
	if nanos := int64(d % time.Second); nanos != 0 {
		dst = bytes.TrimRight(fmt.Appendf(dst, ".%09d", nanos), "0")
	}
	return dst
}

// appendInterval writes text such as "1 year 2 months 3 days 04:05:06.5".
func appendInterval(dst []byte, interval arrow.MonthDayNanoInterval) []byte {
	start := len(dst)
	units := [...]string{"year", "month", "day"}
	for i, count := range [...]int32{interval.Months / 12, interval.Months % 12, interval.Days} {
		switch count {
		case 0:
		case 1, -1:
			dst = fmt.Appendf(dst, "%d %s ", count, units[i])
		default:
			dst = fmt.Appendf(dst, "%d %ss ", count, units[i])
		}
	}
	if interval.Nanoseconds == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return appendClock(dst, time.Duration(interval.Nanoseconds))
}

func unionFormatter(values array.Union, formatterOf func(arrow.Array) (formatter, error)) (formatter, error) {
	members := make([]formatter, values.NumFields())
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
