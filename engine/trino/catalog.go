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

func likePattern(pattern engine.Pattern) string {
	return sqltext.Trino.QuoteString(pattern.Like()) + ` ESCAPE '\'`
}

// where lets Trino skip the catalogs and schemas that do not match. Its names are all in lower case.
func where(filter engine.Filter) string {
	return fmt.Sprintf(" WHERE table_cat LIKE %s AND table_schem LIKE %s AND table_name LIKE %s",
		likePattern(filter.Catalog), likePattern(filter.Schema), likePattern(filter.Table))
}

func tableName(row []string) engine.TableName {
	return engine.TableName{Catalog: row[0], Schema: row[1], Name: row[2]}
}

func (l *link) Schemas(ctx context.Context) (schemas []engine.Schema, _ error) {
	rows, err := l.list(ctx, "SELECT table_catalog, table_schem FROM system.jdbc.schemas", nil, 2)
	for _, row := range rows {
		schemas = append(schemas, engine.Schema{Catalog: row[0], Name: row[1]})
	}
	return schemas, err
}

func (l *link) Tables(ctx context.Context, filter engine.Filter) (tables []engine.Table, _ error) {
	rows, err := l.list(ctx, "SELECT table_cat, table_schem, table_name, table_type FROM system.jdbc.tables"+where(filter), nil, 4)
	for _, row := range rows {
		tables = append(tables, engine.Table{TableName: tableName(row), IsView: row[3] == "VIEW"})
	}
	if err == nil && len(tables) > 0 && len(tables) <= pool.MaxCommentedTables {
		err = l.addComments(ctx, tables)
	}
	return tables, err
}

// addComments names the tables outright, so that Trino loads no others. A connector that fails on that costs only the comments.
func (l *link) addComments(ctx context.Context, tables []engine.Table) error {
	var catalogs, schemas, names []string
	for _, table := range tables {
		quote := sqltext.Trino.QuoteString
		catalogs, schemas, names = append(catalogs, quote(table.Catalog)), append(schemas, quote(table.Schema)), append(names, quote(table.Name))
	}
	rows, err := l.list(ctx, fmt.Sprintf("SELECT catalog_name, schema_name, table_name, comment FROM system.metadata.table_comments "+
		"WHERE catalog_name IN (%s) AND schema_name IN (%s) AND table_name IN (%s)",
		strings.Join(catalogs, ", "), strings.Join(schemas, ", "), strings.Join(names, ", ")), nil, 4)
	for _, row := range rows {
		if i := slices.IndexFunc(tables, func(table engine.Table) bool { return table.TableName == tableName(row) }); i >= 0 {
			tables[i].Comment = row[3]
		}
	}
	return pool.Fatal(ctx, err)
}

func (l *link) Columns(ctx context.Context, filter engine.Filter) (columns []engine.Column, _ error) {
	rows, err := l.list(ctx, "SELECT table_cat, table_schem, table_name, column_name, type_name, is_nullable, remarks FROM system.jdbc.columns"+
		where(filter)+" ORDER BY 1, 2, 3, ordinal_position", nil, 7)
	for _, row := range rows {
		member := cells.Member{Name: row[3], Type: cells.ParseType(sqltext.Trino, row[4], new(sessionZone).mapType)}
		columns = append(columns, member.Column(tableName(row), row[5] != "NO", row[6]))
	}
	return columns, err
}

// Functions lists each name once, however many signatures it has.
func (l *link) Functions(ctx context.Context) (functions []engine.Function, _ error) {
	const name, kind, description = 0, 3, 5
	rows, err := l.list(ctx, "SHOW FUNCTIONS", nil, description+1)
	for _, row := range rows {
		functions = append(functions, engine.Function{Name: row[name], Comment: row[description], ReturnsTable: row[kind] == "table"})
	}
	return slices.CompactFunc(functions, func(a, b engine.Function) bool { return a.Name == b.Name }), err
}

// Keys finds none, because Trino's tables have none.
func (*link) Keys(context.Context, engine.Filter) ([]engine.Key, error) { return nil, nil }
