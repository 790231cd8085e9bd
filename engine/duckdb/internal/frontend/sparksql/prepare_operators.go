package sparksql

import (
	"strconv"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// operator rewrites the symbols that DuckDB lacks, or gives another meaning or precedence.
func (p *preparer) operator() bool {
	switch {
	case p.acceptSymbols("<=>"):
		p.writeSQL("IS NOT DISTINCT FROM")
	case p.acceptSymbols("||"):
		p.writeMarked("+", concatMarker)
	case p.acceptSymbols("!="), p.acceptSymbols("<>"):
		p.writeSQL("<>")
	case p.acceptSymbols("!>"), p.acceptSymbols("<="):
		p.writeSQL("<=")
	case p.acceptSymbols("!<"), p.acceptSymbols(">="):
		p.writeSQL(">=")
	case p.acceptSymbols("->"):
		p.writeSQL("->")
	case p.acceptSymbols("=="):
		p.writeSQL("=")
	case p.acceptSymbols("!"):
		p.writeSQL("NOT")
	case p.acceptSymbols("//"), p.acceptSymbols("**"):
		return p.fail(unsupported("the operators // and **"))
	case p.acceptSymbols("~"):
		return p.complement()
	case p.r.Peek().IsAny("+", "-") && !p.afterOperand:
		p.writeSQL(p.r.Next().Text) // DuckDB would read *- as one operator.
	default:
		return p.bitsOperator()
	}
	return true
}

func (p *preparer) bitsOperator() bool {
	for _, operator := range []string{">>>", ">>", "<<", "&", "^", "|"} {
		if p.acceptSymbols(operator) {
			p.writeMarked("&", bitsMarker, stringTokens(operator), stringTokens(strconv.Itoa(p.depth)))
			return true
		}
	}
	return false
}

// acceptSymbols reads an operator, which the lexer gives one character at a time.
func (p *preparer) acceptSymbols(operator string) bool {
	rest := p.r.Rest()
	for i := range len(operator) {
		if i >= len(rest) || !rest[i].Is(operator[i:i+1]) {
			return false
		}
	}
	p.r = rest[len(operator):].Reader()
	return true
}

func (p *preparer) writeMarked(operator, marker string, args ...sqltext.Tokens) {
	p.writeSQL(operator)
	p.writeCall(marker, args...)
	p.writeSQL(operator)
}

// complement makes a call of ~x, which in DuckDB binds less tightly than + does.
func (p *preparer) complement() bool {
	if p.afterOperand {
		return p.fail(unsupported("~ between two operands (use RLIKE)"))
	}
	start := p.r
	for p.r.AcceptAny("+", "-", "~") {
	}
	if p.r.Path() == nil && !p.r.Peek().Is("(") {
		nextToken(&p.r)
	}
	p.r.Group()
	p.writeCall("~", p.inside(readSince(start, p.r)))
	return true
}

// wordOperator rewrites DIV, RLIKE and LIKE ANY into operators of the same precedence.
func (p *preparer) wordOperator() bool {
	if !p.afterOperand || p.previous.Is(".") {
		return false
	}
	not := ""
	if p.r.AcceptAny("NOT", "!") {
		not = "NOT "
	}
	word := p.r.Next()
	next := p.r.Peek()
	isAlias := p.r.Done() || next.IsAny(",", "FROM")
	switch {
	case word.Is("DIV") && not == "" && !isAlias:
		p.writeSQL("//")
	case word.IsAny("RLIKE", "REGEXP") && !isAlias:
		p.writeSQL(not + "SIMILAR TO")
	case word.Is("IS") && p.r.Accept("NOT") && p.r.Peek().IsAny("TRUE", "FALSE"):
		p.writeSQL("IS DISTINCT FROM") // DuckDB's parser would cast any value to a boolean.
	case word.Is("IS") && next.IsAny("TRUE", "FALSE"):
		p.writeSQL("IS NOT DISTINCT FROM")
	case word.Is("SIMILAR") && next.Is("TO"):
		return p.fail(unsupported("SIMILAR TO"))
	case word.IsAny("LIKE", "ILIKE") && p.r.AcceptAny("ANY", "SOME", "ALL"):
		patterns, ok := p.r.Group()
		if !ok {
			return false
		}
		marker := anyMarker
		if next.Is("ALL") {
			marker = allMarker
		}
		p.writeSQL(not + word.Text)
		p.writeCall(marker, p.inside(patterns))
	case word.IsAny("LIKE", "ILIKE", "IN", "BETWEEN") && not != "":
		p.writeSQL(not + word.Text)
	default:
		return false
	}
	return true
}
