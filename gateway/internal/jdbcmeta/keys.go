package jdbcmeta

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/session"
)

var (
	primaryKeysSchema    = columns("TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:smallint PK_NAME")
	crossReferenceSchema = columns(`PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME
		FKCOLUMN_NAME KEY_SEQ:smallint UPDATE_RULE:smallint DELETE_RULE:smallint FK_NAME PK_NAME DEFERRABILITY:smallint`)
)

// exactly selects one table, or several where a part of the name is empty.
func exactly(table engine.TableName) engine.Filter {
	return engine.Filter{Catalog: engine.Literal(table.Catalog), Schema: engine.Literal(table.Schema), Table: engine.Literal(table.Name)}
}

// PrimaryKeys answers getPrimaryKeys.
func PrimaryKeys(table engine.TableName) session.Task {
	const columnName = 3
	return listing("keys", primaryKeysSchema, func(ctx context.Context, catalog engine.KeyCatalog) (rows [][]any, err error) {
		keys, err := catalog.Keys(ctx, exactly(table))
		for _, key := range keys {
			for i, column := range key.Columns {
				if key.References == nil {
					rows = append(rows, []any{key.Table.Catalog, key.Table.Schema, key.Table.Name, column, i + 1, key.Name})
				}
			}
		}
		slices.SortStableFunc(rows, func(a, b []any) int { return cmp.Compare(a[columnName].(string), b[columnName].(string)) })
		return rows, err
	})
}

// CrossReference answers getCrossReference.
func CrossReference(parent, foreign engine.TableName) session.Task {
	const noAction, notDeferrable = 3, 7
	return listing("keys", crossReferenceSchema, func(ctx context.Context, catalog engine.KeyCatalog) (rows [][]any, err error) {
		keys, err := catalog.Keys(ctx, exactly(foreign))
		byTable := func(a, b engine.Key) int { return compareTables(a.Table, b.Table) }
		for _, key := range slices.SortedStableFunc(slices.Values(keys), byTable) {
			if key.References == nil || !exactly(parent).Matches(*key.References) {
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
		return rows, err
	})
}
