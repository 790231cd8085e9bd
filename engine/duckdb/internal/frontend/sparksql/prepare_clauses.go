package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// clauseWords can follow a table, and so are not its alias.
var clauseWords = strings.Fields(`WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET WINDOW QUALIFY UNION
	EXCEPT MINUS INTERSECT LATERAL JOIN INNER LEFT RIGHT FULL CROSS NATURAL ON PIVOT UNPIVOT EMIT`)

// lateralView makes a join of LATERAL VIEW [OUTER] explode(a) t AS x, y.
func (p *preparer) lateralView() bool {
	if !p.r.Accept("LATERAL", "VIEW") {
		return false
	}
	isOuter := p.r.Accept("OUTER")
	start := p.r
	p.r.Path()
	if _, ok := p.r.Group(); !ok {
		return p.fail(invalidf("LATERAL VIEW takes a call such as explode(a)"))
	}
	generator := p.inside(readSince(start, p.r))
	if isOuter {
		generator = p.marker(outerMarker, generator)
	}
	p.writeSQL("CROSS JOIN")
	p.write(generator...)
	isName := func() bool { return p.r.Peek().IsName() && !p.r.Peek().IsAny(clauseWords...) }
	table := "generated"
	if isName() && !p.r.Peek().Is("AS") {
		table = p.r.Next().Value
	}
	p.r.Accept("AS")
	var names []sqltext.Tokens
	for more := isName(); more; more = p.r.Accept(",") {
		names = append(names, sqltext.Tokens{nameToken(p.r.Next().Value)})
	}
	p.writeSQL("AS")
	if names == nil {
		p.write(nameToken(table))
	} else {
		p.writeCall(table, names...)
	}
	return true
}

// inlineTable puts brackets around VALUES 1, 2 and around each of its rows, where DuckDB wants them.
func (p *preparer) inlineTable() bool {
	inFrom := p.previous.IsAny("FROM", "JOIN", ",")
	if p.previous.IsAny(".", "DEFAULT") || !p.r.Accept("VALUES") || p.r.Done() || p.r.Peek().IsAny(",", "FROM") {
		return false
	}
	rows := &preparer{depth: p.depth, err: p.err}
	for before := "VALUES"; rows.out == nil || p.r.Accept(","); before = "," {
		rows.writeSQL(before)
		cells, isRow := p.r.Group()
		if !isRow {
			cells = readUntil(&p.r, append([]string{",", "AS"}, clauseWords...)...)
		}
		rows.write(sqltext.Verbatim("("))
		rows.write(p.inside(cells)...)
		rows.write(sqltext.Verbatim(")"))
	}
	hasAlias := p.r.Peek().IsName() && !p.r.Peek().IsAny(clauseWords...) && !p.r.Peek().IsAny("WHEN", "RETURNING")
	if !inFrom && !hasAlias {
		p.write(rows.out...)
		return true
	}
	if !inFrom {
		p.writeSQL("SELECT * FROM")
	}
	p.writeSQL("(")
	p.write(rows.out...)
	p.writeSQL(")")
	return true
}

// groupingSuffix rewrites GROUP BY a, b WITH ROLLUP, and GROUP BY a, b GROUPING SETS (...).
func (p *preparer) groupingSuffix() bool {
	if !p.r.Accept("GROUP", "BY") {
		return false
	}
	keys := readUntil(&p.r, append([]string{"WITH", "GROUPING"}, clauseWords...)...)
	switch ahead := p.r; {
	case p.r.Accept("WITH") && p.r.Peek().IsAny("ROLLUP", "CUBE"):
		p.writeSQL("GROUP BY " + p.r.Next().Text + "(")
		p.write(p.inside(keys)...)
		p.writeSQL(")")
	case ahead.Accept("GROUPING", "SETS") && len(keys) > 0 && !keys[len(keys)-1].Is(","):
		p.r = ahead
		sets, _ := p.r.Group()
		p.writeSQL("GROUP BY GROUPING SETS ((")
		p.write(p.inside(keys)...)
		p.writeSQL(",")
		p.writeCall(keysMarker)
		p.writeSQL("),")
		p.write(p.inside(sets)...)
		p.writeSQL(")")
	default:
		return false
	}
	return true
}

// selectItem rewrites * EXCEPT (a), the AS (k, v) after a generator, and MINUS.
func (p *preparer) selectItem() bool {
	switch {
	case p.previous.Is("*") && p.r.Accept("EXCEPT") && p.r.Peek().Is("(") && !startsSubquery(p.r):
		p.writeSQL("EXCLUDE")
	case p.afterOperand && p.r.Accept("MINUS") && (startsSubquery(p.r) || p.r.Peek().IsAny("ALL", "DISTINCT")) &&
		!p.r.Peek().Is("FROM"):
		p.writeSQL("EXCEPT")
	case p.previous.Is(")") && p.r.Accept("AS") && !startsSubquery(p.r):
		names := p.r.Names()
		if names == nil || !slices.ContainsFunc(p.out, func(t sqltext.Token) bool { return t.Is("SELECT") }) {
			return false
		}
		p.writeSQL("AS")
		p.write(nameToken(strings.Join(names, aliasSeparator)))
	default:
		return false
	}
	return true
}

// qualifiedStar makes one name of the path in a.b.*, since DuckDB's parser takes no more.
func (p *preparer) qualifiedStar() bool {
	if p.afterOperand {
		return false
	}
	path := p.r.Path()
	if len(path) < 2 || !p.r.Peek().Is(".") || !p.r.Accept(".", "*") {
		return false
	}
	p.write(nameToken(strings.Join(path, aliasSeparator)))
	p.writeSQL(".*")
	return true
}

// reservedWords are names to Spark, and not to DuckDB.
var reservedWords = strings.Fields("ARRAY AT BY COLUMN DESC END GROUP LEFT LIMIT ORDER RIGHT TABLE")

// afterOperands follow a column's name, and none of the reservedWords where that is a keyword.
var afterOperands = strings.Fields("= ! > + - * / % | . AS IS IN AND OR THEN WHEN ELSE END ASC DESC")

// keywordAsName quotes such a word where it is a whole operand, and a unit of time where it is an alias without AS.
func (p *preparer) keywordAsName() bool {
	word := p.r.Next()
	endsItem := p.r.Done() || p.r.Peek().IsAny(",", "FROM")
	next := p.r.Peek()
	endsOperand := endsItem || next.IsAny(afterOperands...) || next.Is("<") && !word.Is("ARRAY")
	isFirst := p.depth == 0 && p.out == nil
	isOperand := !p.afterOperand && !isFirst && !p.previous.Is("ALL") && word.IsAny(reservedWords...) && endsOperand
	isAlias := p.afterOperand && isUnit(word) && endsItem && !p.previous.Is("INTERVAL")
	if isOperand || isAlias {
		p.write(nameToken(word.Text))
	}
	return isOperand || isAlias
}
