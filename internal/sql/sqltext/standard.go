package sqltext

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Standard spells the statement for DuckDB, which has C strings and dollar quotes to beware of.
// The engine finds the same strings and names in the result that Hive's rules find in the original.
func (ts Tokens) Standard() (string, error) {
	var sql strings.Builder
	for i, token := range ts {
		switch {
		case token.Kind == String:
			// Touching a word, a string could become E'...', whose backslashes escape again.
			if i > 0 && !ts[i-1].IsBlank() && ts[i-1].Kind != Symbol && !ts[i-1].Is("x") {
				sql.WriteByte(' ')
			}
			sql.WriteString(QuoteString(token.Value))
		case token.Kind == QuotedName:
			sql.WriteString(QuoteName(token.Value))
		case token.IsBlank():
			sql.WriteString(spaceFor(token.Text))
		case token.Is("$") && opensDollarQuote(ts[i+1:]):
			return "", errors.New("dollar-quoted strings are not supported; use single quotes")
		default:
			sql.WriteString(token.Text)
		}
	}
	return sql.String(), nil
}

var likeEscape = regexp.MustCompile(`\\[_%\\]`)

// escapeClause is made of real tokens, since a stream's DDL is stored as text and lexed again.
var escapeClause, _ = Lex(` ESCAPE '\\' `)

// EscapeLikePatterns makes \_, \% and \\ literal in LIKE 'pattern', as they are in Hive.
// Standard SQL has no default escape.
func (ts Tokens) EscapeLikePatterns() Tokens {
	if r := ts.Reader(); r.Peek().Is("SHOW") {
		return ts
	}
	var previous Token
	for i := 0; i < len(ts); i++ {
		token := ts[i]
		if token.IsBlank() {
			continue
		}
		isPattern := token.Kind == String && previous.IsAny("LIKE", "ILIKE")
		if isPattern && likeEscape.MatchString(token.Value) {
			after := ts[i+1:].Reader()
			if !after.Peek().IsAny("ESCAPE", "|", ":", "COLLATE") {
				ts = slices.Insert(ts, i+1, escapeClause...)
			}
		}
		previous = token
	}
	return ts
}

// spaceFor returns the white space that stands for a blank token.
// It keeps the line breaks, so that the engine's line numbers are the user's.
func spaceFor(text string) string {
	if lines := strings.Count(text, "\n"); lines > 0 {
		return strings.Repeat("\n", lines)
	}
	return " "
}

func opensDollarQuote(after Tokens) bool {
	if len(after) > 0 && after[0].Kind == Word {
		after = after[1:]
	}
	return len(after) > 0 && after[0].Is("$")
}

// QuoteString returns a standard SQL expression whose value is s.
func QuoteString(s string) string {
	quoted := DuckDB.QuoteString(s)
	if strings.Contains(s, "\x00") {
		// A NUL would end the statement in a C string.
		return "(" + strings.ReplaceAll(quoted, "\x00", "'||chr(0)||'") + ")"
	}
	return quoted
}

// QuoteName returns the standard SQL spelling of a name, given in its parts.
func QuoteName(path ...string) string { return DuckDB.QuoteName(path...) }
