package parsed

import (
	"iter"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Names are the names in a statement that may mean a table, in the order of the text.
// Tokens alone cannot tell a table from a column or an alias, so some of them may mean those instead.
type Names struct {
	qualified   []qualifiedName
	unqualified []string
}

type qualifiedName struct{ qualifier, name string }

// NamesIn finds the names in one pass. It takes tokens rather than a Statement,
// because the names that count are those that are left after an engine's rewrites.
func NamesIn(tokens iter.Seq[sqltext.Token]) Names {
	var names Names
	// These are the two tokens before the current one, without the blanks.
	var beforeLast, last sqltext.Token
	for token := range tokens {
		if token.IsBlank() {
			continue
		}
		if beforeLast.IsName() && last.Is(".") && token.IsName() {
			names.qualified = append(names.qualified, qualifiedName{qualifier: beforeLast.Value, name: token.Value})
		}
		// A dot would make the name a qualifier, and a parenthesis a function.
		if isBareTable(beforeLast, last) && !token.IsAny(".", "(") {
			names.unqualified = append(names.unqualified, last.Value)
		}
		beforeLast, last = last, token
	}
	if isBareTable(beforeLast, last) {
		names.unqualified = append(names.unqualified, last.Value)
	}
	return names
}

// isBareTable reports whether token is a name, and previous one of the words that a table can follow.
func isBareTable(previous, token sqltext.Token) bool {
	return token.IsName() && previous.IsAny("FROM", "JOIN", "DESCRIBE", "DESC", "TABLE", ",")
}

// QualifiedBy returns each X of qualifier.X. The qualifier's letter case does not matter.
func (n Names) QualifiedBy(qualifier string) (names []string) {
	for _, q := range n.qualified {
		if strings.EqualFold(q.qualifier, qualifier) {
			names = append(names, q.name)
		}
	}
	return names
}

// HasQualifier reports whether any name is qualified by qualifier.
func (n Names) HasQualifier(qualifier string) bool { return len(n.QualifiedBy(qualifier)) > 0 }

// Unqualified returns the names without a qualifier that stand where a table could be read. They must not be changed.
func (n Names) Unqualified() []string { return n.unqualified }
