package sparksql

import (
	"cmp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// tableFunction translates a generator or range. Any other function in a FROM clause is DuckDB's or a user's,
// such as read_csv, and Spark has no answer to differ from.
func (s *scope) tableFunction(n syntax.Node) (source, error) {
	function := n.Child("function")
	name := functionName(function)
	if n.Text("with_ordinality") != "WITHOUT_ORDINALITY" {
		return source{}, unsupported("WITH ORDINALITY")
	}
	if name == "range" {
		r, err := s.numbers(argumentsOf(function))
		return s.aliased(n, r, err)
	}
	if s.functions[name] != nil || name == outerMarker {
		r, err := s.generatedRows(function)
		return s.aliased(n, r, err)
	}
	args := mapped(function.Children("arguments"), s.option)
	table := fill(Void, sqltext.QuoteName(function.Child("qualified_name").Texts("path")...)+"($*)", args)
	if table.err != nil {
		return source{}, table.err
	}
	if table.has(hasColumn) {
		return source{}, unsupported("the table function %s on a column", name)
	}
	// The guard and the runtime know some functions only by their names without quotes.
	if plainName := sqltext.FirstToken(name); plainName.Text == name && plainName.Kind == sqltext.Word {
		table.sql = strings.Replace(table.sql, quoteName(function.Text("function_name"))+"(", name+"(", 1)
	}
	return s.stored(table.sql, cmp.Or(n.Text("alias"), name), n.Texts("column_name_alias"))
}

// numbers is range(end), range(start, end) or range(start, end, step).
func (s *scope) numbers(nodes []syntax.Node) (relation, error) {
	const maxArguments = 3 // A fourth is the number of partitions.
	args := mapped(s.values(nodes[:min(len(nodes), maxArguments)]), func(e expr) expr { return cast(e, BigInt) })
	query := fill(Void, "SELECT * FROM range($*)", args)
	return relation{query.sql, []field{{"id", BigInt}}}, query.err
}

func (s *scope) generatedRows(function syntax.Node) (relation, error) {
	generator := s.inner().expression(function)
	if generator.err != nil {
		return relation{}, generator.err
	}
	if generator.generated == nil {
		return relation{}, invalidf("%s gives no rows, so it cannot be in a FROM clause", generator.name)
	}
	items := unnested(generator, nil)
	return relation{"SELECT " + selectList(items), fieldsOf(items)}, firstError(items)
}

// option translates an argument of one of DuckDB's table functions. It may be named, and be a [list] or a {struct}.
func (s *scope) option(argument syntax.Node) expr {
	name, n := argument.Text("name"), argument.Child("expression")
	if left := n.Child("left").Texts("column_names"); n.Kind() == "COMPARE_EQUAL" && len(left) == 1 {
		name, n = left[0], n.Child("right")
	}
	var value expr
	switch functionName(n) {
	case "list_value":
		value = fill(Void, "[$*]", mapped(n.Children("arguments"), s.option))
	case "struct_pack":
		value = fill(Void, "struct_pack($*)", mapped(n.Children("arguments"), s.option))
	default:
		value = s.inner().value(n)
	}
	if name == "" {
		return value
	}
	return fill(Void, quoteName(name)+" := $1", []expr{value})
}

// hintedStream returns the subquery that has been made of a table with a hint. Later steps know it by its text.
func hintedStream(n syntax.Node) (sql string, ok bool) {
	query := n.Child("subquery").Child("node")
	from, items := query.Child("from_table"), query.Children("select_list")
	args := argumentsOf(from.Child("function"))
	ok = functionName(from.Child("function")) == runtime.StreamFunction && len(args) == 1 && len(items) == 1 &&
		items[0].Kind() == "STAR" && onlyFields(items[0], "") == nil &&
		onlyFields(query, "select_list from_table aggregate_handling") == nil
	if !ok {
		return "", false
	}
	return "(SELECT * FROM " + runtime.StreamFunction + "(" + sqltext.QuoteString(textOf(args[0])) + "))", true
}

// isWindowTable reports whether a SELECT is the one that hivesql has made of TUMBLE or HOP.
func isWindowTable(n syntax.Node) bool {
	items := n.Children("select_list")
	inner := n.Child("from_table").Child("subquery").Child("node")
	return functionName(items[len(items)-1]) == "tailgate_window_time" && inner.Kind() == "SELECT_NODE"
}

// windowTable keeps both select lists of such a SELECT, by which the runtime knows a window. It translates the
// table beneath them.
func (s *scope) windowTable(n syntax.Node) (relation, error) {
	inner := n.Child("from_table").Child("subquery").Child("node")
	from, err := s.source(inner.Child("from_table"))
	if err != nil {
		return relation{}, err
	}
	values := mapped(from.columns, func(c column) expr { return c.expr })
	table := "SELECT " + selectList(values) + " FROM " + from.sql
	var lists []string
	for _, query := range []syntax.Node{n, inner} {
		list, err := s.db.Spell(s.ctx, syntax.Select(nil, query.Children("select_list")...))
		if err != nil {
			return relation{}, err
		}
		lists = append(lists, list)
	}
	wrap := func(table string) string {
		return lists[0] + " FROM (" + lists[1] + " FROM (" + table + ") AS windowed)"
	}
	examples := mapped(values, func(e expr) expr { return nullOf(e.typ).named(e.name) })
	described, err := s.describe(wrap("SELECT " + selectList(examples)))
	columns := mapped(described, func(c Column) field { return field{c.Name, storedType(c.Type)} })
	return relation{wrap(table), columns}, err
}
