package cells

import (
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Mapping gives the type for an engine's name, which is in upper case with a space between its words.
type Mapping func(name string, arguments []int, members []Member) Type

// ParseType reads a type as a catalog lists it, such as ROW<`a` DECIMAL(5, 2) NOT NULL> or array(timestamp(3) with time zone).
func ParseType(rules sqltext.Rules, text string, mapping Mapping) Type {
	tokens, _ := rules.Lex(text) // What cannot be read is left out, and an unknown type is a string.
	r := sqltext.Tokens(tokens).Reader()
	return parseType(&r, mapping)
}

func parseType(r *sqltext.Reader, mapping Mapping) Type {
	var words []string
	var arguments []int
	var members []Member
	for !r.Done() && !r.Peek().Is(",") && !r.Peek().Is(")") && !r.Peek().Is(">") {
		switch {
		case r.Accept("NOT", "NULL"), r.Accept("*", "ROWTIME", "*"), r.Accept("*", "PROCTIME", "*"):
		case r.AcceptAny("(", "<"):
			for more := true; more; more = r.Next().Is(",") {
				if number, err := strconv.Atoi(r.Peek().Text); err == nil {
					r.Next()
					arguments = append(arguments, number)
					continue
				}
				var member Member
				if len(words) == 1 && words[0] == "ROW" {
					member.Name = r.Next().Value
				}
				member.Type = parseType(r, mapping)
				members = append(members, member)
			}
		default:
			if token := r.Next(); token.Kind == sqltext.Word {
				words = append(words, strings.ToUpper(token.Text))
			}
		}
	}
	return mapping(strings.Join(words, " "), arguments, members)
}
