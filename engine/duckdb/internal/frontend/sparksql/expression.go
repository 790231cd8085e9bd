package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// operatorNames has Spark's function for each kind of node that is no more than a call.
var operatorNames = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "!=", "COMPARE_LESSTHAN": "<", "COMPARE_LESSTHANOREQUALTO": "<=",
	"COMPARE_GREATERTHAN": ">", "COMPARE_GREATERTHANOREQUALTO": ">=", "COMPARE_NOT_DISTINCT_FROM": "<=>",
	"COMPARE_BETWEEN": "between", "COMPARE_IN": "in", "CONJUNCTION_AND": "and", "CONJUNCTION_OR": "or",
	"OPERATOR_NOT": "not", "OPERATOR_IS_NULL": "isnull", "OPERATOR_IS_NOT_NULL": "isnotnull",
	"OPERATOR_COALESCE": "coalesce",
}

// value translates an expression that must give one value.
func (s *scope) value(n syntax.Node) expr {
	e := s.expression(n)
	e.err = checkIsValue(e)
	return e
}

func (s *scope) values(nodes []syntax.Node) []expr { return mapped(nodes, s.value) }

// expression translates any expression, also a lambda or a generator.
func (s *scope) expression(n syntax.Node) expr {
	if err := s.ctx.Err(); err != nil {
		return expr{err: err}
	}
	if name, ok := operatorNames[n.Kind()]; ok {
		return s.invoke(name, s.values(operandsOf(n))...)
	}
	switch n.Kind() {
	case "VALUE_CONSTANT":
		return literal(n.Child("literal"))
	case "COLUMN_REF":
		return s.resolve(n.Texts("column_names"))
	case "FUNCTION":
		return s.function(n)
	case "OPERATOR_CAST":
		return s.cast(n)
	case "COMPARE_DISTINCT_FROM":
		return s.invoke("not", s.invoke("<=>", s.values(operandsOf(n))...))
	case "CASE_EXPR":
		return s.caseExpression(n)
	case "ARRAY_EXTRACT":
		operands := s.values(operandsOf(n))
		return withName(subscript(operands[0], operands[1]), operands[0].name+"["+operands[1].name+"]")
	case "STRUCT_EXTRACT":
		operands := s.values(operandsOf(n))
		return member(operands[0], operands[1].literal)
	case "GROUPING_FUNCTION":
		return s.grouping("grouping", s.values(operandsOf(n)))
	case "SUBQUERY":
		return s.subquery(n)
	case "LAMBDA":
		return s.lambda(n)
	}
	if n.Text("class") == "WINDOW" {
		return s.function(n)
	}
	return refuse("an expression of the kind %s", n.Kind())
}

func operandsOf(n syntax.Node) []syntax.Node {
	switch n.Text("class") {
	case "COMPARISON":
		return []syntax.Node{n.Child("left"), n.Child("right")}
	case "BETWEEN":
		return []syntax.Node{n.Child("input"), n.Child("lower"), n.Child("upper")}
	}
	return n.Children("children")
}

// withName gives an expression a name that Spark makes up.
func withName(e expr, name string) expr {
	e.name, e.isNamed = abbreviated(name), false
	return e
}

// invoke translates a call that has no clauses.
func (t *translator) invoke(name string, args ...expr) expr {
	c := &call{name: name, args: args, functions: t.functions}
	columnName := c.columnName()
	return withName(t.translateCall(c), columnName)
}

func (s *scope) cast(n syntax.Node) expr {
	typeName := n.Child("type_expr").Text("type_name")
	to, ok := parseType(typeName)
	if !ok || n.Child("type_expr").Children("children") != nil {
		return refuse("the type %s", typeName)
	}
	value := s.value(n.Child("child"))
	result := conversion{isTry: n["try_cast"] == true}.apply(value, to)
	// To Spark it is no literal: a decimal beside it gets the digits of its whole type.
	result.isCast = true
	if value.isNamed {
		result.name, result.isNamed = value.name, false
		return result
	}
	return withName(result, "CAST("+value.name+" AS "+strings.ToUpper(to.String())+")")
}

func (s *scope) caseExpression(n syntax.Node) expr {
	var args []expr
	name := "CASE"
	for _, check := range n.Children("case_checks") {
		when, then := s.value(check.Child("when_expr")), s.value(check.Child("then_expr"))
		args = append(args, when, then)
		name = abbreviated(name + " WHEN " + when.name + " THEN " + then.name)
	}
	otherwise := s.value(n.Child("else_expr"))
	if !otherwise.isNull() {
		name += " ELSE " + otherwise.name
	}
	return withName(s.invoke("when", append(args, otherwise)...), name+" END")
}

// lambda puts off the translation of a lambda's body until a function gives it its arguments.
func (s *scope) lambda(n syntax.Node) expr {
	parameters := []syntax.Node{n.Child("lhs")}
	if n.Child("lhs").Kind() == "FUNCTION" {
		parameters = argumentsOf(n.Child("lhs"))
	}
	var names []string
	for _, parameter := range parameters {
		path := parameter.Texts("column_names")
		if len(path) != 1 {
			return invalid("A lambda's parameters must be names")
		}
		names = append(names, path[0])
	}
	body := func(arguments []expr) expr {
		inside := *s
		inside.variables = slices.DeleteFunc(slices.Clone(s.variables), func(outer expr) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, outer.name) })
		})
		for i, argument := range arguments {
			inside.variables = append(inside.variables, argument.named(names[i]))
		}
		return inside.value(n.Child("expr"))
	}
	return expr{name: "lambdafunction", body: body, parameters: len(names)}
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
