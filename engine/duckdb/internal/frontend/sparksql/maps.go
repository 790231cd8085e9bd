package sparksql

func mapFunctions() table {
	of := func(part func(m expr) expr) function {
		return takes(AnyMap).with(func(c *call) expr { return part(c.args[0]) })
	}
	return table{
		"map_keys":    of(keysOf),
		"map_values":  of(valuesOf),
		"map_entries": of(entriesOf),
		"map_contains_key": takes(AnyMap, typedValue).with(func(c *call) expr {
			return c.invoke("array_contains", keysOf(c.args[0]), c.args[1])
		}),
		"map_from_arrays":  takes(AnyArray, AnyArray).with(func(c *call) expr { return mapFrom(c.args[0], c.args[1]) }),
		"map_from_entries": takes(AnyArray).with(func(c *call) expr { return mapFromEntries(c.args[0]) }),
		"map_concat": takes(AnyMap, repeated(AnyMap)).with(func(c *call) expr {
			return mapFromEntries(c.invoke("concat", mapped(unify(c.args...), entriesOf)...))
		}),
		"str_to_map": takes(String, optional(String, stringLiteral(",")), optional(String, stringLiteral(":"))).
			with(splitIntoMap),
	}
}

func keysOf(m expr) expr   { return sql(arrayOf(m.typ.key()), "map_keys($1)", m) }
func valuesOf(m expr) expr { return sql(arrayOf(m.typ.value()), "map_values($1)", m) }

func entriesOf(m expr) expr {
	if m.err != nil {
		return m
	}
	return sql(arrayOf(structOf(field{"key", m.typ.key()}, field{"value", m.typ.value()})), "map_entries($1)", m)
}

// mapFrom fails, as Spark does, for a key that is NULL or comes twice.
func mapFrom(keys, values expr) expr {
	if err := firstError([]expr{keys, values}); err != nil {
		return expr{err: err}
	}
	if !isOrderable(keys.typ) {
		return invalid("The keys of a map cannot be of the type %s", keys.typ.element())
	}
	return sql(mapOf(keys.typ.element(), values.typ.element()), "map($1, $2)", keys, values)
}

// mapFromEntries gives NULL if an entry is NULL.
func mapFromEntries(entries expr) expr {
	if entries.err != nil {
		return entries
	}
	if entry := entries.typ.element(); !entry.isStruct() || len(entry.fields) != 2 {
		return invalid("A map is made from structs of two fields, and not from %s", entry)
	}
	return share(func(x ...expr) expr {
		part := func(i int) expr { return mapElements(x[0], func(entry expr) expr { return fieldAt(entry, i) }) }
		m := mapFrom(part(0), part(1))
		return sql(m.typ, "CASE WHEN NOT "+hasNull("$1")+" THEN $2 END", x[0], m)
	}, entries)
}

// valueOfKey gives NULL for a key that is missing.
func valueOfKey(c *call) expr {
	m, key := c.args[0], c.args[1]
	wider := unifyTightly(m, nullOf(mapOf(key.typ, m.typ.value())))[0]
	return subscript(wider, key)
}

// splitIntoMap takes a text, and the regular expressions between its pairs and inside each.
func splitIntoMap(c *call) expr {
	pairs := mapElements(c.invoke("split", c.args[0], c.args[1]), func(pair expr) expr {
		return sql(structOf(field{"key", String}, field{"value", String}), "struct_pack(key := $1[1], value := $1[2])",
			c.invoke("split", pair, c.args[2], intLiteral(2)))
	})
	m := mapFromEntries(pairs)
	return sql(m.typ, ifPresent(1, "$2"), c.args[2], m)
}
