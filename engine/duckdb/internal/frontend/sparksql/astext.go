package sparksql

import "strings"

// asString casts a boolean, a number or bytes to a string.
func asString(e expr) expr {
	switch {
	case e.typ.isFloating():
		return floatingAsString(e)
	case e.typ.isDecimal() && e.typ.precision == e.typ.scale:
		return sql(String, `regexp_replace(CAST($1 AS VARCHAR), '^(-?)\.', '\10.')`, e) // DuckDB writes .5 there.
	case e.typ.isNumeric(), e.typ.is(Boolean):
		return sql(String, "$1", e)
	case e.typ.is(Binary):
		return plain(String, "decode($1)", e)
	}
	return cannotCast(e.typ, String)
}

// floatingAsString writes a number as Java does: with an exponent if it is below 0.001, or from 10,000,000 on.
// It starts from DuckDB's text, which has the same digits, and an exponent for only some of those.
func floatingAsString(e expr) expr {
	const (
		text     = "CAST(abs($1) AS VARCHAR)"
		allOf    = "replace(split_part(" + text + ", 'e', 1), '.', '')"
		digits   = "trim(" + allOf + ", '0')"
		exponent = "CASE WHEN contains(" + text + ", 'e') THEN CAST(split_part(" + text + ", 'e', 2) AS INTEGER) " +
			"ELSE strpos(" + text + ", '.') - 2 - length(regexp_extract(" + allOf + ", '^0*')) END"
	)
	return sql(String, "CASE WHEN isnan($1) THEN 'NaN' "+
		"WHEN isinf($1) THEN replace(CAST($1 AS VARCHAR), 'inf', 'Infinity') "+
		"WHEN $1 = 0 OR abs($1) >= 1e-3 AND abs($1) < 1e7 THEN CAST($1 AS VARCHAR) "+
		"ELSE CASE WHEN $1 < 0 THEN '-' ELSE '' END || "+digits+"[1] || '.' || "+
		"coalesce(nullif("+digits+"[2:], ''), '0') || 'E' || "+exponent+" END", e)
}

// nestedAsString writes [1, null], {a -> 1} and {1, a}.
func nestedAsString(e expr) expr {
	text := func(element expr) expr { return plain(String, "coalesce($1, 'null')", cast(element, String)) }
	const join = "coalesce(list_aggregate(list_transform($1, $2), 'string_agg', ', '), '')"
	switch {
	case e.typ.isArray():
		element := lambda(func(x ...expr) expr { return text(x[0]) }, e.typ.element())
		return sql(String, "CASE WHEN $1 IS NOT NULL THEN '[' || "+join+" || ']' END", e, element)
	case e.typ.isMap():
		entryType := structOf(field{"key", e.typ.key()}, field{"value", e.typ.value()})
		entry := lambda(func(x ...expr) expr {
			return sql(String, "$1 || ' -> ' || $2", text(fieldAt(x[0], 0)), text(fieldAt(x[0], 1)))
		}, entryType)
		entries := plain(arrayOf(entryType), "map_entries($1)", e)
		return sql(String, "CASE WHEN $1 IS NOT NULL THEN '{' || "+join+" || '}' END", entries, entry)
	}
	return share(func(value ...expr) expr {
		args := []expr{value[0]}
		for i := range e.typ.fields {
			args = append(args, text(fieldAt(value[0], i)))
		}
		return sql(String, "CASE WHEN $1 IS NOT NULL THEN '{' || concat_ws(', ', $2*) || '}' END", args...)
	}, e)
}

// abbreviated cuts a generated name, which would otherwise grow with each call around it.
func abbreviated(name string) string {
	const maxNameBytes = 255
	if len(name) <= maxNameBytes {
		return name
	}
	return strings.ToValidUTF8(name[:maxNameBytes], "") + "..."
}
