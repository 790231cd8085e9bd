package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// relation is a translated query.
type relation struct {
	sql     string
	columns []field
}

// uniqueNames returns a name for each column that no other has. Spark lets a subquery's columns share one.
func uniqueNames(columns []field) []string {
	names := make([]string, len(columns))
	taken := map[string]bool{"": true}
	for i, column := range columns {
		names[i] = column.name
		for taken[strings.ToLower(names[i])] {
			names[i] += "_" + strconv.Itoa(i)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}

func quoteName(name string) string { return sqltext.QuoteName(name) }

// as returns the query as a table of a FROM clause.
func (r relation) as(alias string) string {
	return "(" + r.sql + ") AS " + aliasClause(alias, r.columns)
}

func aliasClause(alias string, columns []field) string {
	return quoteName(alias) + "(" + joined(uniqueNames(columns), ", ", quoteName) + ")"
}

// references returns the columns of the table that as gives.
func (r relation) references(alias string) []expr {
	references := make([]expr, len(r.columns))
	for i, name := range uniqueNames(r.columns) {
		reference := expr{sql: sqltext.QuoteName(alias, name), typ: r.columns[i].typ, traits: hasColumn}
		references[i] = reference.named(r.columns[i].name)
	}
	return references
}

// finisher changes each column of a query's result, given its position. nil leaves them as they are.
type finisher func(i int, value expr) expr

// finished applies a finisher around a query. It adds nothing if that changes no column.
func (s *scope) finished(r relation, finish finisher) (relation, error) {
	if finish == nil {
		return r, nil
	}
	alias := s.newAlias("query")
	items := r.references(alias)
	changed := applyFinisher(items, finish)
	if slices.EqualFunc(items, changed, func(a, b expr) bool { return a.sql == b.sql }) {
		return r, nil
	}
	return relation{"SELECT " + selectList(changed) + " FROM " + r.as(alias), fieldsOf(changed)}, firstError(changed)
}

func applyFinisher(items []expr, finish finisher) []expr {
	items = slices.Clone(items)
	for i, item := range items {
		if finish != nil {
			items[i] = finish(i, item).named(item.name)
		}
	}
	return items
}

func selectList(items []expr) string {
	return joined(items, ", ", func(item expr) string {
		if item.name == "" {
			return item.sql
		}
		return item.sql + " AS " + quoteName(strings.ReplaceAll(item.name, "\x00", ""))
	})
}

func fieldsOf(items []expr) []field {
	return mapped(items, func(item expr) field { return field{item.name, item.typ} })
}
