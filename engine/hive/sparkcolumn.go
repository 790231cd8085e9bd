package hive

import (
	"regexp"
	"strconv"
	"strings"
)

// jsonOptions make to_json keep NULL fields, and write dates and timestamps as HiveServer2 does.
const jsonOptions = "map('ignoreNullFields', 'false', 'dateFormat', 'yyyy-MM-dd', " +
	"'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')"

// to_json writes a map's key as Spark stores it: a date as a number of days, and bytes as their address.
var (
	// castableKey finds the maps whose keys come out right once they are cast to strings.
	castableKey = regexp.MustCompile(`map<(date|timestamp\w*|interval[a-z ]*|decimal\(\d+,\d+\)),`)
	// unwritableKey finds the maps whose keys no cast mends.
	unwritableKey = regexp.MustCompile(`map<(binary,|array<|struct<|map<)`)
)

// Spark does not quote the names in a type, so only those without its punctuation can be told from it.
var (
	// fieldName captures what comes before a struct's field, and the field's name.
	fieldName = regexp.MustCompile("([<,])([^<>,:`$\\\\]+):")
	// typeWithoutNames matches a type from which every fieldName has been taken.
	typeWithoutNames = regexp.MustCompile(
		`^(?:(?:array|map|struct)<|[>,]|(?:decimal\(\d+,\d+\)|(?:var)?char\(\d+\)|[\w ]+))*$`)
)

// sparkColumn is a column of a query, with Spark's name for its type.
type sparkColumn struct{ name, typeName string }

func (c sparkColumn) isNested() bool { return strings.Contains(c.typeName, "<") }

func (c sparkColumn) needsJSON() bool { return c.isNested() || c.typeName == "variant" }

// isAbridged reports whether Spark has cut a wide struct short in the type's name.
func (c sparkColumn) isAbridged() bool { return strings.Contains(c.typeName, " more field") }

// convert returns the expression that selects the column, under its alias, as JSON where it needs that and can be.
// declaredType is what clients are told of it, or empty if the type that Spark gives the expression will do.
func (c sparkColumn) convert(alias string, log func(string)) (expression, declaredType string) {
	if !c.needsJSON() {
		return alias, ""
	}
	value, ok := c.withWritableKeys(alias)
	if !ok {
		log("Spark has no JSON for the keys of a map in the column " + c.name +
			", so it is a STRING in Spark's own text. map_entries() gives JSON.")
		return alias, "STRING"
	}
	if c.isNested() {
		declaredType = c.typeName
	}
	return "to_json(" + value + ", " + jsonOptions + ")", declaredType
}

// withWritableKeys returns an expression for the column in which to_json writes every map's keys properly.
// ok is false if there is none.
func (c sparkColumn) withWritableKeys(alias string) (expression string, ok bool) {
	if unwritableKey.MatchString(c.typeName) {
		return "", false
	}
	if !castableKey.MatchString(c.typeName) {
		return alias, true
	}
	// The type becomes SQL, so every name in it must be found and quoted.
	if !typeWithoutNames.MatchString(fieldName.ReplaceAllString(c.typeName, "$1")) {
		return "", false
	}
	target := castableKey.ReplaceAllString(c.typeName, "map<string,")
	target = fieldName.ReplaceAllString(target, "$1`$2`:")
	return "CAST(" + alias + " AS " + target + ")", true
}

// stringOrTinyNumber finds a number with a negative exponent in JSON. It finds strings too, to pass over them.
var stringOrTinyNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d(?:\.\d+)?E-\d\d?\b`)

// withoutExponents writes out the small decimals in a JSON text, which Java spells as 0E-18 or 1.00E-8.
func withoutExponents(json string) string {
	if !strings.Contains(json, "E-") {
		return json
	}
	return stringOrTinyNumber.ReplaceAllStringFunc(json, func(token string) string {
		digits, exponent, _ := strings.Cut(token, "E-")
		shift, err := strconv.Atoi(exponent)
		if token[0] == '"' || err != nil || shift == 0 {
			return token
		}
		return "0." + strings.Repeat("0", shift-1) + strings.Replace(digits, ".", "", 1)
	})
}
