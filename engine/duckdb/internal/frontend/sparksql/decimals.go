package sparksql

import (
	"fmt"
	"strings"
)

// decimalOperand makes a decimal of an operand beside one. A literal gets only the digits that it needs.
func decimalOperand(e expr, common Type) expr {
	if _, ok := e.integer(); ok && !e.isCast && !e.typ.is(TinyInt) {
		return cast(e, decimalOf(len(strings.TrimPrefix(e.literal, "-")), 0))
	}
	if e.typ.is(Void) {
		return cast(e, common)
	}
	return cast(e, asDecimal(e.typ))
}

// minScale is how many digits after the point a result keeps, however many it needs before it.
const minScale = 6

// adjustedDecimal returns the type of a result that needs so many digits.
func adjustedDecimal(precision, scale int) Type {
	if precision <= maxDigits {
		return decimalOf(precision, scale)
	}
	return decimalOf(maxDigits, max(maxDigits-(precision-scale), min(scale, minScale)))
}

// decimalArithmetic computes the exact result, and rounds it half up to Spark's type.
// It fails if a step on the way needs more than 38 digits.
func decimalArithmetic(operator string, left, right expr) expr {
	a, b := left.typ, right.typ
	scale := max(a.scale, b.scale)
	whole := max(a.precision-a.scale, b.precision-b.scale)
	// DuckDB computes in the operands' size, so that must hold the result.
	roomy := decimalOf(min(whole+scale+1, maxDigits), scale)
	switch operator {
	case "+", "-":
		result := adjustedDecimal(whole+scale+1, scale)
		return sql(result, "$1 "+operator+" $2", cast(left, roomy), cast(right, roomy))
	case "*":
		result := adjustedDecimal(a.precision+b.precision+1, a.scale+b.scale)
		if a.scale+b.scale > result.scale+1 {
			return multiplyWide(left, right, result)
		}
		return sql(result, "$1 * $2", cast(left, decimalOf(result.precision, a.scale)), right)
	case "/":
		scale = max(minScale, a.scale+b.precision+1)
		return divideDecimals(left, right, adjustedDecimal(a.precision-a.scale+b.scale+scale, scale))
	case "%":
		result := adjustedDecimal(min(a.precision-a.scale, b.precision-b.scale)+scale, scale)
		return fromUnscaled(sql(hugeInt, "$1 % $2", unscaled(left, scale), unscaled(right, scale)), scale, result)
	}
	return sql(BigInt, "$1 // $2", unscaled(left, scale), unscaled(right, scale))
}

// divideDecimals divides whole numbers, since DuckDB's / gives a double and its decimal_division rounds half to even.
// The quotient is cut off one digit after the result's last, which is enough to round half up.
func divideDecimals(left, right expr, result Type) expr {
	scale := result.scale + 1
	shift := max(0, left.typ.scale-right.typ.scale-scale)
	const smallDigits = 18
	a, b := left.typ, right.typ
	if shift == 0 && max(a.precision+a.scale, a.precision-a.scale+b.scale+scale, b.precision+b.scale) <= smallDigits {
		return divideSmallDecimals(left, right, result)
	}
	dividend := unscaled(left, right.typ.scale+shift+scale)
	return fromUnscaled(sql(hugeInt, "$1 // $2", dividend, unscaled(right, right.typ.scale+shift)), scale, result)
}

// divideSmallDecimals is divideDecimals where every step fits 64 bits, which is many times faster.
func divideSmallDecimals(left, right expr, result Type) expr {
	scale := result.scale + 1
	whole := func(operand string, t Type) string {
		return fmt.Sprintf("CAST(CAST(%s AS DECIMAL(18, %d)) * %s AS BIGINT)", operand, t.scale, powerOfTen(t.scale))
	}
	quotient := whole("$1", left.typ) + " * " + powerOfTen(right.typ.scale+scale-left.typ.scale) +
		" // " + whole("$2", right.typ)
	return sql(result, "CAST("+quotient+" AS DECIMAL(18, 0)) * $3", left, right, unitOf(scale))
}

// unitOf returns ten to the power of minus scale.
func unitOf(scale int) expr {
	return literalOf(decimalOf(scale, scale), "0."+strings.Repeat("0", scale-1)+"1")
}

// multiplyWide multiplies decimals whose product has more digits after the point than its type keeps.
// All of those may not fit 128 bits, so it splits each factor in two, and drops the digits as it goes.
func multiplyWide(left, right expr, result Type) expr {
	scale := result.scale + 1
	dropped := left.typ.scale + right.typ.scale - scale
	half := (dropped + 1) / 2
	power := func(exponent int) string { return "CAST('" + powerOfTen(exponent) + "' AS HUGEINT)" }
	high := func(factor string) string { return "(" + factor + " // " + power(half) + ")" }
	low := func(factor string) string { return "(" + factor + " % " + power(half) + ")" }
	top := high("$1") + " * " + high("$2") + " * " + power(2*half-dropped)
	middle := high("$1") + " * " + low("$2") + " + " + low("$1") + " * " + high("$2")
	bottom := low("$1") + " * " + low("$2") + " // " + power(half)
	product := sql(hugeInt, top+" + ("+middle+" + "+bottom+") // "+power(dropped-half),
		unscaled(left, left.typ.scale), unscaled(right, right.typ.scale))
	return fromUnscaled(product, scale, result)
}

func powerOfTen(exponent int) string { return "1" + strings.Repeat("0", exponent) }

// hugeInt is DuckDB's integer of 128 bits.
var hugeInt = Type{kind: otherKind, other: "HUGEINT"}

// unscaled returns a decimal times ten to the power of scale, which is no less than its own.
func unscaled(e expr, scale int) expr {
	digits := fmt.Sprintf("CAST($1 AS DECIMAL(38, %d)) * %s", e.typ.scale, powerOfTen(e.typ.scale))
	if e.typ.precision+e.typ.scale >= maxDigits {
		digits = "replace(CAST($1 AS VARCHAR), '.', '')"
	}
	return sql(hugeInt, fmt.Sprintf("CAST(%s AS HUGEINT) * CAST('%s' AS HUGEINT)",
		digits, powerOfTen(scale-e.typ.scale)), e)
}

// fromUnscaled divides a whole number by ten to the power of scale, and rounds that half up.
func fromUnscaled(e expr, scale int, result Type) expr {
	if scale == 0 {
		return sql(result, "$1", e)
	}
	return sql(result, "CAST($1 AS DECIMAL(38, 0)) * $2", e, unitOf(scale))
}
