package sparksql

import "strings"

// timeArithmetic is +, -, *, / or div where an operand is a date, a timestamp or an interval.
// The operator is c.name. There is one operand for a sign.
func timeArithmetic(c *call) expr {
	left, right := c.args[0], c.args[len(c.args)-1]
	result, ok := expr{}, false
	switch {
	case len(c.args) == 1 && c.name == "+":
		result, ok = left, left.typ.isInterval()
	case len(c.args) == 1:
		result, ok = negatedInterval(left), left.typ.isInterval()
	case c.name == "+":
		if result, ok = addToTime(left, right); !ok {
			result, ok = addToTime(right, left)
		}
	case c.name == "-":
		result, ok = subtractFromTime(left, right)
	case c.name == "*" && right.typ.isInterval():
		result, ok = scaleInterval(right, "*", left)
	case c.name == "*" || c.name == "/":
		result, ok = scaleInterval(left, c.name, right)
	case c.name == "div" && left.typ.is(right.typ) && left.typ.is(YearMonth, DayTime):
		result, ok = plain(BigInt, "($1 // $2)", amountOf(left), amountOf(right)), true
	}
	if !ok {
		return refuse("%s with these operands: (%s)", c.name, joined(c.args, ", ", describeArgument))
	}
	return result
}

func negatedInterval(e expr) expr { return plain(e.typ, "(- $1)", e) }

func addToTime(left, right expr) (_ expr, ok bool) {
	switch from, added := left.typ, right.typ; {
	case from.is(Date) && added.is(TinyInt, SmallInt, Int):
		return sql(Date, "$1 + $2", left, right), true
	case from.is(Date) && added.is(Void):
		return nullFrom(Timestamp, left), true
	case from.is(Date) && (added.is(YearMonth) || added.to == "day"):
		return sql(Date, "$1 + $2", left, right), true
	case from.is(Date) && added.is(Interval):
		return sql(Date, "CASE WHEN $3 <> 0 THEN error('Hours, minutes and seconds cannot be added to a date') "+
			"ELSE $1 + $2 END", left, right, clockMicrosIn(right)), true
	case from.is(Date) && added.is(DayTime):
		return addInterval(cast(left, Timestamp), right), true
	case from.isDatetime() && added.isInterval():
		return addInterval(left, right), true
	case from.is(String) && added.is(DayTime, Interval):
		return cast(addInterval(cast(left, Timestamp), right), String), true
	case (from.isDatetime() || from.isInterval()) && added.is(Void):
		return nullFrom(from, left), true
	case from.isInterval() && added.is(from):
		both := unify(left, right)
		if from.is(DayTime) {
			return intervalFrom(both[0].typ, sql(BigInt, "$1 + $2", amountOf(left), amountOf(right))), true
		}
		return plain(both[0].typ, "($1 + $2)", both...), true
	}
	return expr{}, false
}

func subtractFromTime(left, right expr) (_ expr, ok bool) {
	isDate := func(t Type) bool { return t.is(Date, String, Void) }
	isTime := func(t Type) bool { return t.isDatetime() || isDate(t) }
	switch from, taken := left.typ, right.typ; {
	case taken.isInterval():
		return addToTime(left, negatedInterval(right))
	case from.is(Date) && taken.is(TinyInt, SmallInt, Int):
		return sql(Date, "$1 - $2", left, right), true
	case from.isInterval() && taken.is(Void):
		return nullFrom(from, left), true
	case isDate(from) && isDate(taken):
		return plain(intervalOf("day", "day"), "to_days(CAST($1 - $2 AS INTEGER))", unify(left, right)...), true
	case isTime(from) && isTime(taken):
		both := mapped(unify(left, right), wallTime)
		return intervalFrom(DayTime, sql(BigInt, "epoch_us($1) - epoch_us($2)", both...)), true
	}
	return expr{}, false
}

// addInterval moves a timestamp by months and then by days on the calendar, and by the rest in elapsed time.
func addInterval(timestamp, interval expr) expr {
	if timestamp.typ.is(TimestampNTZ) {
		return plain(TimestampNTZ, "($1 + $2)", timestamp, interval)
	}
	moved := func(timestamp expr, unit string, count expr) expr {
		return onWallTime(timestamp, func(wall expr, counts ...expr) expr {
			return plain(TimestampNTZ, "($1 + to_"+unit+"(CAST($2 AS INTEGER)))", wall, counts[0])
		}, count)
	}
	return share(func(v ...expr) expr {
		result := v[0]
		if !interval.typ.is(DayTime) {
			result = moved(result, "months", monthsIn(v[1]))
		}
		if interval.typ.is(YearMonth) {
			return result
		}
		result = moved(result, "days", plain(BigInt, "day($1)", v[1]))
		return plain(Timestamp, "make_timestamptz(epoch_us($1) + $2)", result, clockMicrosIn(v[1]))
	}, timestamp, interval)
}

// scaleInterval multiplies or divides, and rounds half away from zero.
func scaleInterval(interval expr, operator string, number expr) (_ expr, ok bool) {
	number, ok = Numeric.accept(number)
	if !ok || !interval.typ.is(YearMonth, DayTime) {
		return expr{}, false
	}
	t, amount := DayTime, amountOf(interval)
	if interval.typ.is(YearMonth) {
		t = YearMonth
	}
	if number.typ.isFloating() {
		// On doubles, // is a division that fails for zero.
		template := "round(CAST($1 AS DOUBLE) " + strings.Replace(operator, "/", "//", 1) + " $2)"
		return intervalFrom(t, plain(Double, template, amount, cast(number, Double))), true
	}
	number = cast(number, asDecimal(number.typ))
	digits := unscaled(number, number.typ.scale)
	unit := plain(hugeInt, "CAST('1"+strings.Repeat("0", number.typ.scale)+"' AS HUGEINT)")
	if operator == "/" {
		digits, unit = unit, digits
	}
	return intervalFrom(t, roundedQuotient(sql(hugeInt, "$1 * $2", amount, digits), unit)), true
}

// roundedQuotient divides whole numbers, and rounds half away from zero.
func roundedQuotient(dividend, divisor expr) expr {
	return sql(hugeInt, "(2 * CAST($1 AS HUGEINT) + sign($1) * abs($2)) // (2 * $2)", dividend, divisor)
}
