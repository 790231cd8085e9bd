package flinkddl

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// tableElement reads one item of the list in parentheses: a watermark, a primary key or a column.
func (p *parser) tableElement(t *Table) {
	switch {
	case p.Accept("WATERMARK", "FOR"):
		t.watermarks = append(t.watermarks, p.restOfElement())
	case p.acceptPrimaryKey(t):
		p.expect("(")
		p.list(")", func() { t.PrimaryKey = append(t.PrimaryKey, p.Next().Value) })
		p.expectNotEnforced()
	default:
		p.column(t)
	}
}

// column reads a column's definition, and adds it to the table.
func (p *parser) column(t *Table) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(t.Columns, func(other Column) bool { return strings.EqualFold(other.Name, name) })
	}
	c := Column{Name: p.newName(isTaken)}
	if p.Accept("AS") {
		c.Expression = p.expression(c.Name)
	} else {
		field := p.field(c.Name, 0)
		key := ""
		if p.Accept("METADATA") {
			key, c.Virtual = p.metadata(field)
		}
		t.Fields = append(t.Fields, field)
		t.Metadata = append(t.Metadata, key)
		if p.acceptPrimaryKey(t) {
			t.PrimaryKey = []string{c.Name}
			p.expectNotEnforced()
		}
	}
	t.Comments[c.Name] = p.comment()
	t.Columns = append(t.Columns, c)
}

// acceptPrimaryKey reads [CONSTRAINT name] PRIMARY KEY, if that comes next. It fails if the table has one already.
func (p *parser) acceptPrimaryKey(t *Table) bool {
	if p.Accept("CONSTRAINT") {
		p.Next()
		p.expect("PRIMARY")
		p.expect("KEY")
	} else if !p.Accept("PRIMARY", "KEY") {
		return false
	}
	if t.PrimaryKey != nil {
		p.fail(engine.Invalid, "The table has two primary keys")
	}
	return true
}

func (p *parser) expectNotEnforced() {
	if !p.Accept("NOT", "ENFORCED") {
		p.unexpected("NOT ENFORCED, since a topic cannot enforce a key")
	}
}

// restOfElement reads up to the end of an item of the table's list, or up to its comment, and returns those tokens.
func (p *parser) restOfElement() sqltext.Tokens {
	start := p.Rest()
	elements := start.Elements()
	read := func() int { return len(start) - len(p.Rest()) }
	for !p.Done() && !p.Peek().Is(")") && read() < len(elements[0]) && !p.isAtComment() {
		_, wasGroup := p.Group()
		if !wasGroup {
			p.Next()
		}
	}
	return start[:read()].Trim()
}

// isAtComment tells the clause COMMENT from a column of that name.
func (p *parser) isAtComment() bool {
	ahead := p.Reader
	return ahead.Accept("COMMENT") && ahead.Peek().Kind == sqltext.String
}

// expression reads the expression of a computed column, and returns it as DuckDB's SQL.
func (p *parser) expression(name string) string {
	sql, err := withDuckDBTypes(p.restOfElement()).Standard()
	if err != nil || sql == "" {
		p.unexpected("the expression of " + name)
	}
	return sql
}

// withDuckDBTypes respells each cast to TIMESTAMP_LTZ, whose precision DuckDB does not take.
func withDuckDBTypes(expression sqltext.Tokens) sqltext.Tokens {
	var respelled sqltext.Tokens
	for len(expression) > 0 {
		r := expression.Reader()
		// The first test keeps the blanks before AS, which a Reader skips.
		if expression[0].Is("AS") && r.Accept("AS", "TIMESTAMP_LTZ") {
			r.Group()
			respelled = append(respelled, sqltext.Verbatim("AS TIMESTAMPTZ "))
			expression = r.Rest()
		} else {
			respelled = append(respelled, expression[0])
			expression = expression[1:]
		}
	}
	return respelled
}
