// Package hivesql rewrites the few Hive spellings that tools send and DuckDB's parser refuses. It works on tokens,
// and leaves alone whatever it does not know, for DuckDB to run or to refuse.
package hivesql

import (
	"regexp"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// beforeTables are the tokens after which a name with brackets is no call.
var beforeTables = []string{".", "TABLE", "VIEW", "EXISTS", "INTO", "WITH", "REFERENCES"}

// bracket is one that is open. Its positions are in the output.
type bracket struct {
	// name is the position of the word before it, or -1.
	name int
	// marks are the positions of the bracket itself and of the commas directly inside it.
	marks []int
}

// Expressions rewrites the types ARRAY<>, MAP<> and STRUCT<>, and the calls array(), map(), named_struct() and date_add().
func Expressions(statement sqltext.Tokens) sqltext.Tokens {
	if !statement.Contains("ARRAY", "MAP", "STRUCT", "named_struct", "date_add") {
		return statement
	}
	out := make(sqltext.Tokens, 0, len(statement))
	var open []bracket
	var previous sqltext.Token
	name := -1
	for i := 0; i < len(statement); i++ {
		token := statement[i]
		if startsType(previous, token) {
			r := statement[i:].Reader()
			if spelled, ok := nestedType(&r, 0); ok {
				out = append(out, sqltext.Verbatim(spelled+" "))
				i, previous, name = len(statement)-len(r.Rest())-1, sqltext.Token{}, -1
				continue
			}
		}
		out = append(out, token)
		here, last := len(out)-1, len(open)-1
		switch {
		case token.IsBlank():
			continue
		case token.Is("(") || token.Is("[") || token.Is("{"):
			open = append(open, bracket{name: name, marks: []int{here}})
		case last < 0:
		case token.Is(","):
			open[last].marks = append(open[last].marks, here)
		case token.Is(")") || token.Is("]") || token.Is("}"):
			if open[last].name >= 0 && token.Is(")") {
				rewriteCall(out, open[last].name, append(open[last].marks, here))
			}
			open = open[:last]
		}
		if name = -1; token.Kind == sqltext.Word && !previous.IsAny(beforeTables...) {
			name = here
		}
		previous = token
	}
	return out
}

// rewriteCall takes the positions of the function's name, and of the punctuation around each argument.
func rewriteCall(s sqltext.Tokens, name int, marks []int) {
	count := len(marks) - 1
	argument := func(i int) sqltext.Tokens { return s[marks[i]+1 : marks[i+1]].Trim() }
	switch first := argument(0); {
	case s[name].Is("array"):
		if len(first) == 0 || !isQuery(first) {
			s[name] = sqltext.Verbatim("list_value")
		}
	case count%2 != 0 || len(first) == 0:
	case s[name].Is("date_add") && count == 2 && integer.MatchString(shortText(argument(1))):
		s[name] = sqltext.Verbatim(HelperPrefix + "add_days")
	// DuckDB's own map() takes two lists.
	case s[name].Is("map") && (count > 2 || isScalar(first) || isScalar(argument(1))):
		asBraces(s, marks)
	case s[name].Is("named_struct") && first[0].Kind == sqltext.String:
		s[name] = sqltext.Verbatim("")
		asBraces(s, marks)
	}
}

func isQuery(argument sqltext.Tokens) bool {
	return argument[:1].Contains("SELECT", "FROM", "WITH", "VALUES", "TABLE") || argument[0].Is("(") && argument.Outermost().Contains("UNION", "EXCEPT", "INTERSECT")
}

var (
	integer = regexp.MustCompile(`^-? ?\d+$`)
	scalar  = regexp.MustCompile(`(?i)^(-? ?[\d.]+|true|false|(date|timestamp)? ?'')$`)
)

// shortText is for matching a literal. It is empty for what is too long to be one, and has ” for any string.
func shortText(expression sqltext.Tokens) (text string) {
	const longestLiteral = 5
	for i := 0; i < len(expression) && len(expression) <= longestLiteral; i++ {
		if expression[i].Kind == sqltext.String {
			text += "''"
		} else {
			text += expression[i].Text
		}
	}
	return text
}

func isScalar(expression sqltext.Tokens) bool { return scalar.MatchString(shortText(expression)) }

// asBraces turns (a, b, c, d) into {a: b, c: d}.
func asBraces(s sqltext.Tokens, marks []int) {
	last := len(marks) - 1
	s[marks[0]], s[marks[last]] = sqltext.Verbatim("{"), sqltext.Verbatim("}")
	for i := 1; i < last; i += 2 {
		s[marks[i]] = sqltext.Verbatim(" : ")
	}
}
