package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// selectQuery translates a SELECT without its WITH. s is its own scope.
func (s *scope) selectQuery(n syntax.Node, finish finisher) (relation, error) {
	err := onlyFields(n, "modifiers cte_map select_list from_table where_clause group_expressions group_sets "+
		"aggregate_handling having qualify")
	if err != nil {
		return relation{}, err
	}
	if isWindowTable(n) {
		return s.windowTable(n)
	}
	from, err := s.from(n.Child("from_table"))
	if err != nil {
		return relation{}, err
	}
	where, err := s.clause(" WHERE ", n.Child("where_clause"))
	if err != nil {
		return relation{}, err
	}
	s.groups = s.groupKeys(n, nil) // For grouping_id(), which fails if a key is an alias or a position.
	items, err := s.items(n.Children("select_list"))
	if err != nil {
		return relation{}, err
	}
	grouping, err := s.groupingClauses(n, items)
	if err != nil {
		return relation{}, err
	}
	tail, err := s.orderAndLimit(n, items)
	if err != nil {
		return relation{}, err
	}
	keyword := "SELECT "
	if n.Modifier("DISTINCT_MODIFIER") != nil {
		keyword = "SELECT DISTINCT "
	}
	r := relation{keyword + selectList(items) + from + where + grouping + tail, fieldsOf(items)}
	return s.finished(r, finish)
}

// clause translates a condition with the keyword before it. It is empty if there is none.
func (s *scope) clause(keyword string, n syntax.Node) (string, error) {
	if n == nil {
		return "", nil
	}
	condition := asCondition(s.logical(n, ""))
	return keyword + condition.sql, condition.err
}

// items translates a select list, and adds its aliases to s.
func (s *scope) items(nodes []syntax.Node) (items []expr, _ error) {
	hasGenerator := false
	for _, n := range nodes {
		if n.Kind() == "STAR" {
			items = append(items, s.star(n)...)
			continue
		}
		item, alias := s.expression(n), n.Text("alias")
		if item.generated != nil && item.err == nil {
			if hasGenerator {
				return nil, unsupported("two generators in one select list (use LATERAL VIEW)")
			}
			hasGenerator = true
			items = append(items, unnested(item, strings.FieldsFunc(alias, isAliasSeparator))...)
			continue
		}
		item.err = checkIsValue(item)
		if alias != "" {
			item = item.named(alias)
			s.aliases = append(s.aliases, item)
		}
		items = append(items, item)
	}
	if hasGenerator && slices.ContainsFunc(items, func(item expr) bool { return item.has(hasWindow | volatile) }) {
		return nil, unsupported("a generator beside a window function or a random value (use LATERAL VIEW)")
	}
	return items, firstError(items)
}

func isAliasSeparator(r rune) bool { return string(r) == aliasSeparator }

// unnested returns the items of a select list that give a generator's rows. DuckDB unnests them side by side.
func unnested(generator expr, names []string) []expr {
	if len(names) == 0 {
		names = mapped(generator.generated, nameOf)
	}
	if len(names) != len(generator.generated) {
		return []expr{invalid("%s gives %d columns, and has %d names", generator.name, len(generator.generated), len(names))}
	}
	items := make([]expr, len(names))
	for i, column := range generator.generated {
		if column.has(volatile) && len(names) > 1 {
			return []expr{refuse("%s of a random value (compute that in a subquery)", generator.name)}
		}
		items[i] = plain(column.typ.element(), "unnest($1)", column).named(names[i])
	}
	return items
}

// star returns the columns that *, table.* or struct.* stands for.
func (s *scope) star(n syntax.Node) (values []expr) {
	if n.Kind() == "STAR" {
		if err := onlyFields(n, "relation_name exclude_list"); err != nil {
			return []expr{{err: err}}
		}
	}
	path := strings.Split(n.Text("relation_name"), aliasSeparator)
	table := path[len(path)-1]
	mayBeTable := table != "" && !s.isColumn(path[:len(path)-1])
	for _, c := range s.columns {
		if table == "" && !c.needsTable || mayBeTable && strings.EqualFold(c.table, table) {
			values = append(values, c.expr)
		}
	}
	if values == nil && table != "" {
		parent := s.resolve(path)
		if !parent.typ.isStruct() {
			return []expr{invalid("%s.* names no table and no struct", table)}
		}
		for i := range parent.typ.fields {
			values = append(values, fieldAt(parent, i))
		}
	}
	for _, name := range n.Texts("exclude_list") {
		count := len(values)
		values = slices.DeleteFunc(values, func(e expr) bool { return strings.EqualFold(e.name, name) })
		if len(values) != count-1 {
			return []expr{invalid("EXCEPT names %s, which is not one of the columns", name)}
		}
	}
	if len(values) == 0 {
		return []expr{invalid("* stands for no column here")}
	}
	return values
}
