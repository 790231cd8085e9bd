package sparksql

import (
	"strconv"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// Markers are the calls in which Prepare carries to the syntax tree what DuckDB's parser would refuse or lose.
// None is left in the SQL that runs.
const (
	// numberMarker has a number with a suffix, and intervalMarker the parts of an INTERVAL. All are strings.
	numberMarker   = "spark number"
	intervalMarker = "spark interval"
	// aliasMarker has a field of a struct and its name.
	aliasMarker = "spark alias"
	// starMarker is a * that is the only argument, and ignoreNullsMarker a last argument that stands for IGNORE NULLS.
	starMarker        = "spark star"
	ignoreNullsMarker = "spark ignore nulls"
	// anyMarker and allMarker have the patterns of LIKE ANY and LIKE ALL.
	anyMarker = "spark any"
	allMarker = "spark all"
	// concatMarker makes a || b into a + marker() + b, which has Spark's precedence.
	concatMarker = "spark concat"
	// bitsMarker makes a ^ b into a & marker('^', depth) & b, and likewise for the other operators on bits. DuckDB gives
	// them all one precedence, and its tree has no brackets. So the marker says in how many the operator stands.
	bitsMarker = "spark bits"
	// keysMarker is in a first grouping set that only lists the keys of GROUP BY a, b GROUPING SETS (...), in order.
	keysMarker = "spark keys"
	// outerMarker is around the generator of a LATERAL VIEW OUTER.
	outerMarker = "spark outer"
	// aliasSeparator is between the names of explode(m) AS (k, v) or of a.b.*, which become one name.
	aliasSeparator = "\x1f"
)

// marked translates a call that is or holds a marker. ok is false for any other.
func (s *scope) marked(name string, n syntax.Node) (_ expr, ok bool) {
	args := argumentsOf(n)
	switch {
	case name == numberMarker && len(args) == 1:
		return number(textOf(args[0])), true
	case name == intervalMarker && len(args) > 0:
		return withName(intervalLiteral(mapped(args, textOf)), "INTERVAL "+joined(args, " ", textOf)), true
	case name == aliasMarker && len(args) == 2:
		return s.value(args[0]).named(textOf(args[1])), true
	case name == outerMarker && len(args) == 1:
		return outer(s.expression(args[0])), true
	case len(args) != 2:
		return expr{}, false
	case name == "+" && isMarkedBy(concatMarker, args[0]):
		return s.concatenation(n), true
	case name == "&" && isMarkedBy(bitsMarker, args[0]):
		return s.bits(n), true
	case functionName(args[1]) == anyMarker || functionName(args[1]) == allMarker:
		return s.likeSeveral(n), true
	}
	return expr{}, false
}

func textOf(constant syntax.Node) string { return constant.Child("literal").Text("text") }

// isMarkedBy reports whether a node is the first half of a marked operator: its left operand and the marker.
func isMarkedBy(marker string, n syntax.Node) bool {
	args := argumentsOf(n)
	return len(args) == 2 && functionName(args[1]) == marker
}

// splitChain returns the operands of a run of marked operators, and the markers between them.
func splitChain(marker string, n syntax.Node) (operands, markers []syntax.Node) {
	args := argumentsOf(n)
	if n["is_operator"] != true || len(args) != 2 || !isMarkedBy(marker, args[0]) {
		return []syntax.Node{n}, nil
	}
	half := argumentsOf(args[0])
	operands, markers = splitChain(marker, half[0])
	return append(operands, args[1]), append(markers, half[1])
}

func (s *scope) concatenation(n syntax.Node) expr {
	operands, _ := splitChain(concatMarker, n)
	return s.invoke("concat", s.values(operands)...)
}

// bitsPrecedence is higher for the operators that bind more tightly.
var bitsPrecedence = map[string]int{"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, ">>>": 4}

// bits applies a run of operators on bits in Spark's order.
func (s *scope) bits(n syntax.Node) expr {
	nodes, markers := splitChain(bitsMarker, n)
	var operators []string
	var ranks []int
	for _, marker := range markers {
		args := mapped(argumentsOf(marker), textOf)
		if len(args) != 2 {
			return refuse("the function %s", bitsMarker)
		}
		depth, _ := strconv.Atoi(args[1])
		operators = append(operators, args[0])
		ranks = append(ranks, depth*len(bitsPrecedence)+bitsPrecedence[args[0]])
	}
	operands := s.values(nodes)
	// apply computes the operands from first to last. It splits them at the loosest operator that is furthest right.
	var apply func(first, last int) expr
	apply = func(first, last int) expr {
		if first == last {
			return operands[first]
		}
		loosest := first
		for i := first; i < last; i++ {
			if ranks[i] <= ranks[loosest] {
				loosest = i
			}
		}
		return s.invoke(operators[loosest], apply(first, loosest), apply(loosest+1, last))
	}
	return apply(0, len(operands)-1)
}

// likeSeveral is LIKE ANY or LIKE ALL, also with NOT or as ILIKE.
func (s *scope) likeSeveral(n syntax.Node) expr {
	args := n.Children("arguments")
	patterns := args[1].Child("expression")
	var tests []expr
	for _, pattern := range patterns.Children("arguments") {
		tests = append(tests, s.function(n.With("arguments", []syntax.Node{args[0], pattern})))
	}
	switch {
	case len(tests) == 0:
		return invalid("LIKE ANY and LIKE ALL take at least one pattern")
	case len(tests) == 1:
		return tests[0]
	case tests[0].has(volatile):
		return refuse("LIKE ANY or LIKE ALL of a random value")
	case functionName(patterns) == anyMarker:
		return s.invoke("or", tests...)
	}
	return s.invoke("and", tests...)
}
