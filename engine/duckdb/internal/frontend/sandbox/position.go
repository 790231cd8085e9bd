package sandbox

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// beforeTables are all that DuckDB's grammar has right before a table function, but for the bracket of JOIN BY (...).
var beforeTables = strings.Fields("FROM JOIN USING LATERAL CALL PIVOT PIVOT_WIDER PIVOT_LONGER UNPIVOT , ( : .")

// mayPrecedeTable reports whether a table function could stand right after the token. It goes by that token alone.
// Following the clauses would be more exact, but almost any keyword can also be a label.
func mayPrecedeTable(token sqltext.Token, hasJoinBy bool) bool {
	return token.IsAny(beforeTables...) || isNumberWithKeyword(token) || hasJoinBy && token.Is(")")
}

// isNumberWithKeyword reports whether DuckDB may take the token for a number and then one of beforeTables,
// as with 1FROM, or with the e5FROM of 1.e5FROM.
func isNumberWithKeyword(token sqltext.Token) bool {
	start := token.Text[:min(2, len(token.Text))]
	if !isBare(token) || !strings.ContainsAny(start, "0123456789") {
		return false
	}
	text := strings.ToUpper(token.Text)
	return slices.ContainsFunc(beforeTables, func(keyword string) bool { return strings.HasSuffix(text, keyword) })
}

// hasJoinBy reports whether the statement has a JOIN BY (...), after which a table follows a closing bracket.
func hasJoinBy(statement sqltext.Tokens) bool {
	for i := 1; i < len(statement); i++ {
		// JOIN may be the end of a token such as 1JOIN.
		if statement[i].Is("BY") && strings.HasSuffix(strings.ToUpper(statement[i-1].Text), "JOIN") {
			return true
		}
	}
	return false
}

// tokenBeforeName returns the token before the dotted name whose last part is at the given index.
// Where it is not certain at which part the name starts, it returns the dot there.
func tokenBeforeName(statement sqltext.Tokens, at int) sqltext.Token {
	for at > 2 && statement[at-1].Is(".") {
		qualifier := statement[at-2]
		if !qualifier.IsName() || mayPrecedeTable(qualifier, false) {
			break
		}
		at -= 2
	}
	return statement[at-1]
}
