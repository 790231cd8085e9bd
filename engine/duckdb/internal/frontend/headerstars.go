package frontend

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// topicColumns are those of a topic that has headers. DuckDB takes such a name for the column, not for a table's row.
var topicColumns = []string{"partition", "offset", "timestamp", "key", "value", stream.HeadersColumn}

func refuseBesideHeaders(what string) error {
	return engine.Errorf(engine.Unsupported, "A SELECT that names a topic's headers cannot also have %s. "+
		"Name them in a subquery, such as (SELECT *, headers FROM topic), and read from that", what)
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// hideHeaders keeps the headers of the topics with these aliases out of all that stands for every column of a table,
// or refuses the query. columns are the column references in the query and in its subqueries.
func (q selectQuery) hideHeaders(aliases []string, columns []syntax.Node) error {
	if err := q.refuseWholeRows(aliases, columns); err != nil {
		return err
	}
	for _, n := range (syntax.Node{"modifiers": q.Node["modifiers"]}).Below(false) {
		// With an EXCLUDE, a star there would go from the columns of the result to those of the tables.
		if n.Kind() == "STAR" && !q.isOrderByAll(n) {
			return refuseBesideHeaders("a * in ORDER BY or DISTINCT ON")
		}
	}
	for _, n := range q.Below(false) {
		switch {
		case n.Kind() == "POSITIONAL_REFERENCE":
			return refuseBesideHeaders("a column that is given by its position, such as #1")
		case n.Text("ref_type") == "NATURAL":
			return refuseBesideHeaders("a NATURAL JOIN")
		case slices.ContainsFunc(n.Texts("using_columns"), isHeaders):
			return refuseBesideHeaders("USING (headers)")
		case n.Kind() == "STAR" && !q.isOrderByAll(n):
			if err := q.excludeHeaders(n, aliases); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseWholeRows refuses a topic's alias as a value, which is a struct of its columns, and alias.* in a subquery.
func (q selectQuery) refuseWholeRows(aliases []string, columns []syntax.Node) error {
	for _, column := range columns {
		path := column.ColumnPath()
		if len(path) == 1 && containsName(aliases, path[0]) && !containsName(topicColumns, path[0]) {
			return refuseBesideHeaders("the topic's name or alias, " + path[0] + ", as a value")
		}
	}
	for _, subquery := range q.Below(true) {
		if !subquery.IsQuery() {
			continue
		}
		var ownAliases []string
		for _, table := range syntax.JoinedTables(subquery.Child("from_table")) {
			ownAliases = append(ownAliases, aliasOf(table))
		}
		for _, n := range subquery.Below(false) {
			table := n.Text("relation_name")
			if containsName(aliases, table) && !containsName(ownAliases, table) {
				return refuseBesideHeaders(table + ".* in a subquery")
			}
		}
	}
	return nil
}

// isOrderByAll reports whether a star stands for ORDER BY ALL, which sorts by the columns of the result.
func (q selectQuery) isOrderByAll(star syntax.Node) bool {
	c, isWritten := q.cursorAt(star)
	return star["columns"] == true && star["expr"] == nil && (!isWritten || c.Peek().Is("ALL"))
}

// excludeHeaders adds the headers of the topics that a star covers to its EXCLUDE list.
func (q selectQuery) excludeHeaders(star syntax.Node, aliases []string) error {
	var excluded []string
	for _, alias := range aliases {
		table := star.Text("relation_name")
		if strings.EqualFold(table, alias) || table == "" && !q.onlyFilters(alias) {
			excluded = append(excluded, sqltext.QuoteName(alias, stream.HeadersColumn))
		}
	}
	if excluded == nil {
		return nil
	}
	list := strings.Join(excluded, ", ")
	if _, isWritten := star.Location(); !isWritten {
		return q.writeImpliedStar(list)
	}
	c, ok := q.cursorAt(star)
	if ok && c.Path() != nil {
		c.Accept(".")
	}
	if !ok || star["expr"] != nil || !c.Peek().Is("*") {
		return refuseBesideHeaders("COLUMNS() of anything but a *")
	}
	start := c.index()
	c.Next()
	switch {
	case c.Accept("EXCLUDE", "(") || c.Accept("EXCEPT", "(") && star["exclude_list"] != nil:
		list += ", "
	case c.Accept("EXCLUDE"):
		list += ", " + sqltext.QuoteName(c.Path()...) + ") "
	default:
		q.editor.replace(start, start+1, "* EXCLUDE ("+list+") ")
		return nil
	}
	q.editor.replace(start, c.index(), "* EXCLUDE ("+list)
	return nil
}

// onlyFilters reports whether a table is on the right of a SEMI or ANTI JOIN, where a * does not see its columns.
func (q selectQuery) onlyFilters(alias string) bool {
	hasAlias := func(table syntax.Node) bool { return strings.EqualFold(aliasOf(table), alias) }
	return slices.ContainsFunc(q.Below(false), func(join syntax.Node) bool {
		isFilter := join.Text("join_type") == "SEMI" || join.Text("join_type") == "ANTI"
		return isFilter && slices.ContainsFunc(syntax.JoinedTables(join.Child("right")), hasAlias)
	})
}

// writeImpliedStar gives a select list to a query that starts with FROM and has none.
func (q selectQuery) writeImpliedStar(excluded string) error {
	if c, ok := q.cursorAt(syntax.JoinedTables(q.Child("from_table"))[0]); ok {
		from := q.editor.previous(c.index())
		if from >= 0 && q.editor.tokens[from].Is("FROM") {
			q.editor.replace(from, from+1, "SELECT * EXCLUDE ("+excluded+") FROM")
			return nil
		}
	}
	return refuseBesideHeaders("a join in brackets without a select list")
}
