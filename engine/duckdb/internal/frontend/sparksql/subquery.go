package sparksql

import "github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"

// logical translates AND, OR and NOT, and an IN (query) that is directly under those.
//
// Spark runs such an IN as a join, so it is never NULL: where that would be its value, it counts against the whole.
// unknown is what the NULL becomes, "false" or "true". It is empty in a WHERE, to which that makes no difference.
func (s *scope) logical(n syntax.Node, unknown string) expr {
	switch n.Kind() {
	case "OPERATOR_NOT":
		opposite := map[string]string{"false": "true", "true": "false"}[unknown]
		return s.invoke("not", s.logical(operandsOf(n)[0], opposite))
	case "CONJUNCTION_AND", "CONJUNCTION_OR":
		operands := mapped(operandsOf(n), func(operand syntax.Node) expr { return s.logical(operand, unknown) })
		return s.invoke(operatorNames[n.Kind()], operands...)
	case "SUBQUERY":
		e := s.subquery(n)
		if n.Text("subquery_type") != "ANY" || unknown == "" {
			return e
		}
		return withName(plain(Boolean, "coalesce($1, "+unknown+")", e), e.name)
	}
	return s.value(n)
}

func (s *scope) subquery(n syntax.Node) expr {
	query, err := s.query(n.Child("subquery").Child("node"), nil)
	if err != nil {
		return expr{err: err}
	}
	result := expr{typ: Boolean, traits: hasSubquery | hasColumn}
	switch kind := n.Text("subquery_type"); {
	case kind == "EXISTS":
		result.sql, result.name = "(EXISTS ("+query.sql+"))", "exists()"
	case kind == "SCALAR" && len(query.columns) == 1:
		result.sql, result.name, result.typ = "("+query.sql+")", "scalarsubquery()", query.columns[0].typ
	case kind == "SCALAR":
		return invalid("A subquery that is a value must have one column")
	case kind == "ANY" && n.Text("comparison_type") == "COMPARE_EQUAL":
		return s.inSubquery(n.Child("child"), query)
	default:
		return refuse("a comparison with ANY or ALL of a subquery")
	}
	return result
}

// inSubquery is a IN (query) or (a, b) IN (query).
func (s *scope) inSubquery(left syntax.Node, query relation) expr {
	nodes := []syntax.Node{left}
	if functionName(left) == "row" && len(query.columns) > 1 {
		nodes = argumentsOf(left)
	}
	if len(nodes) != len(query.columns) {
		return invalid("IN compares %d values with a subquery of %d columns", len(nodes), len(query.columns))
	}
	values := s.values(nodes)
	alias := s.newAlias("subquery")
	columns := query.references(alias)
	for i := range values {
		pair := forComparison(values[i], columns[i])
		values[i], columns[i] = pair[0], pair[1]
	}
	rows := fill(Void, "SELECT $* FROM "+query.as(alias), columns)
	if len(values) == 1 {
		return withName(fill(Boolean, "($1 IN ($2))", []expr{values[0], rows}), "in(listquery())").with(hasSubquery)
	}
	// DuckDB takes rows with NULLs for equal or unequal, where Spark does not know.
	for i := range values {
		values[i] = fill(Boolean, "($1 = $2)", []expr{values[i], columns[i]})
	}
	match := infix("AND", values)
	exists := "EXISTS (SELECT 1 FROM " + query.as(alias) + " WHERE "
	template := "CASE WHEN " + exists + "$1) THEN true WHEN " + exists + "$1 IS NULL) THEN NULL ELSE false END"
	return withName(fill(Boolean, template, []expr{match}), "in(listquery())").with(hasSubquery)
}
