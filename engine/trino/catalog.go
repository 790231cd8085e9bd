package trino

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// likePattern spells a pattern as it follows LIKE.
func likePattern(pattern engine.Pattern) string {
	return sqltext.Trino.QuoteString(pattern.Like()) + ` ESCAPE '\'`
}

// whereClause returns a filter as a clause for the tables of system.jdbc, where all names are in lower case.
// It lets Trino skip the catalogs and schemas that do not match.
func whereClause(filter engine.Filter) string {
	return fmt.Sprintf(" WHERE table_cat LIKE %s AND table_schem LIKE %s AND table_name LIKE %s",
		likePattern(filter.Catalog), likePattern(filter.Schema), likePattern(filter.Table))
}

// tableName reads a row that starts with a table's catalog, schema and name.
func tableName(row []string) engine.TableName {
	return engine.TableName{Catalog: row[0], Schema: row[1], Name: row[2]}
}

// Schemas lists the schemas of all catalogs.
func (s *session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	rows, err := s.list(ctx, "SELECT table_catalog, table_schem FROM system.jdbc.schemas", 2)
	if err != nil {
		return nil, err
	}
	var schemas []engine.Schema
	for _, row := range rows {
		schemas = append(schemas, engine.Schema{Catalog: row[0], Name: row[1]})
	}
	return schemas, nil
}

// Tables lists the tables and views that match, with their comments if they are few.
func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	const typeCell = 3
	sql := "SELECT table_cat, table_schem, table_name, table_type FROM system.jdbc.tables" + whereClause(filter)
	rows, err := s.list(ctx, sql, typeCell+1)
	if err != nil {
		return nil, err
	}
	var tables []engine.Table
	for _, row := range rows {
		tables = append(tables, engine.Table{TableName: tableName(row), IsView: row[typeCell] == "VIEW"})
	}
	if len(tables) == 0 || len(tables) > pool.MaxCommentedTables {
		return tables, nil
	}
	if err := s.addComments(ctx, tables); err != nil {
		return nil, err
	}
	return tables, nil
}

// addComments fills in the tables' comments. It names the tables outright, so that Trino loads no others.
// A catalog that fails on that costs only the comments.
func (s *session) addComments(ctx context.Context, tables []engine.Table) error {
	const commentCell = 3
	var catalogs, schemas, names []string
	for _, table := range tables {
		catalogs = append(catalogs, sqltext.Trino.QuoteString(table.Catalog))
		schemas = append(schemas, sqltext.Trino.QuoteString(table.Schema))
		names = append(names, sqltext.Trino.QuoteString(table.Name))
	}
	sql := fmt.Sprintf("SELECT catalog_name, schema_name, table_name, comment FROM system.metadata.table_comments "+
		"WHERE catalog_name IN (%s) AND schema_name IN (%s) AND table_name IN (%s)",
		strings.Join(catalogs, ", "), strings.Join(schemas, ", "), strings.Join(names, ", "))
	rows, err := s.list(ctx, sql, commentCell+1)
	for _, row := range rows {
		i := slices.IndexFunc(tables, func(table engine.Table) bool { return table.TableName == tableName(row) })
		if i >= 0 {
			tables[i].Comment = row[commentCell]
		}
	}
	return pool.OnlyFatal(ctx, err)
}

// Columns lists the columns of the tables that match.
func (s *session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	const nameCell, typeCell, nullableCell, commentCell = 3, 4, 5, 6
	sql := "SELECT table_cat, table_schem, table_name, column_name, type_name, is_nullable, remarks " +
		"FROM system.jdbc.columns" + whereClause(filter) + " ORDER BY 1, 2, 3, ordinal_position"
	rows, err := s.list(ctx, sql, commentCell+1)
	if err != nil {
		return nil, err
	}
	// No value is read with these types, so they need no real zone.
	mapping := new(sessionZone).mapType
	var columns []engine.Column
	for _, row := range rows {
		member := cells.Member{Name: row[nameCell], Type: cells.ParseType(sqltext.Trino, row[typeCell], mapping)}
		columns = append(columns, member.Column(tableName(row), row[nullableCell] != "NO", row[commentCell]))
	}
	return columns, nil
}

// Functions lists each name once, however many signatures it has.
func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	const nameCell, kindCell, descriptionCell = 0, 3, 5
	rows, err := s.list(ctx, "SHOW FUNCTIONS", descriptionCell+1)
	if err != nil {
		return nil, err
	}
	var functions []engine.Function
	for _, row := range rows {
		functions = append(functions, engine.Function{
			Name:         row[nameCell],
			Comment:      row[descriptionCell],
			ReturnsTable: row[kindCell] == "table",
		})
	}
	return slices.CompactFunc(functions, func(a, b engine.Function) bool { return a.Name == b.Name }), nil
}

// Keys finds none, because Trino's tables have none.
func (*session) Keys(context.Context, engine.Filter) ([]engine.Key, error) { return nil, nil }
