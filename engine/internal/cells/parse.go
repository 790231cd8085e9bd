package cells

import (
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Mapping returns the Type for a backend's type, given in its parts. name is in upper case, with a space
// between its words. arguments are the numbers in its brackets, and members the types there.
type Mapping func(name string, arguments []int, members []Member) Type

// ParseType reads a type as a catalog lists it,
// such as ROW<`a` DECIMAL(5, 2) NOT NULL> or array(timestamp(3) with time zone).
func ParseType(rules sqltext.Rules, text string, mapping Mapping) Type {
	// What follows a lexical error is left out, and an unknown type is a string.
	r := rules.Scan(text).Tokens().Reader()
	return parseType(&r, mapping)
}

// typeParts are the arguments of a Mapping, as far as they have been read.
type typeParts struct {
	words     []string
	arguments []int
	members   []Member
}

// parseType reads one type, up to the comma or the bracket that ends it.
func parseType(r *sqltext.Reader, mapping Mapping) Type {
	var parts typeParts
	for !r.Done() && !r.Peek().IsAny(",", ")", ">") {
		if skipAttribute(r) {
			continue
		}
		token := r.Next()
		switch {
		case token.IsAny("(", "<"):
			parts.readList(r, mapping)
		case token.Kind == sqltext.Word:
			parts.words = append(parts.words, strings.ToUpper(token.Text))
		}
	}
	return mapping(strings.Join(parts.words, " "), parts.arguments, parts.members)
}

// skipAttribute reads past words that are no part of a type's name, and reports whether there were any.
func skipAttribute(r *sqltext.Reader) bool {
	return r.Accept("NOT", "NULL") || r.Accept("*", "ROWTIME", "*") || r.Accept("*", "PROCTIME", "*")
}

// readList reads what follows an opening bracket, the closing one included.
func (p *typeParts) readList(r *sqltext.Reader, mapping Mapping) {
	for {
		p.readElement(r, mapping)
		separator := r.Next()
		if !separator.Is(",") {
			return
		}
	}
}

// readElement reads a number, a type, or a ROW's field with its type.
func (p *typeParts) readElement(r *sqltext.Reader, mapping Mapping) {
	if number, err := strconv.Atoi(r.Peek().Text); err == nil {
		r.Next()
		p.arguments = append(p.arguments, number)
		return
	}
	var member Member
	if len(p.words) == 1 && p.words[0] == "ROW" {
		member.Name = r.Next().Value
	}
	member.Type = parseType(r, mapping)
	p.members = append(p.members, member)
}
