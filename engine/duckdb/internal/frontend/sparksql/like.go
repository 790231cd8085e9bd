package sparksql

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func likeFunctions() table {
	return table{"like ilike": takes(String, String, optional(constant(String), stringLiteral(`\`))).with(like)}
}

// like fails, as Spark does, for a pattern that escapes anything but _, % and the escape character.
func like(c *call) expr {
	value, pattern, escape := c.args[0], c.args[1], c.args[2]
	if utf8.RuneCountInString(escape.literal) != 1 {
		return invalid("The ESCAPE of a LIKE must be one character")
	}
	if c.name == "ilike" {
		value, pattern = c.invoke("lower", value), c.invoke("lower", pattern) // DuckDB's lower case is not Java's.
	}
	if text, ok := c.args[1].text(); ok && !strings.Contains(text, escape.literal) {
		return plain(Boolean, "($1 LIKE $2)", value, pattern)
	}
	quoted := regexp.QuoteMeta(escape.literal)
	valid := sqltext.QuoteString(`(?s)(?:[^` + quoted + `]|` + quoted + `[_%` + quoted + `])*`)
	checked := sql(String, "CASE WHEN NOT regexp_full_match($1, "+valid+") "+
		"THEN error('The LIKE pattern ' || $1 || ' escapes a character that needs no escape') ELSE $1 END", pattern)
	return plain(Boolean, "($1 LIKE $2 ESCAPE $3)", value, checked, escape)
}
