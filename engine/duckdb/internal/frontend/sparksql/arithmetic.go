package sparksql

import (
	"fmt"
	"slices"
	"strings"
)

// arithmetic is +, -, *, /, % or div, on two operands.
func arithmetic(c *call) expr {
	if slices.ContainsFunc(c.args, isOfTime) {
		return timeArithmetic(c)
	}
	left, right := c.args[0], c.args[1]
	common, ok := widerType(left.typ, right.typ)
	if common.is(Void) {
		common = Double
	}
	switch {
	case !ok || !common.isNumeric():
		return invalid("%s takes numbers, and not %s and %s", c.name, left.typ, right.typ)
	case common.isDecimal():
		return decimalArithmetic(c.name, decimalOperand(left, common), decimalOperand(right, common))
	case c.name == "div" && !common.isIntegral() && !(left.typ.is(Void) && right.typ.is(Void)):
		return invalid("div takes whole numbers and decimals, and not %s and %s", left.typ, right.typ)
	case c.name == "div":
		return plain(BigInt, "($1 // $2)", cast(left, BigInt), cast(right, BigInt))
	case c.name == "/":
		// On doubles, // is a division that fails for zero.
		return plain(Double, "($1 // $2)", cast(cast(left, common), Double), cast(cast(right, common), Double))
	}
	left, right = cast(left, common), cast(right, common)
	if c.name == "%" && common.isFloating() {
		return sql(common, "CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN error('Division by zero') ELSE $1 % $2 END",
			left, right)
	}
	return plain(common, "($1 "+c.name+" $2)", left, right)
}

func isOfTime(e expr) bool { return e.typ.isDatetime() || e.typ.isInterval() }

// sign is + or - before one operand.
func sign(c *call) expr {
	operator := map[string]string{"-": "-", "negative": "-", "+": "+", "positive": "+"}[c.name]
	c.name = operator
	if isOfTime(c.args[0]) {
		return timeArithmetic(c)
	}
	return takes(Numeric).keeps(operator + " $1").translate(c)
}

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
	dividend := unscaled(left, right.typ.scale+shift+scale)
	return fromUnscaled(sql(hugeInt, "$1 // $2", dividend, unscaled(right, right.typ.scale+shift)), scale, result)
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
	unit := literalOf(decimalOf(scale, scale), "0."+strings.Repeat("0", scale-1)+"1")
	return sql(result, "CAST($1 AS DECIMAL(38, 0)) * $2", e, unit)
}

// bitwise is &, | or ^.
func bitwise(template string) function {
	return takes(Any, Any).with(func(c *call) expr {
		c.args = unify(c.args...)
		if err := firstError(c.args); err != nil {
			return expr{err: err}
		}
		return takes(Integral, Integral).keeps(template).translate(c)
	})
}

// shift is <<, >> or >>>. As in Java, the count wraps around, and the bits that leave are lost.
func shift(operator string) function {
	return takes(where(func(t Type) bool { return t.is(BigInt) }, Int), Int).with(func(c *call) expr {
		bits := integralBits[c.args[0].typ.kind]
		count := fmt.Sprintf("($2 & %d)", bits-1)
		if operator == ">>" {
			return sql(c.args[0].typ, "$1 >> "+count, c.args...)
		}
		size := fmt.Sprintf("(CAST(1 AS HUGEINT) << %d)", bits)
		unsigned := "(CAST($1 AS HUGEINT) & (" + size + " - 1))"
		shifted := "(" + unsigned + " " + operator[:2] + " " + count + ")"
		signed := fmt.Sprintf("((%[1]s + (%[2]s >> 1)) & (%[2]s - 1)) - (%[2]s >> 1)", shifted, size)
		return sql(c.args[0].typ, signed, c.args...)
	})
}
