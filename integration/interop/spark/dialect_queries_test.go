//go:build interop

package spark

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// query is SELECT items rest. If it has no items, rest is all of it.
type query struct {
	// function is the one that it is an example of.
	function string
	items    []string
	rest     string
}

func newQuery(function, text string) query {
	tokens := sqltext.Hive.Scan(text).Tokens()
	outermost := tokens.Outermost()
	if !tokens[0].Is("SELECT") || outermost.Contains("DISTINCT", "UNION", "EXCEPT", "INTERSECT", "MINUS") {
		return query{function: function, rest: text}
	}
	end, depth := len(tokens), 0
	for i, token := range tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0 && token.IsAny("FROM", "WHERE", "LATERAL", "ORDER", "LIMIT"):
			end = min(end, i)
		}
	}
	return query{function, textsOf(tokens[1:end].Elements()), tokens[end:].Text()}
}

func textsOf(elements []sqltext.Tokens) (texts []string) {
	for _, element := range elements {
		texts = append(texts, element.Trim().Text())
	}
	return texts
}

func (q query) String() string {
	if q.items == nil {
		return q.rest
	}
	return strings.TrimSpace("SELECT " + strings.Join(q.items, ", ") + " " + q.rest)
}

func (q query) with(items ...string) query {
	q.items = items
	return q
}

// notOneValue matches an item that cannot be an argument: a star, a generator, or one with an alias.
var notOneValue = regexp.MustCompile(`(?i)\*$|^(\w*explode|inline|stack|json_tuple)\w*\(|\bAS \w+$`)

// isOneValue reports whether the query selects one expression.
func (q query) isOneValue() bool { return len(q.items) == 1 && !notOneValue.MatchString(q.items[0]) }

func (q query) isOrdered() bool {
	return sqltext.Hive.Scan(q.rest).Tokens().Outermost().Contains("ORDER")
}

func distinct(queries []query) []query {
	seen := map[string]bool{}
	return slices.DeleteFunc(queries, func(q query) bool {
		wasSeen := seen[q.String()]
		seen[q.String()] = true
		return wasSeen
	})
}

// argumentKinds has what is tried in place of each kind of argument. $0 is the argument, and the first match counts.
var argumentKinds = []struct {
	pattern *regexp.Regexp
	others  []string
}{
	{regexp.MustCompile(`(?s).*->.*`), nil},
	{regexp.MustCompile(`^-?\d+L?$`), []string{"NULL", "0", "-1", "-7", "100", maxInt, minInt}},
	{regexp.MustCompile(`^-?\d+\.\d+$`), []string{typedNull, "0.0", "-($0)", "99.995", "-2.5D", "double('NaN')", "1e300"}},
	{regexp.MustCompile(`^'\d{4}-\d\d-\d\d.*'$`), []string{"NULL", "''", "'2024-02-29'", "'1969-12-31 23:59:59.999999'"}},
	{regexp.MustCompile(`(?s)^r?['"].*['"]$`), []string{typedNull, "''", "' é😀ß,'", "upper($0)"}},
	{regexp.MustCompile(`(?i)^date ?['(].*`),
		[]string{typedNull, "DATE'2024-02-29'", "DATE'0001-01-01'", "DATE'9999-12-31'"}},
	{regexp.MustCompile(`(?i)^(timestamp\w*) ?'.*`), []string{typedNull, "$1'1969-12-31 23:59:59.999999'"}},
	{regexp.MustCompile(`(?i)^interval .*`), []string{typedNull, "-($0)"}},
	{regexp.MustCompile(`(?i)^(x ?'|unhex\(|encode\().*`), []string{typedNull, "X''", "X'00FF'"}},
	{regexp.MustCompile(`(?s)^array\(.*`), []string{typedNull, "slice($0, 1, 0)", "concat($0, array(NULL), $0)"}},
	{regexp.MustCompile(`(?s)^map(_from_arrays)?\(.*`), []string{typedNull, "map_filter($0, (k, v) -> false)"}},
	{regexp.MustCompile(`^(col\d?|c\d|[bxy])$`), []string{typedNull, "-$0", "$0 * 0", "$0 * 1.5", "nullif($0, 2)"}},
	{regexp.MustCompile(`(?s).+`), []string{typedNull}},
}

const (
	typedNull = "if(false, $0, NULL)"
	maxInt    = "2147483647"
	minInt    = "-2147483648"
)

// sizedByArgument are the functions that would fill the memory if they got maxInt or minInt.
var sizedByArgument = strings.Fields("repeat space lpad rpad array_repeat array_insert sequence format_number")

// variations returns queries like the examples, each with one argument replaced. To save time, a function's argument
// is varied only in the first example that has one of that kind there.
func variations(examples []query) (varied []query) {
	type place struct {
		function       string
		position, kind int
	}
	seen := map[place]bool{}
	for _, q := range examples {
		if len(q.items) == 0 {
			continue
		}
		last := len(q.items) - 1
		before, args, after := splitCall(q.items[last], q.function)
		for i, arg := range args {
			kind, others := othersFor(arg)
			at := place{q.function, i, kind}
			for _, other := range others {
				if seen[at] || (other == maxInt || other == minInt) && slices.Contains(sizedByArgument, q.function) {
					continue
				}
				call := before + strings.Join(slices.Concat(args[:i], []string{other}, args[i+1:]), ", ") + after
				varied = append(varied, q.with(append(q.items[:last:last], call)...))
			}
			seen[at] = true
		}
	}
	return distinct(varied)
}

func othersFor(arg string) (kind int, others []string) {
	for kind, k := range argumentKinds {
		if k.pattern.MatchString(arg) {
			for _, other := range k.others {
				others = append(others, k.pattern.ReplaceAllString(arg, other))
			}
			return kind, others
		}
	}
	return 0, nil
}

// splitCall cuts an expression around the arguments of its first call of a function. The operands of an operator
// are arguments too, once it is written as `+`(a, b).
func splitCall(expression, function string) (before string, args []string, after string) {
	tokens := sqltext.Hive.Scan(expression).Tokens()
	for i, token := range tokens {
		r := tokens[i+1:].Reader()
		inside, isCall := r.Group()
		if !isCall || !token.Is(strings.ToUpper(function)) {
			continue
		}
		if function == "overlay" {
			inside = sqltext.Hive.Scan(overlayKeyword.ReplaceAllString(inside.Text(), ",")).Tokens()
		}
		if inside.Outermost().Contains("FROM", "IN", "AS", "DISTINCT") {
			break
		}
		return tokens[:i+1].Text() + "(", textsOf(inside.Elements()), ") " + r.Rest().Text()
	}
	if left, right, isOperator := strings.Cut(expression, " "+function+" "); isOperator && function != "between" {
		return "`" + function + "`(", []string{left, right}, ")"
	}
	return "", nil, ""
}

var overlayKeyword = regexp.MustCompile(` (PLACING|FROM|FOR)\b`)
