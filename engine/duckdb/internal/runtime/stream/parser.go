package stream

import (
	"strconv"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// parser keeps its first error, after which it reads nothing more.
type parser struct {
	sqltext.Reader
	what string
	err  error
}

func newParser(what, text string) *parser {
	tokens, err := sqltext.Lex(text)
	p := &parser{Reader: sqltext.Tokens(tokens).Reader(), what: what}
	if err != nil {
		p.fail(engine.Invalid, "In %s: %w", what, err)
	}
	return p
}

func (p *parser) fail(class engine.Class, format string, args ...any) {
	if p.err == nil {
		p.err = engine.Errorf(class, format, args...)
		p.Reader = sqltext.Reader{}
	}
}

// unexpected does not repeat a string, which may be a secret.
func (p *parser) unexpected(wanted string) {
	found := strconv.Quote(p.Peek().Text)
	if p.Done() {
		found = "the end"
	} else if p.Peek().Kind == sqltext.String {
		found = "a string"
	}
	p.fail(engine.Invalid, "In %s: expected %s, but found %s", p.what, wanted, found)
}

// newName reads the name of a column or of a row's field.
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

func (p *parser) expect(text string) {
	if !p.Accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) text(what string) string {
	if p.Peek().Kind != sqltext.String {
		p.unexpected(what + " in quotes")
	}
	return p.Next().Value
}

// list reads items with commas between them, and the closing symbol.
func (p *parser) list(closing string, item func()) {
	for item(); p.Accept(","); {
		item()
	}
	if !p.Accept(closing) {
		p.unexpected(`"," or "` + closing + `"`)
	}
}

func (p *parser) comment() string {
	if !p.Accept("COMMENT") {
		return ""
	}
	return p.text("a comment")
}
