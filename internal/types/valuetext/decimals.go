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
	unscaled := values.Values()
	scale := scaleOf(values)
	return func(dst []byte, i int) []byte {
		v := unscaled[i]
		low := int64(v.LowBits())
		fitsInt64 := v.HighBits() == low>>63
		if fitsInt64 {
			return appendSmallDecimal(dst, low, scale)
		}
		return appendBigDecimal(dst, v.BigInt(), scale)
	}
}

// appendSmallDecimal appends a decimal that has scale digits after the point, without allocating.
// It writes from the last digit backwards, which needs no second pass to place the point.
func appendSmallDecimal(dst []byte, unscaled int64, scale int) []byte {
	const maxScale = 38
	var text [len("0.") + maxScale]byte
	if scale < 0 || scale > maxScale {
		return appendBigDecimal(dst, big.NewInt(unscaled), scale)
	}
	start := len(text)
	rest := uint64(unscaled)
	if unscaled < 0 {
		rest = -rest
	}
	if scale > 0 {
		for range scale {
			start--
			text[start] = byte('0' + rest%10)
			rest /= 10
		}
		start--
		text[start] = '.'
	}
	// The whole part has at least one digit.
	for {
		start--
		text[start] = byte('0' + rest%10)
		rest /= 10
		if rest == 0 {
			break
		}
	}
	if unscaled < 0 {
		dst = append(dst, '-')
	}
	return append(dst, text[start:]...)
}

// appendBigDecimal appends a decimal of any size and scale. It never uses an exponent.
func appendBigDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	digits := unscaled.Append(nil, 10)
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	wholeDigits := len(digits) - scale
	switch {
	case scale <= 0 && unscaled.Sign() == 0:
		return append(dst, '0')
	case scale <= 0:
		dst = append(dst, digits...)
		return appendZeros(dst, -scale)
	case wholeDigits <= 0:
		dst = append(dst, "0."...)
		dst = appendZeros(dst, -wholeDigits)
		return append(dst, digits...)
	default:
		dst = append(dst, digits[:wholeDigits]...)
		dst = append(dst, '.')
		return append(dst, digits[wholeDigits:]...)
	}
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
