package sparksql

func statisticFunctions() table {
	one, two := takes(Double), takes(Double, Double)
	// The regressions take y and then x, and count only the rows that have both.
	const x, y = "CASE WHEN $1 IS NOT NULL THEN $2 END", "CASE WHEN $2 IS NOT NULL THEN $1 END"
	const varianceOfX, varianceOfY = "@var_pop(" + x + ")", "@var_pop(" + y + ")"
	const slope = "@covar_pop($1, $2) / nullif(" + varianceOfX + ", 0)"
	measured := where(func(t Type) bool { return t.is(YearMonth, DayTime) }, Numeric)
	estimated := where(Type.isDatetime, measured)
	return table{
		"variance var_samp":      one.gives(Double, "@var_samp($1)"),
		"var_pop":                one.gives(Double, "@var_pop($1)"),
		"std stddev stddev_samp": one.gives(Double, "@stddev_samp($1)"),
		"stddev_pop":             one.gives(Double, "@stddev_pop($1)"),
		"skewness":               one.with(standardMoment("3", "")),
		"kurtosis":               one.with(standardMoment("4", " - 3")),
		"covar_pop":              two.gives(Double, "@covar_pop($1, $2)"),
		"covar_samp":             two.gives(Double, "@covar_samp($1, $2)"),
		"corr": two.gives(Double, "CASE WHEN @count($1 + $2) < 2 THEN NULL WHEN "+varianceOfX+" = 0 OR "+varianceOfY+
			" = 0 THEN error('Division by zero: an argument of corr does not vary') ELSE @corr($1, $2) END"),

		"regr_count":     two.gives(BigInt, "@count($1 + $2)"),
		"regr_avgx":      takes(Numeric, Numeric).with(averageOfPaired(1)),
		"regr_avgy":      takes(Numeric, Numeric).with(averageOfPaired(0)),
		"regr_sxx":       two.gives(Double, varianceOfX+" * @count($1 + $2)"),
		"regr_syy":       two.gives(Double, varianceOfY+" * @count($1 + $2)"),
		"regr_sxy":       two.gives(Double, "@covar_pop($1, $2) * @count($1 + $2)"),
		"regr_slope":     two.gives(Double, slope),
		"regr_intercept": two.gives(Double, "@avg("+y+") - "+slope+" * @avg("+x+")"),
		"regr_r2": two.gives(Double, "CASE WHEN "+varianceOfX+" = 0 THEN NULL WHEN "+varianceOfY+" = 0 THEN 1 "+
			"ELSE pow(@corr($1, $2), 2) END"),

		"median": takes(measured).with(func(c *call) expr {
			return percentile(c, interpolated, sortTerm{value: c.args[0]}, literalOf(Double, "0.5"))
		}),
		"percentile": takes(measured, fractions).with(func(c *call) expr {
			return percentile(c, interpolated, sortTerm{value: c.args[0]}, c.args[1])
		}),
		"percentile_cont": takes(fractions).with(percentileWithinGroup(interpolated, measured)),
		"percentile_disc": takes(fractions).with(percentileWithinGroup(ranked, measured)),
		// Spark estimates this. The exact value is within any error that it promises.
		"percentile_approx approx_percentile": takes(estimated, fractions, optional(constant(Integral), intLiteral(1))).
			with(approximatePercentile),
	}
}

// standardMoment is skewness or kurtosis. DuckDB's own subtract large sums, which loses all digits of values that lie
// far from zero. So the values are collected, and their mean is taken off first.
func standardMoment(power, ending string) func(c *call) expr {
	return func(c *call) expr {
		if c.args[0].has(volatile) {
			return refuse("%s of a random value (compute that in a subquery)", c.name)
		}
		values := c.sql(arrayOf(Double), "@list($1)", c.args[0])
		return sql(Double, "list_avg(list_transform($1, lambda _x: pow((_x - $2) / $3, "+power+")))"+ending,
			values, c.sql(Double, "@avg($1)", c.args[0]), c.sql(Double, "nullif(@stddev_pop($1), 0)", c.args[0]))
	}
}

// averageOfPaired averages one of two arguments, in the rows that have the other too.
func averageOfPaired(i int) func(c *call) expr {
	return func(c *call) expr {
		c.args = []expr{sql(c.args[i].typ, "CASE WHEN $2 IS NOT NULL THEN $1 END", c.args[i], c.args[1-i])}
		return average(c)
	}
}
