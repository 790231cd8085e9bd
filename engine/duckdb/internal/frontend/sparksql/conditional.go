package sparksql

import (
	"fmt"
	"strings"
)

func conditionalFunctions() table {
	return table{
		"if when":    takes(Any, Any, Any, repeated(Any)).with(caseWhen),
		"coalesce":   takes(Any, repeated(Any)).with(coalesce),
		"nvl ifnull": takes(Any, Any).with(coalesce),
		"nvl2": takes(Any, Any, Any).with(func(c *call) expr {
			return c.invoke("if", c.invoke("isnotnull", c.args[0]), c.args[1], c.args[2])
		}),
		"nullif": takes(Any, Any).with(func(c *call) expr {
			return share(func(x ...expr) expr {
				return sql(x[0].typ, "CASE WHEN $1 THEN NULL ELSE $2 END", compare(x[0], "=", x[1]), x[0])
			}, c.args...)
		}),
	}
}

func coalesce(c *call) expr {
	values := unify(c.args...)
	return sql(values[0].typ, "coalesce($*)", values...)
}

// caseWhen takes pairs of a condition and a value, and then the value for no match.
func caseWhen(c *call) expr {
	if len(c.args)%2 == 0 || c.name == "if" && len(c.args) != 3 {
		return invalid("%s has the wrong number of arguments", c.name)
	}
	var conditions, values []expr
	for i := 0; i+1 < len(c.args); i += 2 {
		conditions = append(conditions, asCondition(c.args[i]))
		values = append(values, c.args[i+1])
	}
	values = unify(append(values, c.args[len(c.args)-1])...)
	var template strings.Builder
	for i := range conditions {
		fmt.Fprintf(&template, "WHEN $%d THEN $%d ", i+1, len(conditions)+i+1)
	}
	return sql(values[0].typ, fmt.Sprintf("CASE %sELSE $%d END", &template, len(c.args)), append(conditions, values...)...)
}

// asCondition refuses what is no boolean. DuckDB would take a number or a string.
func asCondition(e expr) expr {
	if e.err == nil && !e.typ.is(Boolean, Void) {
		return invalid("The condition %s is of the type %s, and must be a boolean", e.name, e.typ)
	}
	return cast(e, Boolean)
}
