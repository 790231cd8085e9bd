package valuetext

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func scaleOf(values arrow.Array) int { return int(values.DataType().(arrow.DecimalType).GetScale()) }

func smallDecimalFormatter[T ~int32 | ~int64](unscaled []T, scale int) Formatter {
	return func(dst []byte, i int) []byte { return appendSmallDecimal(dst, int64(unscaled[i]), scale) }
}

func decimal128Formatter(values *array.Decimal128) Formatter {
	unscaled, scale := values.Values(), scaleOf(values)
	return func(dst []byte, i int) []byte {
		v := unscaled[i]
		if low := int64(v.LowBits()); v.HighBits() == low>>63 {
			return appendSmallDecimal(dst, low, scale)
		}
		return appendBigDecimal(dst, v.BigInt(), scale)
	}
}

// appendSmallDecimal writes from the last digit backwards, which needs no second pass to place the point.
func appendSmallDecimal(dst []byte, unscaled int64, scale int) []byte {
	const maxScale = 38
	var text [len("0.") + maxScale]byte
	if scale < 0 || scale > maxScale {
		return appendBigDecimal(dst, big.NewInt(unscaled), scale)
	}
	rest, at := uint64(unscaled), len(text)
	if unscaled < 0 {
		rest = -rest
	}
	if scale > 0 {
		for range scale {
			at--
			text[at], rest = byte('0'+rest%10), rest/10
		}
		at--
		text[at] = '.'
	}
	for more := true; more; more = rest > 0 {
		at--
		text[at], rest = byte('0'+rest%10), rest/10
	}
	if unscaled < 0 {
		dst = append(dst, '-')
	}
	return append(dst, text[at:]...)
}

// appendBigDecimal never uses an exponent.
func appendBigDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	digits := unscaled.Append(nil, 10)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale <= 0 && unscaled.Sign() == 0:
		return append(dst, '0')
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
