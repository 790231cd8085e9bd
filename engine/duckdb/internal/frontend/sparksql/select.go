package sparksql

import (
	"encoding/json"
	"slices"
	"strconv"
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
	s.groups = slices.DeleteFunc(s.values(n.Children("group_expressions")), func(e expr) bool { return e.err != nil })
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
	if modifierOf(n, "DISTINCT_MODIFIER") != nil {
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
	condition := asCondition(s.value(n))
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
	table := n.Text("relation_name")
	for _, c := range s.columns {
		if table == "" && !c.needsTable || table != "" && strings.EqualFold(c.table, table) {
			values = append(values, c.expr)
		}
	}
	if values == nil && table != "" {
		parent := s.resolve([]string{table})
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

// groupingClauses translates GROUP BY, HAVING and QUALIFY.
func (s *scope) groupingClauses(n syntax.Node, items []expr) (string, error) {
	groupBy, hasTotal, err := s.groupBy(n, items)
	if err != nil {
		return "", err
	}
	// A name means a column only if the rows are grouped by that.
	s.prefersAlias = func(name string) bool {
		found, _ := s.findColumn([]string{name})
		return !slices.ContainsFunc(s.groups, func(key expr) bool { return key.sql == found.sql })
	}
	having, err := s.clause(" HAVING ", n.Child("having"))
	if err != nil {
		return "", err
	}
	// DuckDB gives the total of a ROLLUP even if there are no rows, and Spark does not.
	if hasTotal && having == "" {
		having = " HAVING count(*) > 0"
	} else if hasTotal {
		having += " AND count(*) > 0"
	}
	s.prefersAlias = nil
	qualify, err := s.clause(" QUALIFY ", n.Child("qualify"))
	return groupBy + having + qualify, err
}

// groupBy returns the GROUP BY. hasTotal says that it has a grouping set without keys.
func (s *scope) groupBy(n syntax.Node, items []expr) (_ string, hasTotal bool, _ error) {
	if n.Text("aggregate_handling") == "FORCE_AGGREGATES" {
		s.groups = slices.DeleteFunc(slices.Clone(items), func(item expr) bool { return item.has(hasAggregate) })
		return " GROUP BY ALL", false, nil
	}
	s.groups = nil
	var keys []string
	for _, node := range n.Children("group_expressions") {
		key, isPosition := itemAt(node, items)
		if !isPosition {
			key = s.value(node)
		}
		if key.err != nil {
			return "", false, key.err
		}
		s.groups = append(s.groups, key)
		keys = append(keys, positionOr(key, items, notLiteral(key).sql))
	}
	sets, _ := n["group_sets"].([]any)
	if len(keys) == 0 {
		return "", false, nil
	}
	spelled := mapped(sets, func(set any) string {
		members, _ := set.([]any)
		hasTotal = hasTotal || len(members) == 0
		return joined(members, ", ", func(member any) string {
			number, _ := member.(json.Number)
			i, _ := number.Int64()
			return keys[i]
		})
	})
	if len(sets) == 1 {
		return " GROUP BY " + spelled[0], false, nil
	}
	return " GROUP BY GROUPING SETS ((" + strings.Join(spelled, "), (") + "))", hasTotal, nil
}

// itemAt returns the item of the select list that a whole number stands for.
func itemAt(n syntax.Node, items []expr) (_ expr, isPosition bool) {
	if n.Child("literal").Text("kind") != "INTEGER" {
		return expr{}, false
	}
	position, err := strconv.Atoi(textOf(n))
	if err != nil || position < 1 || position > len(items) {
		return invalid("The position %s is not in the select list", textOf(n)), true
	}
	return items[position-1], true
}

// positionOr returns the position of a key in the select list, so that it is computed once, or else the fallback.
func positionOr(key expr, items []expr, fallback string) string {
	isKey := func(item expr) bool { return item.sql == key.sql && (!key.has(volatile) || item.name == key.name) }
	if i := slices.IndexFunc(items, isKey); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return fallback
}
