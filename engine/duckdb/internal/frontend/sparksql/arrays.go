package sparksql

import (
	"fmt"
	"strconv"
	"strings"
)

func arrayFunctions() table {
	comparable := where(func(t Type) bool { return t.isArray() && isOrderable(t) })
	size := takes(AnyArray).gives(Int, "len($1)")
	// search completes a function of an array and a value to find in it, and sets one of two arrays.
	search := func(result Type, template string) function {
		return withElement(takes(comparable, typedValue).gives(result, template))
	}
	sets := func(f function) function {
		return takes(comparable, comparable).with(func(c *call) expr {
			c.args = unifyAlike(c.args...)
			return translateChecked(f, c)
		})
	}
	two := takes(AnyArray, AnyArray)
	return table{
		"size cardinality": either(size, takes(AnyMap).gives(Int, "cardinality($1)")),
		"array_size":       size,
		"get":              takes(AnyArray, Int).with(elementBy("CASE WHEN $2 >= 0 THEN $1[CAST($2 AS BIGINT) + 1] END")),
		"element_at":       either(takes(AnyArray, position).with(elementBy(elementOrError)), takes(AnyMap, Any).with(valueOfKey)),
		"try_element_at":   either(takes(AnyArray, position).with(elementBy(elementOrNull)), takes(AnyMap, Any).with(valueOfKey)),
		"slice":            takes(AnyArray, Int, Int).keeps(ifPresent(3, arraySlice)),

		"array_contains": search(Boolean, ifPresent(2, orUnknown("list_contains($1, $2)", hasNull("$1")))),
		"array_position": search(BigInt, ifPresent(2, "coalesce(list_position($1, $2), 0)")),
		"array_remove": withElement(takes(comparable, typedValue).keeps(
			ifPresent(2, "list_filter($1, lambda _element: _element IS DISTINCT FROM $2)"))),
		"array_append":  addElement("$1 || [$2]"),
		"array_prepend": addElement("[$2] || $1"),
		"array_insert":  withElement(takes(AnyArray, position, Any).keeps(ifPresent(2, arrayInsert))),
		"array_compact": takes(AnyArray).keeps("list_filter($1, lambda _element: _element IS NOT NULL)"),
		"array_repeat":  takes(Any, Int).with(func(c *call) expr { return sql(arrayOf(c.args[0].typ), "repeat([$1], $2)", c.args...) }),
		"flatten":       takes(AnyArray).with(flatten),
		"arrays_zip":    takes(AnyArray, repeated(AnyArray)).with(zipArrays),

		"array_distinct":  takes(comparable).keeps(firstOfEach("$1", "true")),
		"array_union":     sets(two.keeps(firstOfEach("($1 || $2)", "true"))),
		"array_intersect": sets(two.keeps(ifPresent(2, firstOfEach("$1", "list_position($2, _element) IS NOT NULL")))),
		"array_except":    sets(two.keeps(ifPresent(2, firstOfEach("$1", "list_position($2, _element) IS NULL")))),
		"arrays_overlap": sets(two.gives(Boolean, ifPresent(2,
			orUnknown("list_has_any($1, $2)", "len($1) > 0 AND len($2) > 0 AND "+hasNull("($1 || $2)"))))),

		"array_min":  takes(comparable).with(firstSorted("ASC")),
		"array_max":  takes(comparable).with(firstSorted("DESC")),
		"sort_array": takes(comparable, optional(constant(exactly(Boolean)), booleanLiteral(true))).with(sortArray),
		"array_sort": either(takes(comparable).with(func(c *call) expr { return sorted(c.args[0], "ASC", "LAST") }),
			takes(AnyArray, Lambda).with(sortByComparator)),
		"shuffle": takes(AnyArray).with(func(c *call) expr {
			const template = "list_select($1, list_grade_up(list_transform($1, lambda _element: random())))"
			return sql(c.args[0].typ, template, c.args[0]).with(volatile)
		}),
	}
}

var (
	// typedValue takes anything but a bare NULL.
	typedValue = where(func(t Type) bool { return !t.is(Void) && !t.contains(otherKind) })
	position   = where(func(t Type) bool { return t.is(TinyInt, SmallInt, Int) })

	elementOrNull  = ifPresent(2, failIf("$2 = 0", "An array has no element 0: this function counts from 1", "$1[$2]"))
	elementOrError = failIf("abs(CAST($2 AS BIGINT)) > len($1)",
		"The index is outside the array. Use try_element_at for NULL", elementOrNull)
	arraySlice = failIf("$2 = 0 OR $3 < 0 OR $3 > 2147483647 - len($1) AND $2 <> 1", // Spark's sum would overflow.
		"slice takes a start other than 0, and a length that is neither negative nor near 2147483647",
		"CASE WHEN $2 < - len($1) THEN [] ELSE $1[$2:][:$3] END")
	// arrayInsert fills the gap with NULL if the position is outside the array. -1 is after the last element.
	arrayInsert = failIf("$2 = 0", "An array has no position 0: array_insert counts from 1",
		"CASE WHEN $2 > 0 THEN list_resize($1, $2 - 1) || [$3] || $1[$2:] "+
			"WHEN len($1) + $2 >= 0 THEN $1[:len($1) + $2 + 1] || [$3] || $1[len($1) + $2 + 2:] "+
			"ELSE list_resize([$3], - $2 - len($1)) || $1 END")
)

func hasNull(list string) string { return "list_position(" + list + ", NULL) IS NOT NULL" }

// orUnknown is true if something is found, and else NULL if a NULL could have been it.
func orUnknown(isFound, isUnknown string) string {
	return "CASE WHEN " + isFound + " THEN true WHEN " + isUnknown + " THEN NULL ELSE false END"
}

// firstOfEach keeps the first of equal elements, if it meets a condition on _element.
func firstOfEach(list, condition string) string {
	return fmt.Sprintf("list_filter(%[1]s, lambda _element, _at: list_position(%[1]s, _element) = _at AND %s)",
		list, condition)
}

// withElement casts a function's first argument, which is an array, and its last, so that the one can hold the other.
func withElement(f function) function {
	return f[0].signature.with(func(c *call) expr {
		last := len(c.args) - 1
		c.args[0] = unifyAlike(c.args[0], nullOf(arrayOf(c.args[last].typ)))[0]
		if c.args[0].err == nil {
			c.args[last] = cast(c.args[last], c.args[0].typ.element())
		}
		return translateChecked(f, c)
	})
}

// addElement refuses a decimal beside another number, for which Spark finds a common type only at times.
func addElement(template string) function {
	return takes(AnyArray, Any).with(func(c *call) expr {
		a, b := c.args[0].typ.element(), c.args[1].typ
		if (a.contains(decimalKind) || b.contains(decimalKind)) && !a.equals(b) && !a.is(Void) && !b.is(Void) {
			return refuse("%s of %s to an array of %s (cast it)", c.name, b, a)
		}
		return withElement(takes(AnyArray, Any).keeps(template)).translate(c)
	})
}

// translateChecked applies a function's only form to arguments that fit it, unless a cast of one has failed.
func translateChecked(f function, c *call) expr {
	if err := firstError(c.args); err != nil {
		return expr{err: err}
	}
	return f[0].translate(c)
}

func elementBy(template string) func(c *call) expr {
	return func(c *call) expr { return sql(c.args[0].typ.element(), template, c.args...) }
}

func flatten(c *call) expr {
	if !c.args[0].typ.element().isArray() {
		return invalid("flatten takes an array of arrays, and not %s", c.args[0].typ)
	}
	return elementBy("CASE WHEN NOT " + hasNull("$1") + " THEN flatten($1) END")(c)
}

// zipArrays names each field after its column, or else by its position.
func zipArrays(c *call) expr {
	var elements []expr
	var lengths []string
	for i, array := range c.args {
		if !array.isNamed {
			array.name = strconv.Itoa(i)
		}
		elements = append(elements, expr{sql: fmt.Sprintf("$%d[_at]", i+1), typ: array.typ.element(), name: array.name})
		lengths = append(lengths, fmt.Sprintf("len($%d)", i+1))
	}
	row := newStruct(elements)
	if row.err != nil {
		return row
	}
	rows := "list_transform(generate_series(1, greatest(" + strings.Join(lengths, ", ") + ")), lambda _at: " + row.sql + ")"
	return sql(arrayOf(row.typ), ifPresent(len(c.args), rows), c.args...)
}

// sorted takes ASC or DESC, and FIRST or LAST for NULL.
func sorted(array expr, direction, nulls string) expr {
	order := ", '" + direction + "', 'NULLS " + nulls + "')"
	if !array.typ.element().isNested() {
		return sql(array.typ, "list_sort($1"+order, array)
	}
	return share(func(x ...expr) expr {
		key := lambda(func(element ...expr) expr { return sortKey(element[0]) }, array.typ.element())
		return sql(array.typ, "list_select($1, list_grade_up(list_transform($1, $2)"+order+")", x[0], key)
	}, array)
}

func sortArray(c *call) expr {
	if isAscending, _ := c.args[1].boolean(); isAscending {
		return sorted(c.args[0], "ASC", "FIRST")
	}
	return sorted(c.args[0], "DESC", "LAST")
}

func firstSorted(direction string) func(c *call) expr {
	return func(c *call) expr { return sql(c.args[0].typ.element(), "$1[1]", sorted(c.args[0], direction, "LAST")) }
}
