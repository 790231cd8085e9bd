package sqltext

import (
	"strings"
)

const hintStart, hintEnd = "/*+", "*/"

// Rules are one engine's lexical rules, as they differ from Hive's. Back-quotes make a name under all of them:
// where an engine lacks those they mean nothing else, and PyHive cannot connect without them.
type Rules struct {
	rawStrings, doubleQuotedNames, flatComments bool
	// calcite has // comments, and hints whose insides are tokens.
	calcite bool
}

// The rules of each engine.
var (
	Hive   = Rules{}
	DuckDB = Rules{rawStrings: true, doubleQuotedNames: true}
	Trino  = Rules{rawStrings: true, doubleQuotedNames: true, flatComments: true}
	Flink  = Rules{rawStrings: true, flatComments: true, calcite: true}
)

// AsHive returns Hive's rules, with those of the engine that do not contradict them.
func (rules Rules) AsHive() Rules { return Rules{calcite: rules.calcite} }

// Spell writes tokens so that the engine finds the same strings and names in them, whatever rules they were read by.
func (rules Rules) Spell(tokens []Token) string {
	var sql strings.Builder
	var previous Token
	for _, token := range tokens {
		// Two quoted tokens would merge, and Calcite reads backslash escapes in E'...'.
		if token.isQuoted() && (previous.isQuoted() || !previous.IsBlank() && strings.HasSuffix(strings.ToUpper(previous.Text), "E")) {
			sql.WriteByte(' ')
		}
		switch {
		case token.Kind == String:
			sql.WriteString(rules.QuoteString(token.Value))
		case token.Kind == QuotedName:
			sql.WriteString(rules.QuoteName(token.Value))
		case token.IsBlank() && !rules.keeps(token):
			sql.WriteString(blank(token.Text))
		default:
			sql.WriteString(token.Text)
		}
		previous = token
	}
	return sql.String()
}

func (t Token) isQuoted() bool { return t.Kind == String || t.Kind == QuotedName }

// keeps reports whether the engine surely takes a blank token for one. Calcite does not see the end of /***/.
func (rules Rules) keeps(token Token) bool {
	if token.Kind == Space {
		return strings.Trim(token.Text, " \t\r\n") == ""
	}
	return !rules.calcite && !strings.Contains(token.Text[2:], "/*")
}

// QuoteString returns the literal whose value is s.
func (rules Rules) QuoteString(s string) string {
	if !rules.rawStrings {
		s = strings.ReplaceAll(s, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// QuoteName spells a name, given in its parts.
func (rules Rules) QuoteName(path ...string) string {
	quote := "`"
	if rules.doubleQuotedNames {
		quote = `"`
	}
	quoted := make([]string, len(path))
	for i, part := range path {
		quoted[i] = quote + strings.ReplaceAll(part, quote, quote+quote) + quote
	}
	return strings.Join(quoted, ".")
}

// FirstDifference returns the first thing in sql that Hive's rules read otherwise than these, or nil.
func (rules Rules) FirstDifference(sql string) *Error {
	for offset := 0; offset < len(sql); {
		native, _ := rules.scan(sql[offset:])
		hive, _ := rules.AsHive().scan(sql[offset:])
		switch {
		// Neither can read on, which Lex reports.
		case native.Text == "" && hive.Text == "":
			return nil
		case sql[offset] == '"' && rules.doubleQuotedNames:
			return (&Error{Problem: "text in double quotes"}).at(sql, offset)
		case sql[offset] == '/' && native != hive:
			return (&Error{Problem: "a comment inside a comment"}).at(sql, offset)
		// The same value is no proof: Hive's LIKE gives \_ a meaning.
		case native != hive || native.Kind == String && strings.Contains(native.Text, `\`):
			return (&Error{Problem: "a string with a backslash"}).at(sql, offset)
		}
		offset += len(native.Text)
	}
	return nil
}
