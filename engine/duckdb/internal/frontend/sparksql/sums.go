package sparksql

// basicAggregates are those that the others are modelled on.
func basicAggregates() table {
	return table{
		"count":    takes(repeated(where(func(Type) bool { return true }))).with(count),
		"sum":      either(takes(Numeric).with(sum), takes(summableInterval).with(sumInterval)),
		"avg mean": either(takes(Numeric).with(average), takes(summableInterval).with(averageInterval)),
		"min max":  takes(Orderable).with(extreme),
	}
}

// count counts the rows in which no argument is NULL.
func count(c *call) expr {
	switch {
	case len(c.args) == 0:
		return invalid("count takes * or a value")
	case len(c.args) == 1 && c.args[0].has(isLiteral) && !c.distinct:
		return c.sql(BigInt, "@count(*)")
	case len(c.args) == 1:
		return c.sql(BigInt, "@count($1)", c.args...)
	}
	present := infix("AND", mapped(c.args, func(e expr) expr { return c.invoke("isnotnull", e) }))
	return c.sql(BigInt, "@count(CASE WHEN $1 THEN row($2*) END)", append([]expr{present}, c.args...)...)
}

// sumType returns the type of a sum of numbers.
func sumType(t Type) Type {
	const extraDigits = 10
	switch {
	case t.isIntegral():
		return BigInt
	case t.isDecimal():
		return decimalOf(min(t.precision+extraDigits, maxDigits), t.scale)
	}
	return Double
}

func sum(c *call) expr {
	value := c.args[0]
	if value.typ.is(Float) {
		value = cast(value, Double)
	}
	return c.sql(sumType(value.typ), "@sum($1)", value)
}

func average(c *call) expr {
	const extraDigits = 4
	value := c.args[0]
	if !value.typ.isDecimal() {
		return c.sql(Double, "@avg($1)", cast(value, Double))
	}
	if value.has(volatile) {
		return refuse("avg of a random decimal (compute that in a subquery)")
	}
	t := value.typ
	result := decimalOf(min(t.precision+extraDigits, maxDigits), min(t.scale+extraDigits, maxDigits))
	rows := c.sql(asDecimal(BigInt), "nullif(@count($1), 0)", value)
	return divideDecimals(sum(c), rows, result)
}

func extreme(c *call) expr {
	value := c.args[0]
	if value.typ.isNested() {
		return c.sql(value.typ, "@arg_"+c.name+"($1, $2)", value, sortKey(value))
	}
	return c.sql(value.typ, "@"+c.name+"($1)", value)
}
