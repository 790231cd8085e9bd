package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file makes calls of the operators DIV, RLIKE and <=>, since DuckDB has none with both their meaning and their
// precedence. It finds their operands in one pass, by these levels of Spark's grammar:
//
//	term        operands with * / % DIV between them
//	value       terms with + - || & | ^ between them, which a comparison takes on its right
//	comparison  values with = < > <=> between them, which a comparison or RLIKE takes on its left
//
// Anything else, such as a comma, AND or an alias, ends all three.

// nowhere stands for the index of a token where there is none.
const nowhere = -1

// nest is the state of the pass within one pair of brackets, or within one CASE.
type nest struct {
	// These are the indexes at which the current term and comparison start.
	term, comparison int
	// These close the calls whose second argument is the current term or value.
	afterTerm, afterValue string

	isCase, inInterval bool
	// inSet is true in the SET of an UPDATE. isTarget is true there before each =, which is no comparison.
	inSet, isTarget bool
}

type operatorPass struct {
	*edits
	r     sqltext.Reader
	nests []nest
	// last is the index of the last token that was read. hasOperand means that it ended an operand.
	last       int
	hasOperand bool
	// forNullSafe chooses <=>. Otherwise the pass rewrites DIV and RLIKE.
	forNullSafe bool
}

func rewriteOperators(statement sqltext.Tokens, forNullSafe bool) sqltext.Tokens {
	p := operatorPass{edits: newEdits(statement), r: statement.Reader(), last: nowhere, forNullSafe: forNullSafe}
	p.open(false)
	for !p.r.Done() {
		p.step()
	}
	p.endComparison()
	return p.apply()
}

func (p *operatorPass) nest() *nest { return &p.nests[len(p.nests)-1] }

func (p *operatorPass) open(isCase bool) {
	p.nests = append(p.nests, nest{term: nowhere, comparison: nowhere, isCase: isCase})
	p.hasOperand = false
}

// take reads some tokens, after which there is an operand or not.
func (p *operatorPass) take(count int, endsOperand bool) {
	for ; count > 0 && !p.r.Done(); count-- {
		p.last = p.index(p.r)
		p.r.Next()
	}
	p.hasOperand = endsOperand
}

// begin notes that the next token is part of an operand.
func (p *operatorPass) begin() {
	n := p.nest()
	if n.term == nowhere {
		n.term = p.index(p.r)
	}
	if n.comparison == nowhere {
		n.comparison = n.term
	}
}

// closeCall writes the end of a call after the last token, if one is due.
func (p *operatorPass) closeCall(due *string) {
	if *due != "" {
		p.append(p.last, *due)
		*due = ""
	}
}

func (p *operatorPass) endTerm() {
	n := p.nest()
	p.closeCall(&n.afterTerm)
	n.term, n.inInterval = nowhere, false
}

func (p *operatorPass) endValue() {
	p.endTerm()
	p.closeCall(&p.nest().afterValue)
}

func (p *operatorPass) endComparison() {
	p.endValue()
	p.nest().comparison = nowhere
}

// reservedWords are neither an operand nor a part of one. DuckDB takes none of them for a column.
var reservedWords = strings.Fields(`SELECT DISTINCT ALL FROM WHERE HAVING QUALIFY ON USING AND OR NOT IS IN LIKE ILIKE
	BETWEEN WHEN THEN ELSE AS LIMIT DEFAULT RETURNING FOR BOTH LEADING TRAILING TABLE INTO JOIN WITH COLUMN
	UNION INTERSECT EXCEPT ORDER GROUP WINDOW`)

func (p *operatorPass) step() {
	next, n := p.r.Peek(), p.nest()
	switch {
	case strings.HasPrefix(next.Text, "/*"):
		p.r.Next() // A hint.
	case p.last != nowhere && p.statement[p.last].Is(".") && next.IsName() && !next.Is("DIV"):
		p.take(1, true)
	case next.IsAny("(", "[", "{", "CASE"):
		if p.hasOperand && next.IsAny("{", "CASE") {
			p.endComparison()
		}
		p.begin()
		p.take(1, false)
		p.open(next.Is("CASE"))
	case len(p.nests) > 1 && (next.IsAny(")", "]", "}") || next.Is("END") && n.isCase):
		p.endComparison()
		p.nests = p.nests[:len(p.nests)-1]
		p.take(1, true)
	case p.hasOperand && (p.takeSuffix() || p.takeOperator()):
	case next.IsAny(reservedWords...) || next.IsAny(",", ":") || p.hasOperand && next.IsAny("BY", "SET", "ESCAPE"):
		p.endComparison()
		n.inSet = next.Is("SET") || n.inSet && !next.IsAny("FROM", "WHERE", "WHEN", "RETURNING")
		n.isTarget = n.inSet && next.IsAny("SET", ",")
		p.take(1, false)
	case next.Kind == sqltext.Symbol && !next.IsAny("*", "?", "+", "-", "~", ".", "$"):
		p.endComparison()
		p.take(1, false)
	default:
		p.takeOperand()
	}
}

// takeOperand reads the start of an operand. After another operand, that is an alias or a keyword of no concern.
func (p *operatorPass) takeOperand() {
	if p.hasOperand {
		p.endComparison()
	}
	p.begin()
	ahead := p.r
	next := ahead.Next()
	isInterval := next.Is("INTERVAL") && (!ahead.Peek().IsName() && !ahead.Done() && ahead.Peek().Kind != sqltext.Symbol ||
		ahead.Peek().Is("("))
	p.nest().inInterval = p.nest().inInterval || isInterval
	p.take(1, !isInterval && !next.IsAny("+", "-", "~", ".", "$"))
}

var intervalUnits = strings.Fields(`YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES SECOND SECONDS
	MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS TO`)

// Suffixes go on with an operand. After an open one there is more of it.
var (
	openSuffixes   = []string{".", ": :", "OVER", "FILTER", "WITHIN GROUP", "COLLATE", "AT TIME ZONE"}
	closedSuffixes = []string{"IGNORE NULLS", "RESPECT NULLS", "PRECISION", "WITH TIME ZONE", "WITHOUT TIME ZONE"}
)

// takeSuffix reads more of the current operand, if that goes on.
func (p *operatorPass) takeSuffix() bool {
	next, last := p.r.Peek(), p.statement[p.last]
	// The lexer cuts 1e-3 in three.
	isExponent := last.Kind == sqltext.Number && strings.HasSuffix(strings.ToLower(last.Text), "e") && next.IsAny("+", "-")
	isLiteral := next.Kind == sqltext.String && (last.Kind == sqltext.String || last.Kind == sqltext.Word)
	if isExponent || isLiteral || p.nest().inInterval && next.IsAny(intervalUnits...) {
		p.take(1, !isExponent)
		return true
	}
	return p.takePhrase(openSuffixes, false) || p.takePhrase(closedSuffixes, true)
}

// takePhrase reads one of the phrases, if one comes next.
func (p *operatorPass) takePhrase(phrases []string, endsOperand bool) bool {
	count := p.lengthOf(phrases...)
	if count > 0 {
		p.take(count, endsOperand)
	}
	return count > 0
}

// lengthOf returns how many tokens the first of the phrases has that comes next, or 0.
func (p *operatorPass) lengthOf(phrases ...string) int {
	for _, phrase := range phrases {
		if ahead := p.r; ahead.Accept(strings.Fields(phrase)...) {
			return strings.Count(phrase, " ") + 1
		}
	}
	return 0
}

// takeOperator reads a binary operator, if one comes next. The lexer gives those one character at a time.
func (p *operatorPass) takeOperator() bool {
	n := p.nest()
	switch {
	case p.isWordOperator("DIV"):
		p.closeCall(&n.afterTerm)
		p.makeCall(n.term, 1, HelperPrefix+"div(")
		n.afterTerm = ")"
	case p.isWordOperator("RLIKE", "REGEXP"):
		p.endValue()
		p.makeCall(n.comparison, 1, HelperPrefix+"rlike(")
		n.afterValue = ")"
	case p.isWordOperator("NOT RLIKE", "NOT REGEXP"):
		p.endValue()
		p.makeCall(n.comparison, 2, "(NOT "+HelperPrefix+"rlike(")
		n.afterValue = "))"
	case p.forNullSafe && p.lengthOf("< = >") > 0:
		p.endValue()
		p.makeCall(n.comparison, 3, HelperPrefix+"null_safe_equal(")
		n.afterValue = ")"
	case p.lengthOf("/ /", "*", "/", "%") > 0:
		p.closeCall(&n.afterTerm)
		p.take(p.lengthOf("/ /", "*", "/", "%"), false)
	// These are the arrows of a lambda and of a named argument.
	case p.lengthOf("- >", "= >") > 0 && p.lengthOf("- > >") == 0, n.isTarget && p.lengthOf("=") > 0:
		p.endComparison()
		n.isTarget = false
		p.take(p.lengthOf("- >", "= >", "="), false)
	case p.lengthOf(valueOperators...) > 0:
		p.endTerm()
		p.take(p.lengthOf(valueOperators...), false)
	case p.lengthOf(comparisons...) > 0:
		p.endValue()
		p.take(p.lengthOf(comparisons...), false)
	default:
		return false
	}
	return true
}

var (
	valueOperators = []string{"- > >", "| |", "< <", "> >", "+", "-", "&", "|", "^"}
	comparisons    = []string{"< = >", "< =", "> =", "< >", "! =", "= =", "=", "<", ">"}
)

// isWordOperator reports whether one of the phrases comes next, with an operand after it. Without one it is an alias.
func (p *operatorPass) isWordOperator(phrases ...string) bool {
	ahead := p.r
	if p.forNullSafe || p.nest().term == nowhere || !acceptPhrase(&ahead, phrases) || ahead.Done() {
		return false
	}
	next := ahead.Next()
	isJoin := next.IsAny("LEFT", "RIGHT", "FULL", "INNER", "CROSS") && !ahead.Peek().Is("(")
	return !next.IsAny(reservedWords...) && !next.IsAny(",", ")") && !isJoin
}

// makeCall opens a call at the index start, and puts a comma in place of the operator, which has count tokens.
func (p *operatorPass) makeCall(start, count int, opening string) {
	at := p.index(p.r)
	if start == nowhere {
		start = at
	}
	p.take(count, false)
	p.prepend(start, " "+opening)
	p.replace(at, p.last+1, ",")
}
