package sparksql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// source is a translated part of a FROM clause.
type source struct {
	sql     string
	columns []column
	tables  []storedTable
}

// from translates a FROM clause, and gives its columns to s.
func (s *scope) from(n syntax.Node) (string, error) {
	if n.Kind() == "EMPTY" {
		return "", nil
	}
	from, err := s.source(n)
	s.columns, s.tables = from.columns, from.tables
	return " FROM " + from.sql, err
}

// source translates a table. It may use the columns of s, which are those of the tables to its left.
func (s *scope) source(n syntax.Node) (source, error) {
	if n.Child("sample") != nil {
		return source{}, unsupported("TABLESAMPLE")
	}
	switch n.Kind() {
	case "BASE_TABLE":
		return s.table(n)
	case "JOIN":
		return s.join(n)
	case "SUBQUERY":
		if stream, ok := hintedStream(n); ok {
			return s.stored(stream, cmp.Or(n.Text("alias"), "stream"), n.Texts("column_name_alias"))
		}
		r, err := s.query(n.Child("subquery").Child("node"), nil)
		return s.aliased(n, r, err)
	case "EXPRESSION_LIST":
		r, err := s.valuesList(n, nil)
		return s.aliased(n, r, err)
	case "TABLE_FUNCTION":
		return s.tableFunction(n)
	case "PIVOT":
		r, err := s.pivot(n)
		return s.aliased(n, r, err)
	}
	return source{}, unsupported("a table of the kind %s", n.Kind())
}

// aliased makes a table of a query, with the names that a node gives it. It passes on the query's error.
func (s *scope) aliased(n syntax.Node, r relation, err error) (source, error) {
	if err != nil {
		return source{}, err
	}
	r.columns, err = renamed(r.columns, n.Texts("column_name_alias"))
	alias := s.newAlias(cmp.Or(n.Text("alias"), "subquery"))
	return source{sql: r.as(alias), columns: columnsOf(n.Text("alias"), r.references(alias))}, err
}

func columnsOf(table string, values []expr) []column {
	return mapped(values, func(value expr) column { return column{expr: value, table: table} })
}

func (s *scope) table(n syntax.Node) (source, error) {
	if err := onlyFields(n, "catalog_name schema_name table_name column_name_alias"); err != nil {
		return source{}, err
	}
	path := n.Child("qualified_name").Texts("path")
	name := cmp.Or(n.Text("alias"), n.Text("table_name"))
	columns, isCTE := s.cte(path[0])
	if !isCTE || len(path) > 1 {
		return s.stored(sqltext.QuoteName(path...), name, n.Texts("column_name_alias"))
	}
	columns, err := renamed(columns, n.Texts("column_name_alias"))
	alias := s.newAlias(name)
	references := relation{columns: columns}.references(alias)
	table := quoteName(path[0]) + " AS " + aliasClause(alias, columns)
	return source{sql: table, columns: columnsOf(name, references)}, err
}

// stored returns a table or a table function whose columns the database knows. names may give those other names.
func (s *scope) stored(table, name string, names []string) (source, error) {
	described, err := s.describe("SELECT * FROM " + table)
	if err != nil {
		return source{}, err
	}
	fields, err := renamed(mapped(described, func(c Column) field { return field{name: c.Name} }), names)
	if err != nil {
		return source{}, err
	}
	alias := s.newAlias(name)
	result := source{sql: table + " AS " + quoteName(alias), tables: []storedTable{{table, name, alias}}}
	for i, c := range described {
		result.columns = append(result.columns, column{expr: storedColumn(alias, c).named(fields[i].name), table: name})
	}
	return result, nil
}

// storedColumn returns a table's column, cast if Spark lacks its type. The alias may be empty.
func storedColumn(alias string, c Column) expr {
	e := expr{sql: quoteName(c.Name), typ: storedType(c.Type), traits: hasColumn}
	if alias != "" {
		e.sql = quoteName(alias) + "." + e.sql
	}
	if strings.ReplaceAll(e.typ.duck(), `"`, "") != strings.ReplaceAll(c.Type, `"`, "") {
		e = sql(e.typ, "$1", e)
	}
	return e.named(c.Name)
}

// valuesList translates VALUES. Each column gets the type that holds all its values.
func (s *scope) valuesList(n syntax.Node, finish finisher) (relation, error) {
	lists, _ := n["values"].([]any)
	var rows [][]expr
	for _, list := range lists {
		row := s.cells(syntax.Node{"cells": list}.Children("cells"), finish != nil)
		if err := firstError(row); err != nil {
			return relation{}, err
		}
		if rows != nil && len(row) != len(rows[0]) {
			return relation{}, invalidf("The rows of VALUES have %d and %d values", len(rows[0]), len(row))
		}
		rows = append(rows, row)
	}
	columns := make([]field, len(rows[0]))
	for i := range columns {
		cells := mapped(rows, func(row []expr) expr { return row[i] })
		if finish == nil {
			cells = unify(cells...)
		} else {
			cells = insertedCells(cells, i, finish)
		}
		if err := firstError(cells); err != nil {
			return relation{}, err
		}
		columns[i] = field{fmt.Sprintf("col%d", i+1), cells[0].typ}
		for j, cell := range cells {
			rows[j][i] = cell
		}
	}
	spell := func(row []expr) string { return "(" + joined(row, ", ", sqlOf) + ")" }
	return relation{"VALUES " + joined(rows, ", ", spell), columns}, nil
}

// defaultCell is a DEFAULT among the VALUES of an INSERT.
const defaultCell = "DEFAULT"

// insertedCells finishes one column of an INSERT's VALUES. As in Spark, the values first get their common type,
// so 12 beside 1.50 reaches a string as 12.00. Where Spark finds none and fails, each value keeps its own.
func insertedCells(cells []expr, column int, finish finisher) []expr {
	common, err := commonType(mapped(cells, typeOf)...)
	hasString := slices.ContainsFunc(cells, func(cell expr) bool { return cell.typ.is(String) })
	return mapped(cells, func(cell expr) expr {
		if cell.sql == defaultCell {
			return cell
		}
		if err == nil && !hasString {
			cell = cast(cell, common)
		}
		return finish(column, cell)
	})
}

// cells translates a row of VALUES.
func (s *scope) cells(nodes []syntax.Node, mayDefault bool) []expr {
	// To Spark, a struct that stands alone is the row itself.
	if len(nodes) == 1 && slices.Contains([]string{"row", "struct", "named_struct"}, functionName(nodes[0])) {
		whole := s.value(nodes[0])
		if whole.err != nil {
			return []expr{whole}
		}
		var row []expr
		for i := range whole.typ.fields {
			row = append(row, fieldAt(whole, i))
		}
		return row
	}
	row := make([]expr, len(nodes))
	for i, n := range nodes {
		if mayDefault && n.Kind() == "VALUE_DEFAULT" {
			row[i] = expr{sql: defaultCell, typ: Void}
		} else {
			row[i] = s.value(n)
		}
	}
	return row
}
