package flink

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func (l *link) Schemas(ctx context.Context) ([]engine.Schema, error) {
	return l.schemas(ctx, engine.Filter{})
}

func (l *link) schemas(ctx context.Context, filter engine.Filter) (schemas []engine.Schema, _ error) {
	catalogs, err := l.names(ctx, "SHOW CATALOGS")
	if err != nil {
		return nil, err
	}
	for _, catalog := range catalogs {
		if !filter.Catalog.Matches(catalog) {
			continue
		}
		databases, err := l.names(ctx, "SHOW DATABASES FROM "+sqltext.Flink.QuoteName(catalog))
		if err != nil {
			return nil, err
		}
		for _, database := range databases {
			if filter.Schema.Matches(database) {
				schemas = append(schemas, engine.Schema{Catalog: catalog, Name: database})
			}
		}
	}
	return schemas, nil
}

func (l *link) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	tables, err := l.tables(ctx, filter)
	for i := 0; err == nil && i < len(tables) && len(tables) <= pool.MaxCommentedTables; i++ {
		tables[i].Comment, err = l.commentOf(ctx, tables[i])
	}
	return tables, err
}

func (l *link) commentOf(ctx context.Context, table engine.Table) (string, error) {
	kind := map[bool]string{false: "TABLE ", true: "VIEW "}[table.IsView]
	ddl, err := l.names(ctx, "SHOW CREATE "+kind+sqltext.Flink.QuoteName(table.Catalog, table.Schema, table.Name))
	if err := pool.Fatal(ctx, err); err != nil {
		return "", err
	}
	// A table whose catalog has no DDL for it is listed all the same.
	tokens, _ := sqltext.Flink.Lex(strings.Join(ddl, ""))
	for r := sqltext.Tokens(tokens).Outermost().Reader(); !r.Done() && !r.Peek().Is("AS"); {
		if r.Next().Is("COMMENT") && r.Peek().Kind == sqltext.String {
			return r.Peek().Value, nil
		}
	}
	return "", nil
}

func (l *link) tables(ctx context.Context, filter engine.Filter) (tables []engine.Table, _ error) {
	schemas, err := l.schemas(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		from := " FROM " + sqltext.Flink.QuoteName(schema.Catalog, schema.Name)
		names, err := l.names(ctx, "SHOW TABLES"+from)
		if err != nil {
			return nil, err
		}
		if names = slices.DeleteFunc(names, func(name string) bool { return !filter.Table.Matches(name) }); len(names) == 0 {
			continue
		}
		views, err := l.names(ctx, "SHOW VIEWS"+from)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			tables = append(tables, engine.Table{
				TableName: engine.TableName{Catalog: schema.Catalog, Schema: schema.Name, Name: name},
				IsView:    slices.Contains(views, name),
			})
		}
	}
	return tables, nil
}

// The columns of DESCRIBE. The comment is there only if a column has one.
const (
	nameCell, typeCell, nullableCell, keyCell, commentCell = 0, 1, 2, 3, 6
	describeWidth                                          = commentCell + 1
)

// describe calls visit for each table that matches. It skips one that has been dropped meanwhile, and a view of such a one.
func (l *link) describe(ctx context.Context, filter engine.Filter, visit func(table engine.TableName, columns [][]string)) error {
	tables, err := l.tables(ctx, filter)
	if err != nil {
		return err
	}
	for _, table := range tables {
		columns, err := l.list(ctx, "DESCRIBE "+sqltext.Flink.QuoteName(table.Catalog, table.Schema, table.Name), describeWidth)
		if err != nil && !pool.IsNotFound(err) {
			return err
		}
		visit(table.TableName, columns)
	}
	return nil
}

func (l *link) Columns(ctx context.Context, filter engine.Filter) (columns []engine.Column, err error) {
	err = l.describe(ctx, filter, func(table engine.TableName, rows [][]string) {
		for _, row := range rows {
			member := cells.Member{Name: row[nameCell], Type: cells.ParseType(sqltext.Flink, row[typeCell], mapType)}
			columns = append(columns, member.Column(table, strings.EqualFold(row[nullableCell], "true"), row[commentCell]))
		}
	})
	return columns, err
}

func (l *link) Keys(ctx context.Context, filter engine.Filter) (keys []engine.Key, err error) {
	err = l.describe(ctx, filter, func(table engine.TableName, rows [][]string) {
		for _, row := range rows {
			// Each column of the key says PRI(a, b).
			if list, isKey := strings.CutPrefix(row[keyCell], "PRI("); isKey {
				keys = append(keys, engine.Key{Table: table, Columns: strings.Split(strings.TrimSuffix(list, ")"), ", ")})
				return
			}
		}
	})
	return keys, err
}

func (l *link) Functions(ctx context.Context) ([]engine.Function, error) {
	names, err := l.names(ctx, "SHOW FUNCTIONS")
	functions := make([]engine.Function, len(names))
	for i, name := range names {
		functions[i].Name = name
	}
	return functions, err
}
