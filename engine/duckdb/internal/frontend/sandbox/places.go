package sandbox

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// beforeTables are all that DuckDB's grammar has right before a table function, but for the bracket of JOIN BY (...).
var beforeTables = strings.Fields("FROM JOIN USING LATERAL CALL PIVOT PIVOT_WIDER PIVOT_LONGER UNPIVOT , ( : .")

// mayStartTable goes by the one token before. Following the clauses would be more exact, but almost any keyword can also be a label.
func mayStartTable(before sqltext.Token, hasJoinBy bool) bool {
	// DuckDB may take 1FROM or 1.e5FROM for two tokens.
	isGlued := (before.Kind == sqltext.Number || before.Kind == sqltext.Word) && strings.ContainsAny(before.Text[:min(2, len(before.Text))], "0123456789") &&
		slices.ContainsFunc(beforeTables, func(word string) bool { return strings.HasSuffix(strings.ToUpper(before.Text), word) })
	return isGlued || slices.ContainsFunc(beforeTables, before.Is) || hasJoinBy && before.Is(")")
}

func hasJoinBy(statement sqltext.Tokens) bool {
	for i := 1; i < len(statement); i++ {
		if statement[i].Is("BY") && strings.HasSuffix(strings.ToUpper(statement[i-1].Text), "JOIN") {
			return true
		}
	}
	return false
}

// beforeName returns the token before the dotted name that ends at the given place, or a dot where that is not certain.
func beforeName(statement sqltext.Tokens, last int) sqltext.Token {
	for last > 2 && statement[last-1].Is(".") && statement[last-2].IsName() && !mayStartTable(statement[last-2], false) {
		last -= 2
	}
	return statement[last-1]
}
