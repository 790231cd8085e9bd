package sparksql

// These call DuckDB's own aggregates, where they can those that a live aggregate knows how to keep.

func aggregateFunctions() table {
	truth := exactly(Boolean)
	ignoresNulls := optional(constant(truth), booleanLiteral(false))
	separator := optional(constantText, stringLiteral(""))
	notBytes := where(func(t Type) bool { return !t.is(Binary) && (t.isAtomic() || t.is(Void)) })
	return table{
		"count_if":         takes(Boolean).gives(BigInt, "@count(CASE WHEN $1 THEN 1 END)"),
		"bool_and every":   takes(Boolean).gives(Boolean, "@bool_and($1)"),
		"bool_or any some": takes(Boolean).gives(Boolean, "@bool_or($1)"),
		"bit_and":          takes(Integral).keeps("@bit_and($1)"),
		"bit_or":           takes(Integral).keeps("@bit_or($1)"),
		"bit_xor":          takes(Integral).keeps("@bit_xor($1)"),
		"try_sum":          either(takes(Numeric).with(trySum), takes(summableInterval).with(trySum)),
		"try_avg":          either(takes(Numeric).with(average), takes(summableInterval).with(tryAverageInterval)),

		"first first_value any_value": takes(Any, ignoresNulls).with(endOfGroup("first")),
		"last last_value":             takes(Any, ignoresNulls).with(endOfGroup("last")),
		"max_by":                      takes(Any, Orderable).with(valueAtExtreme("arg_max")),
		"min_by":                      takes(Any, Orderable).with(valueAtExtreme("arg_min")),
		"mode":                        takes(optional(Orderable), optional(constant(truth))).with(mostFrequent),

		"collect_list array_agg": takes(Any).with(collecting("coalesce(@list($1 WHERE $1 IS NOT NULL), [])")),
		"collect_set":            takes(Orderable).with(collectSet),
		"listagg string_agg":     takes(notBytes, separator).with(listAgg),

		// Spark estimates this. The exact count is within any error that it promises.
		"approx_count_distinct": takes(Orderable, optional(constant(Numeric))).with(func(c *call) expr {
			c.distinct = true
			return c.sql(BigInt, "@count($1)", c.args[0])
		}),
	}
}

var summableInterval = where(func(t Type) bool { return t.is(YearMonth, DayTime) })

// widestInterval returns the type with all the units of an interval's kind.
func widestInterval(t Type) Type {
	if t.is(YearMonth) {
		return YearMonth
	}
	return DayTime
}

// amountType returns the type that holds the months or the microseconds of an interval.
func amountType(t Type) Type {
	if t.is(YearMonth) {
		return Int
	}
	return BigInt
}

func sumInterval(c *call) expr {
	return intervalFrom(c.args[0].typ, c.sql(hugeInt, "@sum($1)", amountOf(c.args[0])))
}

func averageInterval(c *call) expr    { return conversion{}.averageInterval(c) }
func tryAverageInterval(c *call) expr { return conversion{isTry: true}.averageInterval(c) }

func (c conversion) averageInterval(made *call) expr {
	value := made.args[0]
	if value.has(volatile) {
		return refuse("%s of a random interval (compute that in a subquery)", made.name)
	}
	total := c.finish(amountType(value.typ), "$1", made.sql(hugeInt, "@sum($1)", amountOf(value)))
	return intervalFrom(widestInterval(value.typ), roundedQuotient(total, made.sql(BigInt, "@count($1)", value)))
}

// trySum gives NULL for a sum that does not fit its type.
func trySum(c *call) expr {
	value, try := c.args[0], conversion{isTry: true}
	switch {
	case value.typ.isInterval():
		return intervalFrom(value.typ, try.finish(amountType(value.typ), "$1", c.sql(hugeInt, "@sum($1)", amountOf(value))))
	case value.typ.isIntegral():
		return try.finish(BigInt, "$1", c.sql(hugeInt, "@sum($1)", value))
	case value.typ.isDecimal():
		return try.finish(sumType(value.typ), "$1", c.sql(decimalOf(maxDigits, value.typ.scale), "@sum($1)", value))
	}
	return sum(c)
}

// endOfGroup is first or last.
func endOfGroup(name string) func(c *call) expr {
	return func(c *call) expr {
		value := c.args[0]
		skipsNulls := c.args[1].isTrue()
		skipsNulls = c.ignoresNulls() || skipsNulls
		switch {
		case skipsNulls && c.isWindow():
			return c.sql(value.typ, "@"+name+"_value($1 IGNORE NULLS)", value)
		case skipsNulls:
			return c.sql(value.typ, "@"+name+"($1 WHERE $1 IS NOT NULL)", value)
		}
		return c.sql(value.typ, "@"+name+"($1)", value)
	}
}

// valueAtExtreme is max_by or min_by. The value goes into a list, since DuckDB would pass over a NULL.
func valueAtExtreme(name string) func(c *call) expr {
	return func(c *call) expr {
		return c.sql(c.args[0].typ, "(@"+name+"([$1], $2))[1]", c.args[0], sortKey(c.args[1]))
	}
}

// mostFrequent is mode. Of values that are equally frequent, DuckDB takes the one that it meets first.
func mostFrequent(c *call) expr {
	order := c.withinGroup()
	switch {
	case len(c.args) == 0 && len(order) == 1:
	case len(c.args) == 0 || order != nil:
		return invalid("mode takes a value, or WITHIN GROUP with one key")
	case len(c.args) == 2 && c.args[1].literal == "true":
		order = []sortTerm{{value: c.args[0]}}
	default:
		return c.sql(c.args[0].typ, "@mode($1)", c.args[0])
	}
	return c.sql(order[0].value.typ, "@mode($1 $2)", order[0].value, orderBy(order))
}

func collecting(template string) func(c *call) expr {
	return func(c *call) expr { return c.sql(arrayOf(c.args[0].typ), template, c.args[0]) }
}

// collectSet sorts the values, whose order Spark leaves open.
func collectSet(c *call) expr {
	c.distinct = true
	return collecting("list_sort(coalesce(@list($1 WHERE $1 IS NOT NULL), []))")(c)
}

func listAgg(c *call) expr {
	value, separator := cast(c.args[0], String), stringLiteral(c.args[1].literal)
	if order := c.withinGroup(); order != nil {
		return c.sql(String, "@string_agg($1, $2 $3)", value, separator, orderBy(order))
	}
	return c.sql(String, "@string_agg($1, $2)", value, separator)
}
