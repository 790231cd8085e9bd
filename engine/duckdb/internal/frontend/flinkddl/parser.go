package flinkddl

import (
	"strconv"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// parser reads tokens by recursive descent. It keeps its first error, after which it seems to be at the end.
// So its methods return no errors, and the caller checks err once.
type parser struct {
	sqltext.Reader
	// clause names what is being read, for errors.
	clause string
	err    error
}

// newParser lexes text. If that fails, the parser starts with the error.
func newParser(clause, text string) *parser {
	tokens, err := sqltext.Lex(text)
	p := &parser{Reader: sqltext.Tokens(tokens).Reader(), clause: clause}
	if err != nil {
		p.fail(engine.Invalid, "In %s: %w", clause, err)
	}
	return p
}

// fail records an error, unless there is one already, and drops the rest of the tokens.
func (p *parser) fail(class engine.Class, format string, args ...any) {
	if p.err == nil {
		p.err = engine.Errorf(class, format, args...)
		p.Reader = sqltext.Reader{}
	}
}

// unexpected fails with what was wanted and what comes next. It does not repeat a string, which may be a secret.
func (p *parser) unexpected(wanted string) {
	found := strconv.Quote(p.Peek().Text)
	switch {
	case p.Done():
		found = "the end"
	case p.Peek().Kind == sqltext.String:
		found = "a string"
	}
	p.fail(engine.Invalid, "In %s: expected %s, but found %s", p.clause, wanted, found)
}

// expect reads a keyword or a symbol that must come next.
func (p *parser) expect(text string) {
	if !p.Accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

// newName reads the name of a column or of a row's member, which must not be taken.
func (p *parser) newName(isTaken func(name string) bool) string {
	if !p.Peek().IsName() || p.Peek().Value == "" {
		p.unexpected("a column's name")
	}
	name := p.Next().Value
	if isTaken(name) {
		p.fail(engine.Invalid, "The column %s is declared twice; names that differ only in case count as one", name)
	}
	return name
}

// stringLiteral reads a string that must come next. what names it for the error.
func (p *parser) stringLiteral(what string) string {
	if p.Peek().Kind != sqltext.String {
		p.unexpected(what + " in quotes")
	}
	return p.Next().Value
}

// list reads one or more items with commas between them, and the closing symbol.
func (p *parser) list(closing string, readItem func()) {
	readItem()
	for p.Accept(",") {
		readItem()
	}
	if !p.Accept(closing) {
		p.unexpected(`"," or "` + closing + `"`)
	}
}

// comment reads the clause COMMENT, if that comes next, and returns its text.
func (p *parser) comment() string {
	if !p.Accept("COMMENT") {
		return ""
	}
	return p.stringLiteral("a comment")
}
