package sparksql

import "strings"

func windowFunctions() table {
	// Spark takes the keys of the order as arguments of rank, and ignores them.
	keys := takes(repeated(Any))
	offset := optional(constant(Int), intLiteral(1))
	return table{
		"row_number":   takes().with(ranking(Int)),
		"rank":         keys.with(ranking(Int)),
		"dense_rank":   keys.with(ranking(Int)),
		"percent_rank": keys.with(ranking(Double)),
		"cume_dist":    takes().with(ranking(Double)),
		"ntile":        takes(optional(constant(exactly(Int)), intLiteral(1))).with(ntile),
		"lag lead":     takes(Any, offset, optional(Any, nullOf(Void))).with(neighbour),
		"nth_value":    takes(Any, constant(Int)).with(nthValue),
	}
}

// inOrder is c.sql for a function that needs a window with an order.
func (c *call) inOrder(t Type, template string, args ...expr) expr {
	if !strings.Contains(c.over.sql, "ORDER BY ") {
		return invalid("%s needs OVER with an ORDER BY", c.name)
	}
	return c.sql(t, template, args...)
}

func ranking(result Type) func(c *call) expr {
	return func(c *call) expr { return c.inOrder(result, "@"+c.name+"()") }
}

func ntile(c *call) expr {
	if count, _ := c.args[0].integer(); count < 1 {
		return invalid("ntile takes a positive number")
	}
	return c.inOrder(Int, "@ntile($1)", c.args[0])
}

// nullTreatment returns what ends the arguments of a window function that can pass over NULLs.
func (c *call) nullTreatment() string {
	if c.ignoresNulls() {
		return " IGNORE NULLS"
	}
	return ""
}

// neighbour is lag or lead.
func neighbour(c *call) expr {
	value := c.args[0]
	otherwise, ok := value.typ.accept(c.args[2])
	if !ok {
		return invalid("The default of %s must be of the type %s", c.name, value.typ)
	}
	return c.inOrder(value.typ, "@"+c.name+"($1, $2, $3"+c.nullTreatment()+")", value, c.args[1], otherwise)
}

func nthValue(c *call) expr {
	if position, _ := c.args[1].integer(); position < 1 {
		return invalid("nth_value takes a positive position")
	}
	return c.inOrder(c.args[0].typ, "@nth_value($1, $2"+c.nullTreatment()+")", c.args...)
}
