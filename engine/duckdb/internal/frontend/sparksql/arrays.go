package sparksql

import (
	"fmt"
	"strconv"
	"strings"
)

func arrayFunctions() table {
	size := takes(AnyArray).gives(Int, "len($1)")
	search := takes(comparableArray, typedValue)
	element := func(template string) function {
		return either(takes(AnyArray, position).with(elementBy(template)), takes(AnyMap, Any).with(valueOfKey))
	}
	return table{
		"size cardinality": either(size, takes(AnyMap).gives(Int, "cardinality($1)")),
		"array_size":       size,
		"get":              takes(AnyArray, Int).with(elementBy("CASE WHEN $2 >= 0 THEN $1[CAST($2 AS BIGINT) + 1] END")),
		"element_at":       element(elementOrError),
		"try_element_at":   element(elementOrNull),
		"slice":            takes(AnyArray, Int, Int).keeps(ifPresent(3, arraySlice)),

		"array_contains": withElement(unifyAlike,
			search.gives(Boolean, ifPresent(2, orUnknown("list_contains($1, $2)", hasNull("$1"))))),
		"array_position": withElement(unifyTightly, search.gives(BigInt, ifPresent(2, "coalesce(list_position($1, $2), 0)"))),
		"array_remove": withElement(unifyTightly,
			search.keeps(ifPresent(2, "list_filter($1, lambda _element: _element IS DISTINCT FROM $2)"))),
		"array_append":  withElement(unifyTightly, takes(AnyArray, Any).keeps("$1 || [$2]")),
		"array_prepend": withElement(unifyTightly, takes(AnyArray, Any).keeps("[$2] || $1")),
		"array_insert":  withElement(unifyTightly, takes(AnyArray, position, Any).keeps(ifPresent(2, arrayInsert))),
		"array_compact": takes(AnyArray).keeps("list_filter($1, lambda _element: _element IS NOT NULL)"),
		"array_repeat":  takes(Any, exactly(Int)).with(repeatElement),
		"flatten":       takes(AnyArray).with(flatten),
		"arrays_zip":    takes(AnyArray, repeated(AnyArray)).with(zipArrays),
	}
}

var (
	comparableArray = where(func(t Type) bool { return t.isArray() && isOrderable(t) })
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

// withElement casts a function's first argument, which is an array, and its last, so that the one can hold the other.
func withElement(unify func(...expr) []expr, f function) function {
	return f[0].signature.with(func(c *call) expr {
		last := len(c.args) - 1
		c.args[0] = unify(c.args[0], nullOf(arrayOf(c.args[last].typ)))[0]
		if c.args[0].err != nil {
			return c.args[0]
		}
		c.args[last] = cast(c.args[last], c.args[0].typ.element())
		return f[0].translate(c)
	})
}

func repeatElement(c *call) expr { return sql(arrayOf(c.args[0].typ), "repeat([$1], $2)", c.args...) }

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
	longest := "greatest(" + strings.Join(lengths, ", ") + ")"
	rows := "list_transform(generate_series(1, " + longest + "), lambda _at: " + row.sql + ")"
	return sql(arrayOf(row.typ), ifPresent(len(c.args), rows), c.args...)
}
