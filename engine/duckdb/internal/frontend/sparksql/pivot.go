package sparksql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// pivot translates PIVOT or UNPIVOT into a plain query.
func (s *scope) pivot(n syntax.Node) (relation, error) {
	pivots := n.Children("pivots")
	if len(pivots) != 1 || !isEmpty(n["groups"]) || pivots[0].Children("entries") == nil {
		return relation{}, unsupported("this form of PIVOT")
	}
	s = s.inner()
	from, err := s.from(n.Child("source"))
	if err != nil {
		return relation{}, err
	}
	if n.Texts("unpivot_names") != nil {
		return s.unpivot(n, from)
	}
	items := s.columnsBeside(slices.Concat(n.Children("aggregates"), pivots[0].Children("pivot_expressions")))
	groupBy := ""
	if items != nil {
		groupBy = " GROUP BY " + joined(items, ", ", sqlOf)
	}
	for _, entry := range pivots[0].Children("entries") {
		items = append(items, s.pivoted(n, entry)...)
	}
	return relation{"SELECT " + selectList(items) + from + groupBy, fieldsOf(items)}, firstError(items)
}

// columnsBeside returns the columns that the nodes do not name.
func (s *scope) columnsBeside(nodes []syntax.Node) (others []expr) {
	for _, c := range s.columns {
		isItsName := func(name string) bool { return strings.EqualFold(name, c.name) }
		namesIt := func(n syntax.Node) bool { return slices.ContainsFunc(n.Texts("column_names"), isItsName) }
		if !c.needsTable && !slices.ContainsFunc(nodes, func(n syntax.Node) bool { return n.Contains(namesIt) }) {
			others = append(others, c.expr)
		}
	}
	return others
}

// partsOf returns the values of an entry after IN, which may be several in brackets.
func partsOf(entry syntax.Node) []syntax.Node {
	if value := entry.Child("star_expr"); functionName(value) != "row" {
		return []syntax.Node{value}
	}
	return argumentsOf(entry.Child("star_expr"))
}

// pivoted returns the columns for one entry of a PIVOT: one for each aggregate.
func (s *scope) pivoted(n, entry syntax.Node) (columns []expr) {
	keys := s.values(n.Children("pivots")[0].Children("pivot_expressions"))
	values := s.values(partsOf(entry))
	if len(keys) != len(values) {
		return []expr{invalid("PIVOT has %d columns after FOR, and %d values for them", len(keys), len(values))}
	}
	name := joined(values, ", ", nameOf)
	if len(values) > 1 {
		name = "{" + name + "}"
	}
	for i, key := range keys {
		values[i] = compare(key, "IS NOT DISTINCT FROM", cast(values[i], key.typ))
	}
	filtered := *s
	filtered.pivotFilter = infix("AND", values)
	aggregates := n.Children("aggregates")
	columns = filtered.values(aggregates)
	// Where there is no row for an entry, Spark gives NULL even for a count, unless any aggregate is of another type.
	isOfOtherType := func(e expr) bool { return !e.typ.isNumeric() && !e.typ.is(Boolean) }
	givesNull := !slices.ContainsFunc(columns, isOfOtherType)
	for i, column := range columns {
		columnName := cmp.Or(entry.Text("alias"), name)
		if len(columns) > 1 {
			columnName += "_" + cmp.Or(aggregates[i].Text("alias"), column.name)
		}
		if givesNull {
			column = fill(column.typ, "CASE WHEN bool_or($1) THEN $2 END", []expr{filtered.pivotFilter, column})
		}
		columns[i] = column.named(columnName)
	}
	return columns
}

// unpivot unnests an array of the entries' names, and one of their values for each new column.
func (s *scope) unpivot(n syntax.Node, from string) (relation, error) {
	pivot := n.Children("pivots")[0]
	valueNames := n.Texts("unpivot_names")
	var names, cells []expr
	var named []syntax.Node
	for _, entry := range pivot.Children("entries") {
		parts := s.values(partsOf(entry))
		if len(parts) != len(valueNames) || len(pivot.Texts("unpivot_names")) != 1 {
			return relation{}, invalidf("Each entry of the UNPIVOT must have %d columns", len(valueNames))
		}
		named = append(named, partsOf(entry)...)
		names = append(names, stringLiteral(cmp.Or(entry.Text("alias"), joined(parts, "_", nameOf))))
		cells = append(cells, parts...)
	}
	arrays := []expr{newArray(names).named(pivot.Texts("unpivot_names")[0])}
	for i, name := range valueNames {
		arrays = append(arrays, newArray(everyNth(cells, i, len(valueNames))).named(name))
	}
	if err := firstError(arrays); err != nil {
		return relation{}, err
	}
	items := append(s.columnsBeside(named), unnested(generate(arrays...), nil)...)
	r := relation{"SELECT " + selectList(items) + from, fieldsOf(items)}
	if n["include_nulls"] == true {
		return r, nil
	}
	alias := s.newAlias("unpivoted")
	items = r.references(alias)
	isPresent := joined(items[len(items)-len(valueNames):], " OR ", func(e expr) string { return e.sql + " IS NOT NULL" })
	return relation{"SELECT " + selectList(items) + " FROM " + r.as(alias) + " WHERE " + isPresent, r.columns}, nil
}
