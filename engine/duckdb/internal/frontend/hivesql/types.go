package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const maxTypeDepth = 1000

// beforeOperands are the words after which `map < a, b > c` is two comparisons.
var beforeOperands = []string{"SELECT", "DISTINCT", "WHERE", "HAVING", "ON", "BY", "AND", "OR", "NOT", "CASE", "WHEN", "THEN", "ELSE"}

func isNestedType(token sqltext.Token) bool {
	return token.Is("ARRAY") || token.Is("MAP") || token.Is("STRUCT")
}

func startsType(previous, token sqltext.Token) bool {
	return isNestedType(token) && (previous.Is(":") || previous.IsName() && !previous.IsAny(beforeOperands...))
}

// nestedType reads a type with angle brackets, and spells it as DuckDB does.
func nestedType(r *sqltext.Reader, depth int) (string, bool) {
	kind := r.Next()
	if !r.Accept("<") || depth > maxTypeDepth {
		return "", false
	}
	var members []string
	for more := true; more; more = r.Accept(",") {
		name := ""
		if kind.Is("STRUCT") {
			if !r.Peek().IsName() {
				return "", false
			}
			name = sqltext.QuoteName(r.Next().Value) + " "
			r.Accept(":")
		}
		member, ok := anyType(r, depth+1)
		if !ok {
			return "", false
		}
		// DuckDB has no place for a field's comment.
		if r.Accept("COMMENT") && r.Next().Kind != sqltext.String {
			return "", false
		}
		members = append(members, name+member)
	}
	list, closed := strings.Join(members, ", "), r.Accept(">")
	switch {
	case kind.Is("ARRAY"):
		return list + "[]", closed && len(members) == 1
	case kind.Is("MAP"):
		return "MAP(" + list + ")", closed && len(members) == 2
	}
	return "STRUCT(" + list + ")", closed
}

func anyType(r *sqltext.Reader, depth int) (string, bool) {
	if isNestedType(r.Peek()) {
		return nestedType(r, depth)
	}
	var words []string
	for r.Peek().Kind == sqltext.Word && !r.Peek().Is("COMMENT") {
		words = append(words, r.Next().Text)
		if !r.Accept("(") {
			continue
		}
		var sizes []string
		for more := true; more && r.Peek().Kind == sqltext.Number; more = r.Accept(",") {
			sizes = append(sizes, r.Next().Text)
		}
		if words = append(words, "("+strings.Join(sizes, ", ")+")"); !r.Accept(")") {
			return "", false
		}
	}
	return strings.Join(words, " "), len(words) > 0
}
