package sparksql

// higherOrderFunctions take a lambda.
func higherOrderFunctions() table {
	// quantifier gives the outcome if one element does, and else NULL if one gives that.
	quantifier := func(outcome, otherwise string) function {
		return takes(AnyArray, Lambda).with(func(c *call) expr {
			tests := mapElements(c.args[0], func(element expr) expr { return asCondition(c.args[1].apply(element)) })
			return sql(Boolean, "CASE WHEN list_contains($1, "+outcome+") THEN "+outcome+" "+
				"WHEN len($1) = list_count($1) THEN "+otherwise+" END", tests)
		})
	}
	return table{
		"transform":        takes(AnyArray, Lambda).with(transformArray),
		"filter":           takes(AnyArray, Lambda).with(filterArray),
		"exists":           quantifier("true", "false"),
		"forall":           quantifier("false", "true"),
		"aggregate reduce": takes(AnyArray, Any, Lambda, optional(Lambda)).with(reduceArray),
		"zip_with":         takes(AnyArray, AnyArray, Lambda).with(zipWith),
		"map_filter":       takes(AnyMap, Lambda).with(filterMap),
		"transform_keys":   takes(AnyMap, Lambda).with(transformEntries(0)),
		"transform_values": takes(AnyMap, Lambda).with(transformEntries(1)),
		"map_zip_with":     takes(AnyMap, AnyMap, Lambda).with(zipMapsWith),
	}
}

// perElement makes DuckDB's lambda of the user's, which takes an element and may take its index from 0.
func perElement(c *call, finish func(expr) expr) expr {
	f := c.args[1]
	return lambda(func(x ...expr) expr {
		if f.parameters == 1 {
			return finish(f.apply(x[0]))
		}
		return finish(f.apply(x[0], sql(Int, "$1 - 1", x[1])))
	}, c.args[0].typ.element(), BigInt)
}

func transformArray(c *call) expr {
	f := perElement(c, func(e expr) expr { return e })
	return sql(arrayOf(f.typ), "list_transform($1, $2)", c.args[0], f)
}

func filterArray(c *call) expr {
	return sql(c.args[0].typ, "list_filter($1, $2)", c.args[0], perElement(c, asCondition))
}

func reduceArray(c *call) expr {
	return share(func(x ...expr) expr {
		total := fold(x[0], x[1], func(total, element expr) expr {
			next := c.args[2].apply(total, element)
			if next.err == nil && !next.typ.equals(total.typ) {
				return invalid("The lambda of %s gives %s, and must give %s, the type of the start", c.name, next.typ, total.typ)
			}
			return next
		})
		if len(c.args) == 4 {
			total = share(func(total ...expr) expr { return c.args[3].apply(total[0]) }, total)
		}
		return sql(total.typ, ifPresent(1, "$2"), x[0], total)
	}, c.args[:2]...)
}

func zipWith(c *call) expr {
	pairs := c.invoke("arrays_zip", c.args[0].named("left"), c.args[1].named("right"))
	return mapElements(pairs, func(pair expr) expr { return c.args[2].apply(fieldsIn(pair)...) })
}

func filterMap(c *call) expr {
	entries := entriesOf(c.args[0])
	test := lambda(func(x ...expr) expr { return asCondition(c.args[1].apply(fieldsIn(x[0])...)) }, entries.typ.element())
	return mapFromEntries(sql(entries.typ, "list_filter($1, $2)", entries, test))
}

// transformEntries replaces the first or the second field of each entry.
func transformEntries(changed int) func(c *call) expr {
	return func(c *call) expr {
		return mapFromEntries(mapElements(entriesOf(c.args[0]), func(entry expr) expr {
			fields := fieldsIn(entry)
			fields[changed] = c.args[1].apply(fields...).named(fields[changed].name)
			return newStruct(fields)
		}))
	}
}

func zipMapsWith(c *call) expr {
	return share(func(m ...expr) expr {
		keys := c.invoke("array_union", keysOf(m[0]), keysOf(m[1]))
		return mapFromEntries(mapElements(keys, func(key expr) expr {
			value := c.args[2].apply(key, c.invoke("element_at", m[0], key), c.invoke("element_at", m[1], key))
			return newStruct([]expr{key.named("key"), value.named("value")})
		}))
	}, c.args[:2]...)
}
