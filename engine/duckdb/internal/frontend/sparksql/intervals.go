package sparksql

import (
	"fmt"
	"slices"
	"strings"
)

// All three kinds of interval are DuckDB's INTERVAL. One of days and time keeps its whole days as days, so that it
// adds the same after it has been stored and has lost its kind.

func intervalFunctions() table {
	zero := optional(Int, intLiteral(0))
	seconds := optional(decimalOf(18, 6), literalOf(decimalOf(18, 6), "0"))
	fields := takes(zero, zero, zero, zero, zero, zero, seconds)
	return table{
		"make_ym_interval": takes(zero, zero).with(func(c *call) expr {
			return intervalFrom(YearMonth, sql(BigInt, "CAST($1 AS BIGINT) * 12 + $2", c.args...))
		}),
		"make_dt_interval": takes(zero, zero, zero, seconds).with(func(c *call) expr {
			return intervalFrom(DayTime, sql(BigInt, "$1 * 86400000000 + $2", c.args[0], conversion{}.clock(c.args[1:])))
		}),
		"make_interval":     fields.with(conversion{}.makeInterval),
		"try_make_interval": fields.with(conversion{isTry: true}.makeInterval),
	}
}

// clock returns the microseconds in hours, minutes and seconds.
func (c conversion) clock(fields []expr) expr {
	return c.finish(BigInt, "((CAST($1 AS DECIMAL(28, 0)) * 60 + $2) * 60 + $3) * 1000000", fields...)
}

func (c conversion) makeInterval(made *call) expr {
	months := c.finish(Int, "CAST($1 AS BIGINT) * 12 + $2", made.args[:2]...)
	days := c.finish(Int, "CAST($1 AS BIGINT) * 7 + $2", made.args[2:4]...)
	return sql(Interval, "to_months($1) + to_days($2) + to_microseconds($3)", months, days, c.clock(made.args[4:]))
}

// intervalFrom returns an interval of so many months or microseconds.
func intervalFrom(t Type, amount expr) expr {
	if t.is(YearMonth) {
		return plain(t, "to_months(CAST($1 AS INTEGER))", amount)
	}
	return plain(t, "(to_days(CAST($1 // 86400000000 AS INTEGER)) + to_microseconds($1 % 86400000000))",
		sql(BigInt, "$1", amount))
}

// amountOf is the reverse of intervalFrom.
func amountOf(interval expr) expr {
	if interval.typ.is(YearMonth) {
		return monthsIn(interval)
	}
	return plain(BigInt, "epoch_us($1)", interval)
}

func monthsIn(interval expr) expr { return sql(BigInt, "year($1) * 12 + month($1)", interval) }

// clockMicrosIn returns what an interval has beside its months and days.
func clockMicrosIn(interval expr) expr {
	return sql(BigInt, "(hour($1) * 60 + minute($1)) * 60000000 + microsecond($1)", interval)
}

// unitsOf returns the units that a type of interval has.
func unitsOf(t Type) []string {
	if t.is(Interval) {
		return intervalUnits
	}
	return intervalUnits[slices.Index(intervalUnits, t.from) : slices.Index(intervalUnits, t.to)+1]
}

// unitLength returns the months or the microseconds in a unit.
func unitLength(unit string) int64 { return unitMonths[unit] + unitMicros[unit] }

// interval casts from or to an interval. A number counts the interval's last unit.
func (c conversion) interval(e expr, to Type) expr {
	from := e.typ
	switch {
	case to.is(String):
		return intervalAsString(e)
	case from.is(Interval) && to.isInterval():
		return c.apply(withKind(e, widestInterval(to)), to)
	case from.is(Interval) || to.is(Interval):
	case from.is(to) && unitLength(to.to) <= unitLength(from.to):
		return plain(to, "$1", e)
	case from.is(to):
		return intervalFrom(to, sql(BigInt, fmt.Sprintf("$1 // %[1]d * %[1]d", unitLength(to.to)), amountOf(e)))
	case from.isIntegral():
		return intervalFrom(to, sql(BigInt, fmt.Sprintf("CAST($1 AS BIGINT) * %d", unitLength(to.to)), e))
	case to.isDecimal() && from.to == "second":
		return c.apply(sql(decimalOf(19, 6), "$1 * 0.000001", amountOf(e)), to)
	case to.isIntegral() || to.isDecimal():
		return c.apply(sql(BigInt, fmt.Sprintf("$1 // %d", unitLength(from.to)), amountOf(e)), to)
	}
	return cannotCast(from, to)
}

// withKind gives a stored interval its kind back.
func withKind(e expr, t Type) expr {
	rest, amount := "$2 <> 0", plain(BigInt, "epoch_us($1)", e)
	if t.is(YearMonth) {
		rest, amount = "$1 <> to_months(CAST($2 AS INTEGER)) OR day($1) <> 0", monthsIn(e)
	}
	return intervalFrom(t, sql(BigInt, "CASE WHEN "+rest+" THEN error(CAST($1 AS VARCHAR) || ' is no "+t.String()+"') "+
		"ELSE $3 END", e, monthsIn(e), amount))
}

// The templates for the sign of the amount $1, and for the fraction of its seconds without trailing zeros.
const (
	amountSign     = "CASE WHEN $1 < 0 THEN '-' ELSE '' END"
	amountFraction = "rtrim(rtrim(printf('.%06d', abs($1) % 1000000), '0'), '.')"
)

// unitSeparators has what is written before each unit but the first.
var unitSeparators = map[string]string{"month": "-", "hour": " ", "minute": ":", "second": ":"}

// unitsTemplate writes the amount $1 as -1-2 or 1 02:03:04, without a fraction.
func unitsTemplate(t Type) string {
	format, numbers := "", []string{}
	for i, unit := range unitsOf(t) {
		number := fmt.Sprintf("abs($1) // %d", unitLength(unit))
		if i > 0 {
			format += unitSeparators[unit]
			number = fmt.Sprintf("abs($1) %% %d // %d", unitLength(unitsOf(t)[i-1]), unitLength(unit))
		}
		if t.is(YearMonth) || unit == "day" {
			format += "%d"
		} else {
			format += "%02d"
		}
		numbers = append(numbers, number)
	}
	return amountSign + " || printf('" + format + "', " + strings.Join(numbers, ", ") + ")"
}

// intervalAsString writes INTERVAL '1-2' YEAR TO MONTH, or for the mixed kind 1 years 2 days.
func intervalAsString(e expr) expr {
	if e.typ.is(Interval) {
		return mixedIntervalAsString(e)
	}
	text := unitsTemplate(e.typ)
	if e.typ.to == "second" {
		text += " || " + amountFraction
	}
	units := strings.ToUpper(strings.TrimPrefix(e.typ.String(), "interval"))
	return sql(String, "'INTERVAL ''' || "+text+" || '''"+units+"'", amountOf(e))
}

func mixedIntervalAsString(e expr) expr {
	counted := func(number, unit string) string { return "nullif(" + number + ", 0) || ' " + unit + "'" }
	parts := []string{
		counted("year($2)", "years"), counted("month($2)", "months"), counted("day($2)", "days"),
		counted("hour($2)", "hours"), counted("minute($2)", "minutes"),
		amountSign + " || abs($1) // 1000000 || " + amountFraction + " || ' seconds'",
	}
	return share(func(v ...expr) expr {
		micros := plain(BigInt, "nullif(microsecond($1), 0)", v[0])
		return sql(String, "CASE WHEN $2 IS NOT NULL THEN coalesce(nullif(concat_ws(' ', "+strings.Join(parts, ", ")+
			"), ''), '0 seconds') END", micros, v[0])
	}, e)
}

// shown returns a column of a query's result as the client gets it. Spark sends an interval in Hive's format.
func shown(e expr) expr {
	text := e
	switch t := e.typ; {
	case e.err != nil || !t.contains(yearMonthKind) && !t.contains(dayTimeKind) && !t.contains(intervalKind):
		return e
	case t.is(Interval):
		text = mixedIntervalAsString(e)
	case t.is(YearMonth):
		text = sql(String, unitsTemplate(YearMonth), amountOf(e))
	case t.is(DayTime):
		text = sql(String, unitsTemplate(DayTime)+" || printf('.%06d000', abs($1) % 1000000)", amountOf(e))
	case t.isArray():
		element := lambda(func(x ...expr) expr { return shown(x[0]) }, t.element())
		text = sql(arrayOf(element.typ), "list_transform($1, $2)", e, element)
	default:
		return refuse("an interval inside a struct or a map of the result (cast it to a string)")
	}
	text.name, text.isNamed = e.name, e.isNamed
	return text
}
