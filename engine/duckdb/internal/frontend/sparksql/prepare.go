package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Prepare rewrites what DuckDB's parser would refuse or misread in one of Spark's statements. It comes before
// hivesql, and the outcome is good only for Translate. The tokens were read by Hive's rules.
func Prepare(statement sqltext.Tokens) (sqltext.Tokens, error) {
	if statement[0].IsAny(withoutExpressions...) {
		return statement, nil
	}
	var err error
	prepared := (&preparer{err: &err}).run(statement)
	return prepared.Trim(), err
}

// preparer rewrites the tokens that are directly inside one pair of brackets.
type preparer struct {
	r   sqltext.Reader
	out sqltext.Tokens
	// depth counts the brackets around the tokens.
	depth int
	// previous is the last token that was written and is not blank. afterOperand says that it may end an operand.
	previous     sqltext.Token
	afterOperand bool
	// listEnd is at the keyword that ends the list of the last comma. It is nil before the first comma.
	listEnd *sqltext.Reader
	// err gets the first error of the whole statement.
	err *error
}

// beforeOperands are the keywords after which an operand starts.
var beforeOperands = strings.Fields(`SELECT DISTINCT ALL WHERE HAVING QUALIFY ON BY AND OR NOT BETWEEN LIKE ILIKE TO
	CASE WHEN THEN ELSE FROM DEFAULT LIMIT OFFSET VALUES JOIN LATERAL USING AS SET`)

func (p *preparer) run(tokens sqltext.Tokens) sqltext.Tokens {
	rules := []func() bool{
		p.literal, p.interval, p.typeName, p.operator, p.wordOperator, p.lateralView, p.inlineTable, p.groupingSuffix,
		p.selectItem, p.join, p.commaBeforeJoin, p.qualifiedStar, p.keywordAsName, p.call, p.brackets,
	}
	for p.r = tokens.Reader(); !p.r.Done(); {
		start := p.r
		isRewritten := slices.ContainsFunc(rules, func(rule func() bool) bool {
			p.r = start
			return rule()
		})
		if !isRewritten {
			p.r = start
			p.write(p.r.Next())
		}
		// The blanks stay, since they keep tokens apart.
		p.out = append(p.out, start.Rest()[len(readSince(start, p.r)):len(start.Rest())-len(p.r.Rest())]...)
	}
	return p.out
}

// inside returns the tokens of a pair of brackets, rewritten.
func (p *preparer) inside(tokens sqltext.Tokens) sqltext.Tokens {
	return (&preparer{depth: p.depth + 1, err: p.err}).run(tokens)
}

func (p *preparer) write(tokens ...sqltext.Token) {
	for _, token := range tokens {
		p.out = append(p.out, token)
		if token.IsBlank() {
			continue
		}
		isColumn := p.previous.Is(".") || !p.afterOperand && token.IsAny("OFFSET", "LIMIT", "DEFAULT", "TO", "SET")
		isKeyword := token.IsAny(beforeOperands...) && !isColumn
		p.afterOperand = token.Kind != sqltext.Symbol && !isKeyword || token.IsAny(")", "]", "}", ".")
		p.previous = token
	}
}

// writeSQL writes text of this package's own, with a space at each end.
func (p *preparer) writeSQL(text string) { p.write(sqltext.Hive.Scan(" " + text + " ").Tokens()...) }

// writeCall writes a call whose name is in quotes, so that neither hivesql nor DuckDB's parser knows it.
func (p *preparer) writeCall(name string, args ...sqltext.Tokens) {
	p.write(space, nameToken(name), sqltext.Verbatim("("))
	for i, arg := range args {
		if i > 0 {
			p.writeSQL(",")
		}
		p.write(arg...)
	}
	p.writeSQL(")")
}

// fail records an error, and returns what a rule does that does not apply.
func (p *preparer) fail(err error) bool {
	if *p.err == nil {
		*p.err = err
	}
	return false
}

var space = sqltext.Token{Kind: sqltext.Space, Text: " ", Value: " "}

func nameToken(name string) sqltext.Token {
	return sqltext.Token{Kind: sqltext.QuotedName, Text: sqltext.Hive.QuoteName(name), Value: name}
}

func stringTokens(value string) sqltext.Tokens {
	return sqltext.Tokens{{Kind: sqltext.String, Text: sqltext.Hive.QuoteString(value), Value: value}}
}

// brackets rewrites what is inside a pair of them.
func (p *preparer) brackets() bool {
	// These hold no expressions of Spark's, and hivesql reads them.
	isKept := p.previous.IsAny("PARTITION", "TBLPROPERTIES", "OPTIONS")
	inside, ok := p.r.Group()
	if !ok {
		return false
	}
	switch {
	case isKept:
	case p.previous.IsAny("TUMBLE", "HOP"):
		r := inside.Reader()
		inside = append(p.inside(readUntil(&r, ",")), r.Rest()...)
	default:
		inside = p.inside(inside)
	}
	p.write(sqltext.Verbatim("("))
	p.write(inside...)
	p.write(sqltext.Verbatim(")"))
	return true
}
