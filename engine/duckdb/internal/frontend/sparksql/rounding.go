package sparksql

import (
	"fmt"
	"strings"
)

// roundingMode is SQL that says whether to go away from zero. $1 is what is kept, $2 what is cut off, and $3 the unit.
type roundingMode string

const (
	halfUp       roundingMode = "2 * abs($2) >= $3"
	halfEven     roundingMode = "2 * abs($2) + abs($1 % 2) > $3"
	towardsAbove roundingMode = "$2 > 0"
	towardsBelow roundingMode = "$2 < 0"
)

func roundingFunctions() table {
	places := optional(constant(exactly(Int)), intLiteral(0))
	return table{
		"round":        takes(Numeric, places).with(halfUp.round),
		"bround":       takes(Numeric, places).with(halfEven.round),
		"ceil ceiling": either(takes(Numeric).with(toWhole("ceil")), takes(exactNumber, places).with(towardsAbove.round)),
		"floor":        either(takes(Numeric).with(toWhole("floor")), takes(exactNumber, places).with(towardsBelow.round)),
		"rint":         takes(Double).keeps("CASE WHEN abs($1 - trunc($1)) = 0.5 THEN 2 * round($1 / 2) ELSE round($1) END"),
	}
}

// exactNumber takes a number as the decimal that Spark makes of it.
var exactNumber = class(func(argument expr) (expr, bool) {
	switch {
	case argument.body != nil:
		return expr{}, false
	case argument.typ.is(Double):
		return cast(argument, decimalOf(30, 15)), true
	}
	return cast(argument, asDecimal(argument.typ)), asDecimal(argument.typ).isDecimal()
})

func toWhole(function string) func(c *call) expr {
	return func(c *call) expr {
		switch t := c.args[0].typ; {
		case t.isIntegral():
			return cast(c.args[0], BigInt)
		case t.isDecimal() && t.scale == 0:
			return c.args[0]
		case t.isDecimal():
			return sql(roundedType(t, 0), function+"($1)", c.args[0])
		}
		return sql(BigInt, function+"($1)", c.args[0])
	}
}

// doubleDigits is how many digits the shortest text of a double can have.
const doubleDigits = 17

func (mode roundingMode) round(c *call) expr {
	const minPlaces, maxPlaces = -doubleDigits, maxDigits - doubleDigits - 1
	value := c.args[0]
	written, _ := c.args[1].integer()
	places := int(written)
	switch {
	case places < minPlaces, places > maxPlaces && value.typ.isFloating():
		return refuse("%s to %d places", c.name, places)
	case value.typ.isDecimal():
		return mode.decimal(value, places)
	case value.typ.isFloating():
		return cast(mode.double(cast(value, Double), places), value.typ)
	case places >= 0:
		return sql(value.typ, "$1", value)
	}
	return cast(mode.decimal(cast(value, asDecimal(value.typ)), places), value.typ)
}

// double rounds the shortest digits that spell a double, as Spark does. So 1.005 goes up, though its bits are below.
func (mode roundingMode) double(value expr, places int) expr {
	return share(func(x ...expr) expr {
		digits := sql(decimalOf(maxDigits, places+doubleDigits), "CAST($1 AS VARCHAR)", x[0])
		hasPlaces := fmt.Sprintf("abs($1) < 1e%d", doubleDigits-places)
		return sql(Double, "CASE WHEN "+hasPlaces+" THEN $2 ELSE $1 END", x[0], cast(mode.decimal(digits, places), Double))
	}, value)
}

func (mode roundingMode) decimal(value expr, places int) expr {
	result := roundedType(value.typ, places)
	switch {
	case places >= value.typ.scale:
		return sql(result, "$1", value)
	case mode == halfUp && places >= 0:
		return sql(result, "round($1, $2)", value, intLiteral(places))
	}
	unit := hugePowerOfTen(value.typ.scale - places)
	kept := share(func(whole ...expr) expr {
		quotient, remainder := sql(hugeInt, "$1 // $2", whole[0], unit), sql(hugeInt, "$1 % $2", whole[0], unit)
		return sql(hugeInt, "$1 + CASE WHEN "+string(mode)+" THEN sign($2) ELSE 0 END", quotient, remainder, unit)
	}, unscaled(value, value.typ.scale))
	return fromUnscaled(sql(hugeInt, "$1 * $2", kept, hugePowerOfTen(result.scale-places)), result.scale, result)
}

func hugePowerOfTen(exponent int) expr { return literalOf(hugeInt, "1"+strings.Repeat("0", exponent)) }

// roundedType has room for the digit that rounding up can add.
func roundedType(t Type, places int) Type {
	whole := max(t.precision-t.scale, -places) + 1
	scale := max(min(t.scale, places), 0)
	return decimalOf(min(whole+scale, maxDigits), scale)
}
