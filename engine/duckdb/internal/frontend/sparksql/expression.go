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
	if s.isAmbiguousComparison(n) {
		return refuse("a comparison with an IN or a BETWEEN of booleans")
	}
	switch n.Kind() {
	case "OPERATOR_NOT", "CONJUNCTION_AND", "CONJUNCTION_OR", "SUBQUERY":
		return s.logical(n, "false")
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
		element := withName(subscript(operands[0], operands[1]), operands[0].name+"["+operands[1].name+"]")
		if key, ok := operands[1].text(); ok {
			element.key = key
		}
		return element
	case "STRUCT_EXTRACT":
		operands := s.values(operandsOf(n))
		return member(operands[0], operands[1].literal)
	case "GROUPING_FUNCTION":
		return s.grouping("grouping", s.values(operandsOf(n)))
	case "LAMBDA":
		return s.lambda(n)
	}
	if name, ok := operatorNames[n.Kind()]; ok {
		return s.invoke(name, s.values(operandsOf(n))...)
	}
	if n.Text("class") == "WINDOW" {
		return s.function(n)
	}
	return refuse("an expression of the kind %s", n.Kind())
}

// isAmbiguousComparison finds a = b IN (c), which is (a = b) IN (c) to Spark and a = (b IN (c)) to DuckDB.
// The tree has no brackets to tell. Both readings have an answer only if b is a boolean.
func (s *scope) isAmbiguousComparison(n syntax.Node) bool {
	right := n.Child("right")
	if right.Kind() == "OPERATOR_NOT" {
		right = operandsOf(right)[0]
	}
	isPredicate := right.Kind() == "COMPARE_IN" || right.Kind() == "COMPARE_BETWEEN"
	return isPredicate && s.value(operandsOf(right)[0]).typ.is(Boolean)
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
	e.name, e.isNamed, e.key = abbreviated(name), false, ""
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
		return withName(result, value.name)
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
