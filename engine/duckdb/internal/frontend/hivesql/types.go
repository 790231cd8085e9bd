package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const maxTypeDepth = 1000

// beforeOperands are the words after which `map < a, b > c` is two comparisons.
var beforeOperands = strings.Fields("SELECT DISTINCT WHERE HAVING ON BY AND OR NOT CASE WHEN THEN ELSE")

func isNestedType(token sqltext.Token) bool { return token.IsAny("ARRAY", "MAP", "STRUCT") }

// startsType reports whether a nested type may start at token: after ::, AS or a column's name.
func startsType(previous, token sqltext.Token) bool {
	return isNestedType(token) && (previous.Is(":") || previous.IsName() && !previous.IsAny(beforeOperands...))
}

// readNestedType reads a type with angle brackets, and spells it as DuckDB does.
// If ok is false, it is no such type, and r is anywhere inside it. The same goes for the functions below.
func readNestedType(r *sqltext.Reader, depth int) (spelled string, ok bool) {
	kind := r.Next()
	if !r.Accept("<") || depth > maxTypeDepth {
		return "", false
	}
	var members []string
	for {
		member, ok := readMember(r, kind, depth+1)
		if !ok {
			return "", false
		}
		members = append(members, member)
		if !r.Accept(",") {
			break
		}
	}
	if !r.Accept(">") {
		return "", false
	}
	list := strings.Join(members, ", ")
	switch {
	case kind.Is("ARRAY"):
		return list + "[]", len(members) == 1
	case kind.Is("MAP"):
		return "MAP(" + list + ")", len(members) == 2
	}
	return "STRUCT(" + list + ")", true
}

// readMember reads one of the types between angle brackets, which in a STRUCT has a name before it.
func readMember(r *sqltext.Reader, container sqltext.Token, depth int) (spelled string, ok bool) {
	var name string
	if container.Is("STRUCT") {
		if !r.Peek().IsName() {
			return "", false
		}
		name = sqltext.QuoteName(r.Next().Value) + " "
		r.Accept(":")
	}
	if isNestedType(r.Peek()) {
		spelled, ok = readNestedType(r, depth)
	} else {
		spelled, ok = readPlainType(r)
	}
	// DuckDB has no place for a field's comment.
	readComment(r)
	return name + spelled, ok
}

// readPlainType reads a type such as DECIMAL(10, 2) or TIMESTAMP(3) WITH TIME ZONE.
func readPlainType(r *sqltext.Reader) (spelled string, ok bool) {
	var words []string
	for r.Peek().Kind == sqltext.Word && !r.Peek().Is("COMMENT") {
		words = append(words, r.Next().Text)
		if !r.Accept("(") {
			continue
		}
		var sizes []string
		for r.Peek().Kind == sqltext.Number {
			sizes = append(sizes, r.Next().Text)
			if !r.Accept(",") {
				break
			}
		}
		if !r.Accept(")") {
			return "", false
		}
		words = append(words, "("+strings.Join(sizes, ", ")+")")
	}
	return strings.Join(words, " "), len(words) > 0
}
