package sparksql

import (
	"fmt"
	"slices"
)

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
	return unifyIf(func(t, _ Type) bool { return !t.is(String) }, values)
}

// unifyTightly is unify for the functions that do not widen decimals and floats either.
func unifyTightly(values ...expr) []expr {
	mayWiden := func(t, wider Type) bool { return !t.is(String, Float) && !t.isDecimal() && !wider.isDecimal() }
	return unifyIf(mayWiden, values)
}

// unifyIf fails unless each plain type that changes may do so.
func unifyIf(mayWiden func(t, wider Type) bool, values []expr) []expr {
	var isAllowed func(t, wider field) bool
	isAllowed = func(t, wider field) bool {
		if t.typ.isNested() {
			return slices.EqualFunc(t.typ.fields, wider.typ.fields, isAllowed)
		}
		return t.typ.is(Void) || t.typ.equals(wider.typ) || mayWiden(t.typ, wider.typ)
	}
	unified := unify(values...)
	for i, value := range values {
		if unified[i].err == nil && !isAllowed(field{typ: value.typ}, field{typ: unified[i].typ}) {
			failed := invalid("The types %s do not go together. Cast one to the other",
				joined(values, " and ", func(e expr) string { return e.typ.String() }))
			return slices.Repeat([]expr{failed}, len(values))
		}
	}
	return unified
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
	cases := ""
	for i := 1; i < len(c.args); i++ {
		cases += fmt.Sprintf("WHEN $1 = %d THEN $%d ", i, i+1)
	}
	return takes(Int, repeated(result)).gives(result,
		"CASE "+cases+"WHEN $1 IS NOT NULL THEN error('elt has no argument at that position') END").translate(c)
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
