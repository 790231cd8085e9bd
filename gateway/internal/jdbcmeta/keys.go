package jdbcmeta

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/session"
)

var (
	primaryKeysSchema    = parseSchema("TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:smallint PK_NAME")
	crossReferenceSchema = parseSchema(`
		PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME
		FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME FKCOLUMN_NAME
		KEY_SEQ:smallint UPDATE_RULE:smallint DELETE_RULE:smallint FK_NAME PK_NAME DEFERRABILITY:smallint`)
)

// literalFilter returns a filter that selects one table, or several where a part of its name is empty.
func literalFilter(table engine.TableName) engine.Filter {
	return engine.Filter{
		Catalog: engine.Literal(table.Catalog),
		Schema:  engine.Literal(table.Schema),
		Table:   engine.Literal(table.Name),
	}
}

// PrimaryKeys answers getPrimaryKeys.
func PrimaryKeys(table engine.TableName) session.Task {
	return listing("keys", primaryKeysSchema, func(ctx context.Context, catalog engine.KeyCatalog) ([][]any, error) {
		keys, err := catalog.Keys(ctx, literalFilter(table))
		if err != nil {
			return nil, err
		}
		var rows [][]any
		for _, key := range keys {
			if key.References != nil {
				continue // That is a foreign key.
			}
			for i, column := range key.Columns {
				rows = append(rows, []any{key.Table.Catalog, key.Table.Schema, key.Table.Name, column, i + 1, key.Name})
			}
		}
		columnName := func(row []any) string { return row[3].(string) }
		slices.SortStableFunc(rows, func(a, b []any) int { return cmp.Compare(columnName(a), columnName(b)) })
		return rows, nil
	})
}

// CrossReference answers getCrossReference, with the keys of the foreign table that refer to the parent.
func CrossReference(parent, foreign engine.TableName) session.Task {
	const noAction, notDeferrable = 3, 7 // The importedKey constants of java.sql.DatabaseMetaData.
	return listing("keys", crossReferenceSchema, func(ctx context.Context, catalog engine.KeyCatalog) ([][]any, error) {
		keys, err := catalog.Keys(ctx, literalFilter(foreign))
		if err != nil {
			return nil, err
		}
		byTable := func(a, b engine.Key) int { return compareTables(a.Table, b.Table) }
		var rows [][]any
		for _, key := range slices.SortedStableFunc(slices.Values(keys), byTable) {
			if key.References == nil || !literalFilter(parent).Matches(*key.References) {
				continue
			}
			for i, column := range key.Columns {
				rows = append(rows, []any{
					key.References.Catalog, key.References.Schema, key.References.Name, key.ReferencedColumns[i],
					key.Table.Catalog, key.Table.Schema, key.Table.Name, column,
					i + 1, noAction, noAction, key.Name, nil, notDeferrable,
				})
			}
		}
		return rows, nil
	})
}
