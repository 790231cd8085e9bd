package sparksql

import "slices"

func operatorFunctions() table {
	binary := takes(Any, Any).with(arithmetic)
	anything := where(func(Type) bool { return true })
	return table{
		"+ -":               either(binary, takes(Any).with(sign)),
		"positive negative": takes(Any).with(sign),
		"* / % div":         binary,
		"mod":               takes(Any, Any).with(func(c *call) expr { return c.invoke("%", c.args...) }),

		"&":                      bitwise("$1 & $2"),
		"|":                      bitwise("$1 | $2"),
		"^":                      bitwise("xor($1, $2)"),
		"~":                      takes(Integral).keeps("~ $1"),
		"<< shiftleft":           shift("<<"),
		">> shiftright":          shift(">>"),
		">>> shiftrightunsigned": shift(">>>"),
		"|| concat":              takes(repeated(Any)).with(concat),

		"= ==":           comparison("="),
		"!= <>":          comparison("<>"),
		"<":              comparison("<"),
		"<=":             comparison("<="),
		">":              comparison(">"),
		">=":             comparison(">="),
		"<=> equal_null": comparison("IS NOT DISTINCT FROM"),
		"between":        takes(Any, Any, Any).with(between),
		"in":             takes(Any, Any, repeated(Any)).with(in),
		"isnull":         takes(anything).with(condition("($1 IS NULL)")),
		"isnotnull":      takes(anything).with(condition("($1 IS NOT NULL)")),

		"not !": takes(Boolean).with(condition("(NOT $1)")),
		"and":   takes(Boolean, Boolean, repeated(Boolean)).with(chain("AND")),
		"or":    takes(Boolean, Boolean, repeated(Boolean)).with(chain("OR")),
	}
}

// condition is a template that needs no cast.
func condition(template string) func(c *call) expr {
	return func(c *call) expr { return plain(Boolean, template, c.args...) }
}

// chain puts an operator between all arguments. The result has their type.
func chain(operator string) func(c *call) expr {
	return func(c *call) expr { return infix(operator, c.args) }
}

func infix(operator string, operands []expr) expr {
	result := fill(operands[0].typ, "", operands)
	result.sql = "(" + joined(operands, " "+operator+" ", sqlOf) + ")"
	return result
}

// concat joins arrays, bytes, or else anything as strings. It is NULL if any part is.
func concat(c *call) expr {
	isNot := func(test func(Type) bool) bool {
		return slices.ContainsFunc(c.args, func(e expr) bool { return !test(e.typ) })
	}
	switch {
	case len(c.args) == 0:
		return stringLiteral("")
	case !isNot(Type.isArray):
		parts := unify(c.args...)
		return sql(parts[0].typ, "$1", infix("||", parts))
	case !isNot(Binary.equals):
		return infix("||", c.args)
	}
	return takes(repeated(String)).with(func(c *call) expr {
		text := ""
		for _, part := range c.args {
			if !part.has(isLiteral) {
				return sql(String, "$1", infix("||", c.args))
			}
			text += part.literal
		}
		return stringLiteral(text)
	}).translate(c)
}
