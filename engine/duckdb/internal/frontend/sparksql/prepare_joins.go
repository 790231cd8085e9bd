package sparksql

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// join gives a JOIN the condition that Spark lets it lack, and takes CROSS off one that has a condition.
func (p *preparer) join() bool {
	start := p.r
	isNatural, isCross := p.r.Accept("NATURAL"), p.r.Accept("CROSS")
	for isNatural && p.r.AcceptAny("INNER", "LEFT", "RIGHT", "FULL", "OUTER") {
	}
	if !p.afterOperand || p.previous.Is(".") || !p.r.Accept("JOIN") {
		return false
	}
	keywords, table := readSince(start, p.r), p.r
	p.r.Accept("LATERAL")
	for hasRow := p.r.Accept("VALUES"); hasRow; hasRow = p.r.Accept(",") {
		p.r.Group()
	}
	for readUntil(&p.r, afterTables...); p.r.AcceptAny("PIVOT", "UNPIVOT"); {
		readUntil(&p.r, afterTables...)
	}
	hasCondition := p.r.Peek().IsAny("ON", "USING")
	if isCross && hasCondition {
		keywords = keywords[1:]
	}
	p.write(keywords...)
	p.write(space)
	p.write((&preparer{depth: p.depth, previous: p.previous, err: p.err}).run(readSince(table, p.r))...)
	if !hasCondition && !isCross && !isNatural {
		p.writeSQL("ON true")
	}
	return true
}

var afterTables = append([]string{",", "USING", "SEMI", "ANTI"}, clauseWords...)

// commaBeforeJoin makes a CROSS JOIN of the comma in FROM a, b RIGHT JOIN c. Spark goes from left to right,
// and DuckDB would join b with c first.
func (p *preparer) commaBeforeJoin() bool {
	if !p.r.Accept(",") {
		return false
	}
	// One look ahead serves all the commas of a list.
	if p.listEnd == nil || len(p.r.Rest()) < len(p.listEnd.Rest()) {
		p.listEnd = new(endOfList(p.r))
	}
	if !p.listEnd.Peek().IsAny(joinWords...) {
		return false
	}
	p.writeSQL("CROSS JOIN")
	return true
}

// joinWords come only in a FROM clause, and apply to all the tables before them.
var joinWords = []string{"JOIN", "PIVOT", "UNPIVOT"}

// endOfList reads up to one of the joinWords, or to a keyword which shows that the list is not one of tables.
func endOfList(r sqltext.Reader) sqltext.Reader {
	stops := append([]string{"AS", "SELECT", "FROM", "INTO"}, joinWords...)
	for readUntil(&r, stops...); r.Accept("AS"); readUntil(&r, stops...) {
		r.AcceptAny(joinWords...) // After AS it is an alias.
	}
	return r
}
