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
		// Java's lower case of this one letter is two characters.
		dotted := func(e expr) expr { return plain(String, "replace($1, 'İ', 'i\u0307')", e) }
		value = dotted(value)
		if text, ok := pattern.text(); !ok || strings.Contains(text, "İ") {
			pattern = dotted(pattern)
		}
	}
	operator := strings.ToUpper(c.name)
	if text, ok := pattern.text(); ok && !strings.Contains(text, escape.literal) {
		return plain(Boolean, "($1 "+operator+" $2)", value, pattern)
	}
	quoted := regexp.QuoteMeta(escape.literal)
	valid := sqltext.QuoteString(`(?s)(?:[^` + quoted + `]|` + quoted + `[_%` + quoted + `])*`)
	checked := sql(String, "CASE WHEN NOT regexp_full_match($1, "+valid+") "+
		"THEN error('The LIKE pattern ' || $1 || ' escapes a character that needs no escape') ELSE $1 END", pattern)
	return plain(Boolean, "($1 "+operator+" $2 ESCAPE $3)", value, checked, escape)
}
