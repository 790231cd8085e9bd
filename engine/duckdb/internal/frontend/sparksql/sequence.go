package sparksql

func sequenceFunctions() table {
	point := where(Type.isDatetime)
	return table{"sequence": either(
		takes(Integral, Integral, optional(Integral)).with(sequenceOfNumbers),
		takes(point, point, optional(anySpan)).with(sequenceOfTimes))}
}

const wrongStep = "The step of a sequence must lead from its start to its end"

func sequenceOfNumbers(c *call) expr {
	args := unify(c.args...)
	if len(args) == 2 {
		return sql(arrayOf(args[0].typ), "generate_series($1, $2, CASE WHEN $1 <= $2 THEN 1 ELSE -1 END)", args...)
	}
	return sql(arrayOf(args[0].typ), ifPresent(3, "CASE WHEN $1 = $2 THEN [$1] ELSE "+
		failIf("$3 = 0 OR ($1 < $2) <> ($3 > 0)", wrongStep, "generate_series($1, $2, $3)")+" END"), args...)
}

// sequenceOfTimes adds multiples of the step to the start. DuckDB would add it again and again, and so go from
// January 31 by way of February to March 29.
func sequenceOfTimes(c *call) expr {
	const day = "86400000000"
	ends := unify(c.args[:2]...)
	return share(func(x ...expr) expr {
		// A step has either months or microseconds.
		months, micros := intLiteral(0), sql(BigInt, "CASE WHEN $1 <= $2 THEN 1 ELSE -1 END * "+day, x[:2]...)
		if len(x) == 3 && x[2].typ.is(YearMonth) {
			months, micros = amountOf(x[2]), intLiteral(0)
		} else if len(x) == 3 {
			micros = amountOf(x[2])
		}
		const (
			shortestStep = "(CAST($3 AS BIGINT) * 28 * " + day + " + $4)"
			steps        = "range((epoch_us($2) - epoch_us($1)) // " + shortestStep + " + 2)"
			nth          = "$1 + to_months(CAST(_n * $3 AS INTEGER)) + to_days(CAST(_n * ($4 // " + day + ") AS INTEGER)) + " +
				"to_microseconds(_n * ($4 % " + day + "))"
			points = "list_filter(list_transform(" + steps + ", lambda _n: " + nth + "), " +
				"lambda _point: _point BETWEEN least($1, $2) AND greatest($1, $2))"
		)
		template := failIf(shortestStep+" = 0 OR $1 <> $2 AND ($1 < $2) <> ("+shortestStep+" > 0)", wrongStep, points)
		if x[0].typ.is(Date) {
			template = failIf("$4 % "+day+" <> 0", "The step of a sequence of dates must be whole days", template)
		}
		return sql(arrayOf(x[0].typ), ifPresent(4, template), x[0], x[1], months, micros)
	}, append(ends, c.args[2:]...)...)
}
