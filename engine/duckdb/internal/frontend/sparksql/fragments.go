package sparksql

import (
	"fmt"
	"strings"
)

// This file has the pieces of SQL that several tables of functions are built from.

// ifPresent makes a template give NULL if one of its first arguments is NULL.
func ifPresent(arguments int, template string) string {
	conditions := make([]string, arguments)
	for i := range conditions {
		conditions[i] = fmt.Sprintf("$%d IS NOT NULL", i+1)
	}
	return "CASE WHEN " + strings.Join(conditions, " AND ") + " THEN " + template + " END"
}

// failIf puts a check before a template. The message has no quotes.
func failIf(condition, message, template string) string {
	return "CASE WHEN " + condition + " THEN error('" + message + "') ELSE " + template + " END"
}

// glued joins the strings in a list that are not NULL. The separator is a constant.
func glued(list, separator string) string {
	return "coalesce(list_aggregate(" + list + ", 'string_agg', " + separator + "), '')"
}

// pipe feeds a value through templates, in each of which it is $1. It keeps its type.
func pipe(value expr, templates ...string) expr {
	for _, template := range templates {
		value = sql(value.typ, template, value)
	}
	return value
}

// mapElements applies convert to each element of an array.
func mapElements(array expr, convert func(element expr) expr) expr {
	if array.err != nil {
		return array
	}
	f := lambda(func(x ...expr) expr { return convert(x[0]) }, array.typ.element())
	return sql(arrayOf(f.typ), "list_transform($1, $2)", array, f)
}

// fold combines the elements of an array from left to right. The outcome has the type of start.
// DuckDB would look for one type for the elements and the total, so both travel in a struct.
func fold(array, start expr, combine func(total, element expr) expr) expr {
	if err := firstError([]expr{array, start}); err != nil {
		return expr{err: err}
	}
	pair := func(total, element expr) expr {
		return newStruct([]expr{total.named("total"), element.named("element")})
	}
	noElement := nullOf(array.typ.element())
	first := pair(start, noElement)
	step := lambda(func(x ...expr) expr {
		return pair(combine(fieldAt(x[0], 0), fieldAt(x[1], 1)), noElement)
	}, first.typ, first.typ)
	pairs := mapElements(array, func(element expr) expr { return pair(nullOf(start.typ), element) })
	return sql(start.typ, "struct_extract(list_reduce($1, $2, $3), 'total')", pairs, step, first)
}

// fieldsIn returns the values in a struct.
func fieldsIn(value expr) []expr {
	values := make([]expr, len(value.typ.fields))
	for i := range values {
		values[i] = fieldAt(value, i)
	}
	return values
}
