package sparksql

// This file has the places at which the rest of the package hands over dates, timestamps and intervals.

// time casts from or to a date, a timestamp or an interval. The types differ, and neither is Void.
func (c conversion) time(e expr, to Type) expr {
	from := e.typ
	switch {
	case from.isDatetime() && to.isDatetime(), from.is(Date) && to.is(String):
		return sql(to, "$1", e)
	case from.isDatetime() && to.is(String):
		return sql(to, "CAST($1 AS TIMESTAMP)", e)
	case from.is(String) && to.isDatetime():
		const pattern = `\d{4}-\d\d?-\d\d?( ([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?`
		return sql(to, "CASE WHEN "+matches(pattern)+" THEN $1 ELSE "+malformed+" END", e)
	}
	return cannotCast(from, to)
}

// timeArithmetic is +, -, *, / or div where an operand is a date, a timestamp or an interval.
// The operator is c.name. There is one operand for a sign.
func timeArithmetic(c *call) expr {
	return refuse("%s with these operands: (%s)", c.name, joined(c.args, ", ", describeArgument))
}

// intervalLiteral gets the parts of an INTERVAL, with its units in lower case:
// ("1 day"), ("-1", "day", "2.5", "hours") or ("1-2", "year to month").
func intervalLiteral(parts []string) expr { return refuse("the interval %q", parts) }

// shown returns a column of a query's result as the client gets it.
func shown(e expr) expr { return e }
