package sparksql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// parserNames has Spark's function for each call that DuckDB's parser makes of an operator.
var parserNames = map[string]string{
	"//": "div", "~~": "like", "like_escape": "like", "~~*": "ilike", "ilike_escape": "ilike",
	"!~~": "like", "!~~*": "ilike", "regexp_full_match": "rlike", "count_star": "count", "row": "struct",
}

func functionName(n syntax.Node) string { return strings.ToLower(n.Text("function_name")) }

func argumentsOf(n syntax.Node) []syntax.Node {
	return mapped(n.Children("arguments"), func(argument syntax.Node) syntax.Node { return argument.Child("expression") })
}

// function translates a call, an operator that the tree has as one, or one of Prepare's markers.
func (s *scope) function(n syntax.Node) expr {
	written := functionName(n)
	name := cmp.Or(parserNames[written], written)
	if result, ok := s.marked(name, n); ok {
		return result
	}
	if strings.HasPrefix(written, "!~~") {
		return s.invoke("not", s.function(n.With("function_name", name)))
	}
	c, err := s.readCall(name, n)
	if err != nil {
		return expr{err: err}
	}
	columnName := c.columnName()
	switch path := n.Child("qualified_name").Texts("path"); {
	case len(path) > 1:
		return withName(s.macro(c, path), columnName)
	case name == "grouping" || name == "grouping_id":
		return s.grouping(name, c.args)
	case s.functions[name] == nil:
		return withName(s.macro(c, path), columnName)
	case len(c.args) == 1 && c.args[0].isNamed && sparkTypes[name].isAtomic():
		columnName = c.args[0].name
	}
	return withName(s.translateCall(c), columnName)
}

// readCall translates a call's arguments and clauses.
func (s *scope) readCall(name string, n syntax.Node) (*call, error) {
	c := &call{name: name, functions: s.functions}
	c.distinct = n["distinct"] == true
	c.ignoreNulls = n["ignore_nulls"] == true
	isNamed := func(argument syntax.Node) bool { return argument.Text("name") != "" }
	if n["export_state"] == true || slices.ContainsFunc(n.Children("arguments"), isNamed) {
		return nil, unsupported("%s with named arguments or EXPORT_STATE", name)
	}
	inside := s
	if s.prefersAlias != nil && s.isAggregate(name, n) {
		// In HAVING and ORDER BY, an aggregate is of the rows, whatever the select list calls its items.
		rows := *s
		rows.prefersAlias = nil
		inside = &rows
	}
	for _, argument := range argumentsOf(n) {
		switch {
		case functionName(argument) == ignoreNullsMarker:
			c.ignoreNulls = true
		case name == "count" && argument.Text("relation_name") != "":
			return nil, invalidf("count(table.*) is ambiguous. Write count(*), or name the columns")
		case functionName(argument) == starMarker || argument.Kind() == "STAR":
			c.args = append(c.args, inside.star(argument)...)
		default:
			c.args = append(c.args, inside.expression(argument))
		}
	}
	if name == "count" && len(c.args) == 0 {
		c.args = []expr{intLiteral(1)}
	}
	for _, filter := range []syntax.Node{n.Child("filter"), n.Child("filter_expr")} {
		if filter != nil {
			c.filter = asCondition(inside.value(filter))
		}
	}
	c.pivotFilter = s.pivotFilter
	c.order = inside.sortTerms(append(n.Child("order_bys").Children("orders"), n.Children("arg_orders")...))
	if n.Text("class") == "WINDOW" {
		c.over = s.window(n)
	}
	ordered := mapped(c.order, func(term sortTerm) expr { return term.value })
	return c, firstError(slices.Concat(c.args, ordered, []expr{c.filter, c.pivotFilter, c.over}))
}

// isAggregate reports whether a call is of an aggregate, by translating it as a part of the select list.
func (s *scope) isAggregate(name string, n syntax.Node) bool {
	rows := *s
	rows.prefersAlias = nil
	c, err := rows.readCall(name, n)
	return err == nil && c.translate().err == nil && c.tookAggregate && !c.isWindow()
}

func (s *scope) sortTerms(orders []syntax.Node) (terms []sortTerm) {
	for _, order := range orders {
		terms = append(terms, newSortTerm(s.value(order.Child("expression")), order))
	}
	return terms
}

// grouping is grouping(key) or grouping_id(keys).
func (s *scope) grouping(name string, keys []expr) expr {
	columnName := name + "(" + joined(keys, ", ", nameOf) + ")"
	result := TinyInt
	if name == "grouping_id" {
		result = BigInt
		if len(keys) == 0 {
			keys = slices.DeleteFunc(slices.Clone(s.groups), func(key expr) bool { return key.sql == "" && key.err == nil })
		}
	} else if len(keys) != 1 {
		return invalid("grouping takes one key. Use grouping_id for several")
	}
	return withName(fill(result, withCast(result, "grouping($*)"), keys), columnName).with(hasAggregate)
}

// randomFunctions are those of DuckDB's that give another value each time.
var randomFunctions = strings.Fields("random uuid uuidv4 uuidv7 gen_random_uuid nextval")

// macro calls a user's macro, or a function by a name with its schema. The database tells the type of the result.
func (s *scope) macro(c *call, path []string) expr {
	isBuiltIn, err := s.db.IsBuiltIn(s.ctx, c.name)
	if err != nil {
		return expr{err: err}
	}
	if isBuiltIn && len(path) == 1 || !sqltext.FirstToken(c.name).IsName() {
		return refuse("the function %s", c.name)
	}
	if c.distinct || c.ignoreNulls || c.filter.sql != "" || c.isWindow() || c.order != nil {
		return refuse("%s as an aggregate or a window function", c.name)
	}
	template := sqltext.QuoteName(path...) + "($*)"
	examples := mapped(c.args, func(arg expr) expr {
		if arg.has(inherited) {
			return expr{sql: "example." + sqltext.QuoteName(arg.typ.String()), typ: arg.typ}
		}
		return expr{sql: arg.sql, typ: arg.typ, err: checkIsValue(arg)}
	})
	types := joined(append(examples, expr{}), ", ", func(e expr) string {
		return nullOf(e.typ).sql + " AS " + sqltext.QuoteName(e.typ.String())
	})
	example := fill(Void, "SELECT "+template+" FROM (SELECT "+types+") AS example", examples)
	if example.err != nil {
		return example
	}
	columns, err := s.describe(example.sql)
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Class == engine.NotFound &&
		strings.Contains(failure.Message, "Function with name "+c.name) {
		return refuse("the function %s", c.name)
	}
	if err != nil {
		return expr{err: err}
	}
	// It may hide a subquery or a random value, so it is never repeated.
	result := sql(storedType(columns[0].Type), template, c.args...).with(hasColumn | hasSubquery)
	if slices.Contains(randomFunctions, c.name) {
		return result.with(volatile)
	}
	return result
}
