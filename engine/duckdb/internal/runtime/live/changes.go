package live

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file has the SQL from the table groups to the query's rows, and to how those have changed.

// finalized returns a query of the groups that meet a condition. Beside their keys and group_id it has the columns of
// the table rows, and sort_N for the ORDER BY. published is NULL for a group that the answer does not have.
func (q *Query) finalized(groups, condition string) string {
	results := []string{"rowid AS group_id", "row_count"}
	for i, a := range q.aggregates {
		result := nameOf("state", i)
		if a.method == merged {
			result = "finalize(" + result + ")"
		}
		results = append(results, result+" AS "+nameOf("result", i))
	}
	// A global aggregate has a row even for no input.
	isInAnswer := "CASE WHEN row_count > 0 OR " + strconv.FormatBool(q.isGlobal()) + " THEN (" + q.having + ") END"
	withResults := fmt.Sprintf("SELECT *, %s AS is_in_answer FROM (SELECT %s FROM %s WHERE %s)",
		isInAnswer, list(q.keyColumns(), results), groups, condition)

	fields := make([]string, len(q.outputs))
	for i, output := range q.outputs {
		fields[i] = nameOf("column", i) + " := (" + output + ")"
	}
	copies := "1::BIGINT"
	if q.repeatsRows {
		copies = "row_count"
	}
	// The expressions are not computed for other groups, since they might fail there.
	columns := []string{
		"CASE WHEN is_in_answer THEN struct_pack(" + list(fields) + ") END AS published",
		"CASE WHEN is_in_answer THEN " + copies + " END AS copies",
		"group_id",
	}
	for i, term := range q.order {
		columns = append(columns, "CASE WHEN is_in_answer THEN ("+term.expression+") END AS "+nameOf("sort", i))
	}
	return "SELECT " + list(q.keyColumns(), columns) + " FROM (" + withResults + ")"
}

// sortedBy returns the query's order over the columns of finalized. The keys break ties, so that a top n is steady.
func (q *Query) sortedBy() []string {
	var terms []string
	for i, term := range q.order {
		terms = append(terms, nameOf("sort", i)+" "+term.direction)
	}
	return slices.Concat(terms, q.Keys, []string{"group_id"})
}

// ranked is finalized, with only the first groups of the answer.
func (q *Query) ranked(groups, condition string, limit, offset int64) string {
	return fmt.Sprintf("FROM (%s) WHERE copies IS NOT NULL ORDER BY %s LIMIT %d OFFSET %d",
		q.finalized(groups, condition), list(q.sortedBy()), limit, offset)
}

// findChanges returns the query for the table changes. With comparesAll, a published row that no touched group has
// is deleted. With isSorted the changes come in the query's order, but a top n's deletes first.
func (q *Query) findChanges(groups, rows string, comparesAll, isSorted bool) string {
	current, join := q.finalized(groups, "is_touched"), "LEFT"
	if q.isTopN() {
		current = q.ranked(groups, "true", q.limit, q.offset)
	}
	if q.isTopN() || comparesAll {
		join = "FULL"
	}
	sql := fmt.Sprintf("FROM (SELECT new.*, old.published AS old_published, old.rowid AS old_id "+
		"FROM (%s) AS new %s JOIN %s AS old ON %s "+
		"WHERE old.copies IS DISTINCT FROM new.copies OR old.published IS DISTINCT FROM new.published)",
		current, join, rows, q.sameKey())
	if isSorted {
		sql += " ORDER BY " + list([]string{"group_id IS NOT NULL"}, q.sortedBy(), []string{"old_id"})
	}
	return sql
}

// namedColumns returns the select list that gives the fields of published their names in the user's query.
func namedColumns(names []string) []string {
	columns := make([]string, len(names))
	for i, name := range names {
		columns[i] = "published." + nameOf("column", i) + " AS " + sqltext.QuoteName(name)
	}
	return columns
}

// changelog returns a query of the table changes, with a row's engine.Change and then its columns.
// An update gives its old row directly before its new one.
func changelog(changes string, names []string) string {
	entry := func(change engine.Change, row string) string {
		return fmt.Sprintf("{change: '%s', published: %s}", change, row)
	}
	entries := fmt.Sprintf("CASE WHEN old_id IS NULL THEN [%s] WHEN copies IS NULL THEN [%s] ELSE [%s, %s] END",
		entry(engine.Insert, "published"), entry(engine.Delete, "old_published"),
		entry(engine.UpdateBefore, "old_published"), entry(engine.UpdateAfter, "published"))
	return fmt.Sprintf("SELECT change, %s FROM (SELECT unnest(%s, max_depth := 2) FROM %s)",
		list(namedColumns(names)), entries, changes)
}
