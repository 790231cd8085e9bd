package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// keywordFunctions have a name that is a keyword where a bracket follows it and no operand comes before.
var keywordFunctions = strings.Fields("not in between when case cast and or")

// timeUnits can be the first argument of the functions in unitFunctions, without quotes.
var timeUnits = strings.Fields("YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND")

// unitFunctions has the function that each name means if it has a unit and two more arguments.
var unitFunctions = map[string]string{
	"timestampadd": "timestampadd", "dateadd": "timestampadd", "date_add": "timestampadd",
	"timestampdiff": "timestampdiff", "datediff": "timestampdiff", "date_diff": "timestampdiff",
	"timediff": "timestampdiff",
}

// keywordSeparators has the keywords that can stand for commas in a function's arguments.
var keywordSeparators = map[string][]string{
	"substring": {"FROM", "FOR"}, "substr": {"FROM", "FOR"}, "overlay": {"PLACING", "FROM", "FOR"},
	"position": {"IN"}, "extract": {"FROM"}, "trim": {"FROM"},
}

// call puts the name of one of Spark's functions in quotes, and gives it plain arguments.
func (p *preparer) call() bool {
	word := p.r.Next()
	name := strings.ToLower(word.Text)
	if word.Kind != sqltext.Word || p.afterOperand || slices.Contains(keywordFunctions, name) {
		return false
	}
	if parserNames[name] != "" && name != "row" && p.r.Peek().Is("(") {
		return p.fail(unsupported("the function %s", name))
	}
	isKnown := allFunctions()[name] != nil || keywordSeparators[name] != nil || name == "grouping_id"
	inside, isCall := p.r.Group()
	if !isKnown || !isCall {
		return false
	}
	if first := inside.Reader(); slices.Contains([]string{"exists", "any", "some"}, name) && startsSubquery(first) {
		return false
	}
	name, args := p.arguments(name, inside)
	p.writeCall(name, p.withSuffixes(args)...)
	return true
}

func startsSubquery(r sqltext.Reader) bool {
	for r.Accept("(") {
	}
	return r.Peek().StartsQuery()
}

// arguments returns the function that a call means, and its arguments, rewritten.
func (p *preparer) arguments(name string, inside sqltext.Tokens) (string, []sqltext.Tokens) {
	r := inside.Reader()
	if name == "trim" && slices.ContainsFunc(inside.Outermost(), func(t sqltext.Token) bool { return t.Is("FROM") }) {
		side := strings.ToUpper(r.Peek().Text)
		if r.AcceptAny("BOTH", "LEADING", "TRAILING") {
			name = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}[side]
		}
		r.Accept("FROM")
		inside = r.Rest()
	}
	var args []sqltext.Tokens
	separators := []string{","}
	for _, keyword := range []string{name, strings.TrimLeft(name, "lr")} {
		separators = append(separators, keywordSeparators[keyword]...)
	}
	for r = inside.Reader(); !r.Done(); r.Next() {
		args = append(args, readUntil(&r, separators...))
	}
	isWord := len(args) > 0 && len(args[0]) == 1
	switch {
	case isWord && name == "extract":
		args[0] = stringTokens(args[0][0].Value)
	case isWord && len(args) == 3 && unitFunctions[name] != "" && args[0][0].IsAny(timeUnits...):
		name, args[0] = unitFunctions[name], stringTokens(strings.ToUpper(args[0][0].Value))
	case isWord && len(args) == 1 && args[0][0].Is("*") && name != "count":
		return name, []sqltext.Tokens{p.marker(starMarker)}
	}
	return name, mapped(args, p.argument)
}

// argument rewrites one, which in a struct may have an alias.
func (p *preparer) argument(argument sqltext.Tokens) sqltext.Tokens {
	r := argument.Reader()
	value := p.inside(readUntil(&r, "AS", "IGNORE"))
	switch {
	case r.AcceptRest("IGNORE", "NULLS"):
		return slices.Concat(value, sqltext.Tokens{sqltext.Verbatim(",")}, p.marker(ignoreNullsMarker))
	case r.Accept("AS") && len(r.Rest()) == 1:
		return p.marker(aliasMarker, value, stringTokens(r.Peek().Value))
	}
	return append(append(value, space), r.Rest()...)
}

func (p *preparer) marker(name string, args ...sqltext.Tokens) sqltext.Tokens {
	var marker preparer
	marker.writeCall(name, args...)
	return marker.out
}

// withSuffixes moves the WITHIN GROUP or the IGNORE NULLS after a call into its arguments.
func (p *preparer) withSuffixes(args []sqltext.Tokens) []sqltext.Tokens {
	if p.r.Accept("IGNORE", "NULLS") {
		return append(args, p.marker(ignoreNullsMarker))
	}
	if p.r.Accept("RESPECT", "NULLS") || !p.r.Accept("WITHIN", "GROUP") {
		return args
	}
	order, _ := p.r.Group()
	if len(args) == 0 {
		return []sqltext.Tokens{p.inside(order)}
	}
	last := len(args) - 1
	args[last] = slices.Concat(args[last], sqltext.Tokens{space}, p.inside(order))
	return args
}
