package sparksql

import "fmt"

// arraySetFunctions keep the order of the elements, and take NULL for one like any other. DuckDB's do neither.
func arraySetFunctions() table {
	one, two := takes(comparableArray), takes(comparableArray, comparableArray)
	const placeInSecond = "list_position($2, _element)"
	return table{
		"array_distinct":  ofSets(one.keeps(firstOfEach("$1", "true"))),
		"array_union":     ofSets(two.keeps(firstOfEach("($1 || $2)", "true"))),
		"array_intersect": ofSets(two.keeps(ifPresent(2, firstOfEach("$1", placeInSecond+" IS NOT NULL")))),
		"array_except":    ofSets(two.keeps(ifPresent(2, firstOfEach("$1", placeInSecond+" IS NULL")))),
		"arrays_overlap": ofSets(two.gives(Boolean, ifPresent(2,
			orUnknown("list_has_any($1, $2)", "len($1) > 0 AND len($2) > 0 AND "+hasNull("($1 || $2)"))))),
	}
}

// ofSets casts a function's arrays to one type. It fails for -0.0, which Spark tells from 0.0 here and nowhere else.
func ofSets(f function) function {
	return f[0].signature.with(func(c *call) expr {
		c.args = mapped(unifyTightly(c.args...), func(array expr) expr {
			if array.err != nil || !array.typ.element().isFloating() {
				return array
			}
			return mapElements(array, func(element expr) expr {
				return pipe(element, failIf("$1 = 0 AND signbit($1)", c.name+" does not support -0.0", "$1"))
			})
		})
		return f[0].translate(c)
	})
}

// firstOfEach keeps the first of equal elements, if it meets a condition on _element.
func firstOfEach(list, condition string) string {
	return fmt.Sprintf("list_filter(%[1]s, lambda _element, _at: list_position(%[1]s, _element) = _at AND %s)",
		list, condition)
}
