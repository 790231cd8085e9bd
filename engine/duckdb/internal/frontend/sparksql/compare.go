package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

func isOrderable(t Type) bool { return !t.contains(mapKind) && !t.contains(otherKind) }

func comparison(operator string) function {
	return takes(Any, Any).with(func(c *call) expr { return compare(c.args[0], operator, c.args[1]) })
}

// compare applies one of DuckDB's comparisons as Spark would.
func compare(left expr, operator string, right expr) expr {
	switch {
	case left.typ.isDecimal() && right.typ.isIntegral():
		right = decimalOperand(right, left.typ)
	case right.typ.isDecimal() && left.typ.isIntegral():
		left = decimalOperand(left, right.typ)
	}
	if isWallTimeAndInstant(left, right) || isWallTimeAndInstant(right, left) {
		return compareAcrossZone(left, operator, right)
	}
	operands := forComparison(left, right)
	if slices.Contains([]string{"<", "<=", ">", ">="}, operator) {
		operands = mapped(operands, sortKey)
	}
	return plain(Boolean, "($1 "+operator+" $2)", operands...)
}

// forComparison casts values so that they can be compared.
func forComparison(values ...expr) []expr {
	// DuckDB compares these rightly, and a cast on a column could keep a condition from becoming a seek.
	if !slices.ContainsFunc(values, func(e expr) bool { return !e.typ.isIntegral() }) {
		return values
	}
	// The names of structs' fields play no part.
	values = mapped(values, func(e expr) expr { return cast(e, withFieldNamesOf(values[0].typ, e.typ)) })
	return mapped(unify(values...), func(e expr) expr {
		if e.err == nil && !isOrderable(e.typ) {
			return invalid("Values of the type %s cannot be compared", e.typ)
		}
		return e
	})
}

func withFieldNamesOf(model, t Type) Type {
	if !t.is(model) || len(t.fields) != len(model.fields) {
		return t
	}
	t.fields = slices.Clone(t.fields)
	for i, f := range model.fields {
		t.fields[i] = field{f.name, withFieldNamesOf(f.typ, t.fields[i].typ)}
	}
	return t
}

// sortKey returns what DuckDB sorts as Spark sorts e. Inside a nested value, Spark puts NULL first and DuckDB last.
// The key of such a value is good for nothing else.
func sortKey(e expr) expr {
	key := Type{kind: otherKind}
	marked := func(part expr) expr { return plain(key, "row($1 IS NOT NULL, $2)", part, sortKey(part)) }
	switch {
	case e.err != nil:
	case !isOrderable(e.typ) && e.typ.kind != otherKind:
		return invalid("Values of the type %s cannot be sorted", e.typ)
	case e.typ.isArray():
		element := lambda(func(x ...expr) expr { return marked(x[0]) }, e.typ.element())
		return plain(key, "list_transform($1, $2)", e, element)
	case e.typ.isStruct():
		return share(func(value ...expr) expr {
			args := []expr{value[0]}
			for i := range e.typ.fields {
				args = append(args, marked(fieldAt(value[0], i)))
			}
			return plain(key, "CASE WHEN $1 IS NOT NULL THEN row($2*) END", args...)
		}, e)
	}
	return e
}

func between(c *call) expr {
	test := func(x ...expr) expr {
		return plain(Boolean, "($1 AND $2)", compare(x[0], ">=", x[1]), compare(x[0], "<=", x[2]))
	}
	// A column stays in plain sight, for seeks.
	if !isCostly(c.args[0], 2) {
		return test(c.args...)
	}
	return share(test, c.args...)
}

func in(c *call) expr { return plain(Boolean, "($1 IN ($2*))", forComparison(c.args...)...) }

// sortTerm is an item of an ORDER BY.
type sortTerm struct {
	value                  expr
	descending, nullsFirst bool
}

// newSortTerm takes the direction from the tree. In Spark, NULL is the smallest value unless the item says otherwise.
func newSortTerm(value expr, order syntax.Node) sortTerm {
	descending := order.Kind() == "DESCENDING"
	nulls := order.Text("null_order")
	return sortTerm{value, descending, nulls == "NULLS FIRST" || nulls != "NULLS LAST" && !descending}
}

// direction returns what follows the term's key, such as "ASC NULLS FIRST".
func (t sortTerm) direction() string {
	direction, nulls := "ASC", " NULLS LAST"
	if t.descending {
		direction = "DESC"
	}
	if t.nullsFirst {
		nulls = " NULLS FIRST"
	}
	return direction + nulls
}

// orderBy returns "ORDER BY ..." for one or more terms, as an expression that can go into a template.
func orderBy(terms []sortTerm) expr {
	var keys []expr
	var items []string
	for i, term := range terms {
		keys = append(keys, notLiteral(sortKey(term.value)))
		items = append(items, fmt.Sprintf("$%d %s", i+1, term.direction()))
	}
	return fill(Void, "ORDER BY "+strings.Join(items, ", "), keys)
}

// notLiteral keeps DuckDB from taking a constant in an ORDER BY or a GROUP BY for a position, or refusing it.
func notLiteral(e expr) expr {
	if e.has(isLiteral | isNullLiteral) {
		return plain(Boolean, "($1 IS NULL)", e)
	}
	return e
}
