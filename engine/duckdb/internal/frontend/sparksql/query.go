package sparksql

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// query translates a query inside s.
func (s *scope) query(n syntax.Node, finish finisher) (relation, error) {
	s = s.inner()
	with, err := s.with(n.Child("cte_map").Children("map"))
	if err != nil {
		return relation{}, err
	}
	var r relation
	switch n.Kind() {
	case "SELECT_NODE":
		r, err = s.selectQuery(n, finish)
	case "SET_OPERATION_NODE":
		if r, err = s.setOperation(n); err == nil {
			r, err = s.finished(r, finish)
		}
	default:
		err = unsupported("a query of the kind %s", n.Kind())
	}
	r.sql = with + r.sql
	return r, err
}

// with translates a WITH clause, and adds its tables to s.
func (s *scope) with(entries []syntax.Node) (string, error) {
	if entries == nil {
		return "", nil
	}
	s.ctes = map[string][]field{}
	keyword := "WITH "
	var definitions []string
	for _, entry := range entries {
		name, cte := entry.Text("key"), entry.Child("value")
		if err := onlyFields(cte, "aliases materialized query_node"); err != nil {
			return "", err
		}
		node := cte.Child("query_node")
		translate := func() (relation, error) { return s.query(node, nil) }
		if node.Kind() == "RECURSIVE_CTE_NODE" {
			keyword = "WITH RECURSIVE "
			translate = func() (relation, error) { return s.recursive(node, cte.Texts("aliases")) }
		}
		r, err := translate()
		if err == nil {
			r.columns, err = renamed(r.columns, cte.Texts("aliases"))
		}
		if err != nil {
			return "", err
		}
		s.ctes[strings.ToLower(name)] = r.columns
		definitions = append(definitions, aliasClause(name, r.columns)+" AS ("+r.sql+")")
	}
	return keyword + strings.Join(definitions, ", ") + " ", nil
}

// recursive translates a CTE that reads itself. Its first part gives the types.
func (s *scope) recursive(n syntax.Node, names []string) (relation, error) {
	if err := onlyFields(n, "cte_name union_all left right aliases"); err != nil || n["union_all"] != true {
		return relation{}, unsupported("a recursive query other than a plain UNION ALL")
	}
	first, err := s.query(n.Child("left"), nil)
	if err != nil {
		return relation{}, err
	}
	s = s.inner()
	columns, err := renamed(first.columns, names)
	if err != nil {
		return relation{}, err
	}
	s.ctes = map[string][]field{strings.ToLower(n.Text("cte_name")): columns}
	step, err := s.query(n.Child("right"), nil)
	if err != nil {
		return relation{}, err
	}
	if !slices.EqualFunc(first.columns, step.columns, func(a, b field) bool { return isWidening(b.typ, a.typ) }) {
		return relation{}, unsupported("a recursive query whose two parts have different types")
	}
	return relation{"(" + first.sql + ") UNION ALL (" + step.sql + ")", first.columns}, nil
}

// renamed gives columns the names in t(a, b), if there are any.
func renamed(columns []field, names []string) ([]field, error) {
	if names == nil {
		return columns, nil
	}
	if len(names) != len(columns) {
		return nil, invalidf("There are %d names for %d columns: %s", len(names), len(columns), strings.Join(names, ", "))
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].name = name
	}
	return columns, nil
}

func (s *scope) setOperation(n syntax.Node) (relation, error) {
	operator := n.Text("setop_type")
	if !slices.Contains([]string{"UNION", "EXCEPT", "INTERSECT"}, operator) {
		return relation{}, unsupported("%s", operator)
	}
	if n["setop_all"] == true {
		operator += " ALL"
	}
	var parts []relation
	for _, child := range n.Children("children") {
		part, err := s.query(child, nil)
		if err != nil {
			return relation{}, err
		}
		parts = append(parts, part)
	}
	columns, err := commonColumns(operator, parts)
	if err != nil {
		return relation{}, err
	}
	for i, part := range parts {
		parts[i], err = s.finished(part, func(i int, value expr) expr { return cast(value, columns[i].typ) })
		if err != nil {
			return relation{}, err
		}
	}
	r := relation{joined(parts, " "+operator+" ", func(part relation) string { return "(" + part.sql + ")" }), columns}
	if n.Children("modifiers") == nil {
		return r, nil
	}
	// The ORDER BY and the LIMIT are those of a SELECT * around it.
	alias := s.newAlias("query")
	items := r.references(alias)
	s.columns = columnsOf("", items)
	tail, err := s.orderAndLimit(n, items)
	return relation{"SELECT " + selectList(items) + " FROM " + r.as(alias) + tail, columns}, err
}

// commonColumns returns the first part's columns, with the types that hold the values of all parts.
func commonColumns(operator string, parts []relation) ([]field, error) {
	columns := slices.Clone(parts[0].columns)
	for _, part := range parts {
		if len(part.columns) != len(columns) {
			return nil, invalidf("The parts of a %s have %d and %d columns", operator, len(columns), len(part.columns))
		}
		for i, column := range part.columns {
			var err error
			columns[i].typ, err = commonType(columns[i].typ, withFieldNamesOf(columns[i].typ, column.typ))
			if err != nil {
				return nil, err
			}
		}
	}
	return columns, nil
}

// onlyFields refuses a node in which anything is set but its kind and the listed fields.
func onlyFields(n syntax.Node, listed string) error {
	known := append(strings.Fields(listed), "type", "class", "alias", "qualified_name")
	for _, name := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(known, name) && !isEmpty(n[name]) {
			return unsupported("the clause %s here", strings.ToUpper(name))
		}
	}
	return nil
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(inner any) bool { return !isEmpty(inner) })
	}
	return value == nil || value == "" || value == false
}
