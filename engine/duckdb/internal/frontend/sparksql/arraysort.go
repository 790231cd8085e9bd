package sparksql

func arraySortFunctions() table {
	isAscending := optional(constant(exactly(Boolean)), booleanLiteral(true))
	return table{
		"array_min":  takes(comparableArray).with(firstSorted("ASC")),
		"array_max":  takes(comparableArray).with(firstSorted("DESC")),
		"sort_array": takes(comparableArray, isAscending).with(sortArray),
		"array_sort": either(takes(comparableArray).with(func(c *call) expr { return sorted(c.args[0], "ASC", "LAST") }),
			takes(AnyArray, Lambda).with(sortByComparator)),
		"shuffle": takes(AnyArray).with(shuffle),
	}
}

func shuffle(c *call) expr {
	const template = "list_select($1, list_grade_up(list_transform($1, lambda _element: random())))"
	return sql(c.args[0].typ, template, c.args[0]).with(volatile)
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
	if c.args[1].isTrue() {
		return sorted(c.args[0], "ASC", "FIRST")
	}
	return sorted(c.args[0], "DESC", "LAST")
}

func firstSorted(direction string) func(c *call) expr {
	return func(c *call) expr { return sql(c.args[0].typ.element(), "$1[1]", sorted(c.args[0], direction, "LAST")) }
}

// sortByComparator ranks each element by how many come before it. It fails if the comparator is no order, since the
// outcome would then depend on the steps of Java's sort.
func sortByComparator(c *call) expr {
	return share(func(array ...expr) expr {
		// isAfter[i][j] says that the element j comes before the element i.
		isAfter := mapElements(array[0], func(right expr) expr {
			return mapElements(array[0], func(left expr) expr {
				order := c.args[1].apply(left, right)
				if order.err == nil && !order.typ.is(Int) {
					return invalid("The lambda of array_sort gives %s, and must give int", order.typ)
				}
				return sql(Boolean, "$1 < 0", order)
			})
		})
		const (
			ranks    = "list_transform($2, lambda _row: list_sum(CAST(_row AS INTEGER[])))"
			misfits  = "list_filter(_row, lambda _is, _j: _i <> _j AND _is IS DISTINCT FROM (_ranks[_j] < _ranks[_i]))"
			isBroken = "len(flatten(list_transform($2, lambda _row, _i: " + misfits + "))) > 0"
		)
		checked := failIf(isBroken, "The lambda of array_sort must put all elements in one order, and give 0 for equal ones",
			"list_select($1, list_grade_up(_ranks))")
		return sql(array[0].typ, "invoke(lambda _ranks: "+checked+", "+ranks+")", array[0], isAfter)
	}, c.args[0])
}
