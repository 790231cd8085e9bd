package sparksql

import (
	"fmt"
	"regexp"
	"strings"
)

func jsonFunctions() table {
	text := exactly(String)
	ofDocument := func(result Type, kind, template string) function {
		return takes(text).with(func(c *call) expr {
			return sql(result, "CASE WHEN json_type($1) = '"+kind+"' THEN "+template+" END", document(c.args[0]))
		})
	}
	return table{
		"get_json_object":   takes(text, constant(text)).with(getJSONObject),
		"json_tuple":        takes(text, constant(text), repeated(constant(text))).with(jsonTuple),
		"json_array_length": ofDocument(Int, "ARRAY", "json_array_length($1)"),
		"json_object_keys":  ofDocument(arrayOf(String), "OBJECT", "json_keys($1)"),
		"from_json":         takes(text, constant(text)).with(fromJSON),
		"to_json":           takes(where(Type.isNested)).with(func(c *call) expr { return c.toJSON(c.args[0]) }),
	}
}

var jsonType = Type{kind: otherKind, other: "JSON"}

// outsideStrings matches JSON from its start to any place that is not in a string.
const outsideStrings = `^(?:[^"]|"(?:[^"\\]|\\.)*")*`

// document returns a text as JSON, or NULL if it is malformed. It fails where the two parsers may disagree.
func document(text expr) expr {
	const (
		// Only DuckDB takes a comma before a bracket, and any spelling of NaN and Infinity.
		onlyDuckDBs = `regexp_matches($1, '` + outsideStrings + `(?:,\s*[\]}]|(?i:nan|inf))')`
		// Only Spark takes single quotes, control characters in strings, half of a surrogate pair, and text after the end.
		onlySparks = `regexp_matches($1, '^\s*[\[{]') AND (` +
			`regexp_matches($1, '` + outsideStrings + `(?:''|"(?:[^"\\]|\\.)*(?:[\x00-\x1F]|\\u[dD])|\d[eE]\+?\d{3})') OR ` +
			`list_bool_or(list_transform(string_split($1, ''), lambda _c, _at: ` +
			`CASE WHEN _c IN (']', '}') THEN json_valid(left($1, _at)) END)))`
		message = "The text is not standard JSON, and Spark may read it differently"
	)
	return sql(jsonType, "CASE WHEN json_valid($1) THEN "+failIf(onlyDuckDBs, message, "$1")+
		" ELSE "+failIf(onlySparks, message, "NULL")+" END", text)
}

// jsonText returns a string without its quotes, and any other value as Spark writes it again.
func jsonText(value expr) expr {
	return share(func(x ...expr) expr {
		number := cast(sql(Double, "$1", x[0]), String)
		return sql(String, "CASE WHEN json_type($1) = 'VARCHAR' THEN json_extract_string($1, '$') "+
			`WHEN regexp_matches($1, '^-?\d+[.eE]') THEN $2 ELSE $3 END`, x[0], number, rewrittenJSON(x[0]))
	}, value)
}

// rewrittenJSON fails for the numbers that Java writes with an exponent. Spark escapes the characters beyond U+FFFF.
func rewrittenJSON(value expr) expr {
	const pair = `printf('\u%X\u%X', 55232 + (unicode(_c) >> 10), 56320 + (unicode(_c) & 1023))`
	escaped := glued("list_transform(string_split($1, ''), lambda _c: "+
		"CASE WHEN unicode(_c) > 65535 THEN "+pair+" ELSE _c END)", "''")
	return sql(String, failIf(`regexp_matches($1, '`+outsideStrings+`(?:\d{8}\.|\d[eE]|\b0\.000)')`,
		"A JSON array or object with a very large or small fraction cannot be given as text. Select the number itself",
		`CASE WHEN regexp_matches($1, '[^\x{0}-\x{FFFF}]') THEN `+escaped+" ELSE CAST($1 AS VARCHAR) END"), value)
}

var (
	// pathStep matches .name, ['name'], [1] or [*], and captures a name.
	pathStep = regexp.MustCompile(`\.([^.\[*"\\ ][^.\["\\]*)|\['([^'?*"\\ ][^'?"\\]*)'\]|\[(?:\d{1,9}|\*)\]`)
	jsonPath = regexp.MustCompile(`^\$(?:` + pathStep.String() + `)+$`)
)

// lateWildcard matches a [*] after another or after an index, where Spark has further rules.
var lateWildcard = regexp.MustCompile(`\[\*\].*\[\*\]|\d\]\[\*\]`)

func getJSONObject(c *call) expr {
	written := c.args[1].literal
	if !jsonPath.MatchString(written) || lateWildcard.MatchString(written) {
		return refuse("the JSON path %s", written)
	}
	// A field that is null counts as missing, and such an element does not. missing is the text that counts so.
	path, missing, hasKeyTwice := "$", "", "false"
	for _, step := range pathStep.FindAllStringSubmatch(written, -1) {
		name := step[1] + step[2]
		if name == "" {
			path, missing = path+step[0], ""
			continue
		}
		if !strings.Contains(path, "[*]") {
			hasKeyTwice += fmt.Sprintf(" OR len(list_filter(json_keys($1, %s), lambda _key: _key = %s)) > 1",
				stringLiteral(path).sql, stringLiteral(name).sql)
		}
		path, missing = path+`."`+name+`"`, "null"
	}
	args := []expr{document(c.args[0]), stringLiteral(path), stringLiteral(missing)}
	if !strings.Contains(path, "[*]") {
		// Where the first of two equal keys leads to nothing, Spark tries the second.
		return jsonText(sql(jsonType, "coalesce(nullif(CAST(json_extract($1, $2) AS VARCHAR), $3), "+
			failIf(hasKeyTwice, keyTwice, "NULL")+")", args...))
	}
	matches := sql(arrayOf(String), failIf(hasKeyTwice, keyTwice,
		"list_filter(CAST(json_extract($1, $2) AS VARCHAR[]), lambda _match: _match <> $3)"), args...)
	return rewrittenJSON(sql(String, "CASE WHEN len($1) = 1 THEN $1[1] "+
		"WHEN len($1) > 1 THEN '[' || "+glued("$1", "','")+" || ']' END", matches))
}

const keyTwice = "A JSON object has the same key twice"

// jsonObject fails if a key comes twice. Spark would take its last value, and DuckDB its first.
func jsonObject(value expr) expr {
	return sql(jsonType, "CASE WHEN json_type($1) = 'OBJECT' THEN "+
		failIf("len(json_keys($1)) > list_unique(json_keys($1))", keyTwice, "$1")+" END", value)
}

// jsonField returns the value of a key, or NULL if it is null.
func jsonField(object expr, key string) expr {
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
	return sql(jsonType, "nullif(CAST(json_extract($1, $2) AS VARCHAR), 'null')", object, stringLiteral(pointer))
}

func jsonTuple(c *call) expr {
	object := jsonObject(document(c.args[0]))
	var columns []expr
	for i, key := range c.args[1:] {
		columns = append(columns, newArray([]expr{jsonText(jsonField(object, key.literal))}).named(fmt.Sprint("c", i)))
	}
	return generate(columns...)
}
