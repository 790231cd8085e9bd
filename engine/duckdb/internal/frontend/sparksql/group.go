package sparksql

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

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
	s.groups = s.groupKeys(n, items)
	if err := firstError(s.groups); err != nil {
		return "", false, err
	}
	keys := mapped(s.groups, func(key expr) string { return positionOr(key, items, notLiteral(key).sql) })
	sets := groupingSets(n)
	if sets == nil && len(keys) > 0 {
		return " GROUP BY " + strings.Join(keys, ", "), false, nil
	}
	spelled := mapped(sets, func(set []int) string { return joined(set, ", ", func(i int) string { return keys[i] }) })
	hasTotal = slices.Contains(spelled, "")
	switch {
	case len(sets) > 1:
		return " GROUP BY GROUPING SETS ((" + strings.Join(spelled, "), (") + "))", hasTotal, nil
	case len(sets) == 1 && !hasTotal:
		return " GROUP BY " + spelled[0], false, nil
	}
	return "", hasTotal, nil
}

// groupKeys returns the expressions that the rows are grouped by.
func (s *scope) groupKeys(n syntax.Node, items []expr) []expr {
	if isAll := n.Text("aggregate_handling") == "FORCE_AGGREGATES"; isAll {
		return slices.DeleteFunc(slices.Clone(items), func(item expr) bool { return item.has(hasAggregate) })
	}
	return mapped(n.Children("group_expressions"), func(node syntax.Node) expr {
		if key, isPosition := itemAt(node, items); isPosition {
			return key
		}
		if functionName(node) == keysMarker {
			return expr{}
		}
		return s.value(node)
	})
}

// groupingSets returns the positions among the keys of each set's members.
func groupingSets(n syntax.Node) (sets [][]int) {
	keys := n.Children("group_expressions")
	lists, _ := n["group_sets"].([]any)
	for _, list := range lists {
		members, _ := list.([]any)
		set := mapped(members, func(member any) int {
			number, _ := member.(json.Number)
			i, _ := strconv.Atoi(number.String())
			return i
		})
		if !slices.ContainsFunc(set, func(i int) bool { return functionName(keys[i]) == keysMarker }) {
			sets = append(sets, set)
		}
	}
	return sets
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
