package sparksql

import (
	"fmt"
	"slices"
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
	case c.name == "div" && !common.isIntegral() && (!left.typ.is(Void) || !right.typ.is(Void)):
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
