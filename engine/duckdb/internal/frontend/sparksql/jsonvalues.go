package sparksql

import "regexp"

// limitedString matches CHAR(n) and VARCHAR(n), which Spark refuses in a schema.
var limitedString = regexp.MustCompile(`(?i)char\s*\(`)

// fromJSON gives a struct of NULLs for a malformed text, and NULL for an array or a map.
func fromJSON(c *call) expr {
	schema := c.args[1].literal
	t, ok := parseType(schema)
	if !ok {
		t, ok = parseType("STRUCT<" + schema + ">")
	}
	if !ok || !t.isNested() || limitedString.MatchString(schema) {
		return refuse("the schema %s", schema)
	}
	text := c.args[0]
	if t.contains(decimalKind) { // DuckDB reads every fraction as a double.
		text = sql(String, failIf(`regexp_matches($1, '`+outsideStrings+`[\d.]{17}')`,
			"from_json reads a decimal only where no number has more than 15 digits", "$1"), text)
	}
	return share(func(text ...expr) expr {
		value := readJSON(document(text[0]), t)
		if !t.isStruct() {
			return value
		}
		nulls := newStruct(mapped(t.fields, func(f field) expr { return nullOf(f.typ).named(f.name) }))
		return sql(t, `CASE WHEN regexp_matches($1, '[^ \t\r\n]') THEN coalesce($2, $3) END`, text[0], value, nulls)
	}, text)
}

// readJSON converts a JSON value. It fails for one of another type, of which Spark would keep some parts or none.
func readJSON(value expr, t Type) expr {
	return share(func(x ...expr) expr {
		kinds, converted := jsonConversion(x[0], t)
		message := stringLiteral("from_json found a value that is not of the type " + t.String())
		return sql(t, "CASE WHEN json_type($1) IN ("+kinds+") THEN $2 WHEN json_type($1) <> 'NULL' THEN error($3) END",
			x[0], converted, message)
	}, value)
}

// jsonConversion returns the kinds of JSON value that a type takes, and the conversion of those.
func jsonConversion(value expr, t Type) (kinds string, converted expr) {
	const whole, numbers = "'BIGINT', 'UBIGINT'", "'BIGINT', 'UBIGINT', 'DOUBLE'"
	text := sql(String, "json_extract_string($1, '$')", value)
	switch {
	case t.is(String):
		return numbers + ", 'VARCHAR', 'BOOLEAN', 'ARRAY', 'OBJECT'", jsonText(value)
	case t.is(Boolean):
		return "'BOOLEAN'", sql(t, "$1", text)
	case t.isIntegral():
		return whole, sql(t, "$1", text)
	case t.isNumeric():
		return numbers, sql(t, "$1", text)
	case t.isDatetime():
		pattern := map[kind]string{dateKind: "", timestampNTZKind: isoClock, timestampKind: isoClock + `(Z|[+-]\d\d:\d\d)?`}
		return "'VARCHAR'", cast(sql(String, failIf(`NOT regexp_full_match($1, '\d{4}-\d\d-\d\d`+pattern[t.kind]+"')",
			"from_json reads dates and timestamps only as ISO 8601 writes them", "$1"), text), t)
	case t.isArray():
		elements := sql(arrayOf(jsonType), "json_extract($1, '$[*]')", value)
		return "'ARRAY'", mapElements(elements, func(element expr) expr { return readJSON(element, t.element()) })
	case t.isMap() && t.key().is(String):
		values := sql(arrayOf(jsonType), "json_extract($1, '$.*')", value)
		return "'OBJECT'", mapFrom(sql(arrayOf(String), "json_keys($1)", value),
			mapElements(values, func(element expr) expr { return readJSON(element, t.value()) }))
	case t.isStruct():
		return "'OBJECT'", share(func(object ...expr) expr {
			return newStruct(mapped(t.fields, func(f field) expr {
				return readJSON(jsonField(object[0], f.name), f.typ).named(f.name)
			}))
		}, jsonObject(value))
	}
	return "NULL", refuse("from_json with the type %s", t)
}

const isoClock = `[T ]\d\d:\d\d:\d\d(\.\d{1,6})?`

// toJSON writes a value, and gives NULL for NULL.
func (c *call) toJSON(value expr) expr {
	orNull := func(element expr) expr { return sql(String, "coalesce($1, 'null')", c.toJSON(element)) }
	list := func(open string, items expr, end string) expr {
		return sql(String, ifPresent(1, "'"+open+"' || "+glued("$1", "','")+" || '"+end+"'"), items)
	}
	switch t := value.typ; {
	case value.err != nil:
		return value
	case t.is(String):
		return sql(String, "to_json($1)", value)
	case t.isFloating():
		return sql(String, `regexp_replace($1, '^-?[NI].*', '"\0"')`, cast(value, String))
	case t.isDecimal() && t.scale > minScale: // Java gives these an exponent.
		return share(func(x ...expr) expr {
			return sql(String, failIf("abs($1) < 0.000001", "to_json does not support a decimal below 0.000001 with more "+
				"than 6 places", "$2"), x[0], cast(x[0], String))
		}, value)
	case t.isNumeric(), t.is(Boolean, Void):
		return cast(value, String)
	case t.is(Date):
		return c.toJSON(cast(value, String))
	case t.is(Timestamp):
		return c.toJSON(c.invoke("date_format", value, stringLiteral("yyyy-MM-dd'T'HH:mm:ss.SSSXXX")))
	case t.is(TimestampNTZ):
		return c.toJSON(sql(String, "strftime($1, '%Y-%m-%dT%H:%M:%S.%g')", value))
	case t.is(Binary):
		return c.toJSON(sql(String, "to_base64($1)", value))
	case t.isArray():
		return list("[", mapElements(value, orNull), "]")
	case t.isMap() && (t.key().is(String, Void) || t.key().isIntegral()):
		return list("{", mapElements(entriesOf(value), func(entry expr) expr {
			return sql(String, "$1 || ':' || $2", c.toJSON(cast(fieldAt(entry, 0), String)), orNull(fieldAt(entry, 1)))
		}), "}")
	case t.isStruct():
		return share(func(x ...expr) expr {
			members := mapped(fieldsIn(x[0]), func(f expr) expr {
				return sql(String, "$1 || ':' || $2", c.toJSON(stringLiteral(f.name)), c.toJSON(f))
			})
			return sql(String, ifPresent(1, "'{' || concat_ws(',', $2*) || '}'"), append(x[:1:1], members...)...)
		}, value)
	}
	return refuse("to_json of the type %s", value.typ)
}
