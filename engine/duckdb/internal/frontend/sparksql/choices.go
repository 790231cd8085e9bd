package sparksql

import "slices"

// choiceFunctions pick one of their arguments, or fail on purpose.
func choiceFunctions() table {
	withZero := func(name string) function {
		return takes(Any).with(func(c *call) expr { return c.invoke(name, c.args[0], intLiteral(0)) })
	}
	const raise = "error(coalesce($2, 'null'))"
	return table{
		"greatest least": takes(Orderable, Orderable, repeated(Orderable)).with(greatestOrLeast),
		"nullifzero":     withZero("nullif"),
		"zeroifnull":     withZero("coalesce"),
		"elt":            takes(Int, Any, repeated(Any)).with(nthArgument),
		"assert_true": takes(Boolean, optional(String, stringLiteral("The condition of assert_true is not true"))).
			gives(Void, "CASE WHEN $1 THEN NULL ELSE "+raise+" END"),
		"raise_error": takes(String).gives(Void, "error(coalesce($1, 'null'))"),
	}
}

// unifyAlike is unify for the functions that do not read a string as another type.
func unifyAlike(values ...expr) []expr {
	unified := unify(values...)
	for i, value := range values {
		if unified[i].err == nil && !staysString(value.typ, unified[i].typ) {
			failed := invalid("The types %s and %s do not go together. Cast one to the other", value.typ, unified[i].typ)
			return slices.Repeat([]expr{failed}, len(values))
		}
	}
	return unified
}

// staysString reports whether each string in a type is one in the wider type too.
func staysString(t, wider Type) bool {
	if !t.isNested() {
		return !t.is(String) || wider.is(String)
	}
	return slices.EqualFunc(t.fields, wider.fields, func(a, b field) bool { return staysString(a.typ, b.typ) })
}

func greatestOrLeast(c *call) expr {
	values := unifyAlike(c.args...)
	if values[0].typ.isNested() {
		return c.invoke(map[string]string{"greatest": "array_max", "least": "array_min"}[c.name], newArray(values))
	}
	return sql(values[0].typ, c.name+"($*)", values...)
}

func nthArgument(c *call) expr {
	result := Binary
	if slices.ContainsFunc(c.args[1:], func(e expr) bool { return !e.typ.is(Binary) }) {
		result = String
	}
	return takes(Int, repeated(result)).with(func(c *call) expr {
		count := intLiteral(len(c.args) - 1)
		return sql(result, failIf("$1 NOT BETWEEN 1 AND $2", "elt has no argument at that position", "[$3*][$1]"),
			slices.Insert(c.args, 1, count)...)
	}).translate(c)
}

// decodeCases is decode(value, search, result, ..., otherwise). NULL finds NULL.
func decodeCases(c *call) expr {
	return share(func(x ...expr) expr {
		cases := slices.Clone(x[1:])
		for i := 0; i+1 < len(cases); i += 2 {
			cases[i] = c.invoke("<=>", x[0], cases[i])
		}
		if len(cases)%2 == 0 {
			cases = append(cases, nullOf(String))
		}
		return c.invoke("when", cases...)
	}, c.args...)
}
