package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// orderAndLimit translates what ends a query with these items.
func (s *scope) orderAndLimit(query syntax.Node, items []expr) (tail string, _ error) {
	for _, modifier := range query.Children("modifiers") {
		var clause string
		var err error
		switch modifier.Kind() {
		case "DISTINCT_MODIFIER":
			err = onlyFields(modifier, "")
		case "ORDER_MODIFIER":
			clause, err = s.orderBy(query, items)
		case "LIMIT_MODIFIER":
			clause, err = s.limit(modifier)
		default:
			err = unsupported("%s", modifier.Kind())
		}
		if err != nil {
			return "", err
		}
		tail += clause
	}
	return tail, nil
}

// orderBy translates a query's ORDER BY. There, a name means an item of the select list before it means a column.
func (s *scope) orderBy(query syntax.Node, items []expr) (string, error) {
	s.aliases = mapped(items, func(item expr) expr { return item.named(item.name) })
	s.prefersAlias = func(string) bool { return true }
	var terms []sortTerm
	for _, order := range query.Modifier("ORDER_MODIFIER").Children("orders") {
		for _, value := range s.sortedBy(order.Child("expression"), items) {
			terms = append(terms, newSortTerm(value, order))
		}
	}
	var spelled []string
	for _, term := range terms {
		key := sortKey(term.value)
		if key.err != nil {
			return "", key.err
		}
		spelled = append(spelled, positionOr(key, items, notLiteral(key).sql)+" "+term.direction())
	}
	if query.Modifier("DISTINCT_MODIFIER") != nil && !s.sortsOnlyItems(query, terms, items) {
		return "", invalidf("With SELECT DISTINCT, ORDER BY can use only what is selected")
	}
	return " ORDER BY " + strings.Join(spelled, ", "), nil
}

// sortedBy returns what an item of an ORDER BY stands for.
func (s *scope) sortedBy(n syntax.Node, items []expr) []expr {
	if item, isPosition := itemAt(n, items); isPosition {
		return []expr{item}
	}
	if isAll := n.Kind() == "STAR" && n["columns"] == true && n.Child("expr") == nil; isAll {
		return items
	}
	return []expr{s.value(n)}
}

// sortsOnlyItems reports whether each term is an item, or is computed from items. DuckDB would also sort distinct
// rows by any one value of another column.
func (s *scope) sortsOnlyItems(query syntax.Node, terms []sortTerm, items []expr) bool {
	isItem := func(e expr) bool {
		return slices.ContainsFunc(items, func(item expr) bool { return item.sql == e.sql })
	}
	if !slices.ContainsFunc(terms, func(term sortTerm) bool { return !isItem(term.value) }) {
		return true
	}
	return !query.Modifier("ORDER_MODIFIER").Contains(func(n syntax.Node) bool {
		return n.Kind() == "COLUMN_REF" && !isItem(s.resolve(n.Texts("column_names")))
	})
}

func (s *scope) limit(modifier syntax.Node) (clause string, _ error) {
	if modifier.Text("limit_type") != "ROW_COUNT" {
		return "", unsupported("a LIMIT in percent")
	}
	for _, keyword := range []string{"limit", "offset"} {
		if modifier.Child(keyword) == nil {
			continue
		}
		count := s.inner().value(modifier.Child(keyword))
		switch {
		case count.err != nil:
			return "", count.err
		case count.isNull() && keyword == "limit": // This is LIMIT ALL.
		case !count.typ.isIntegral():
			return "", invalidf("%s takes a whole number", strings.ToUpper(keyword))
		default:
			clause += " " + strings.ToUpper(keyword) + " " + count.sql
		}
	}
	return clause, nil
}
