package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file shows a table's partitions and properties, in Spark's shapes.

func (s *Session) showPartitions(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	malformed := engine.Errorf(engine.Invalid, "Write SHOW PARTITIONS table [PARTITION (column = value, ...)]")
	path := s.readTableName(&r)
	if path == nil {
		return nil, malformed
	}
	tables := s.HiveTables()
	table, err := tables.Inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	spec, err := hivesql.ReadPartitionSpec(ctx, &r, table, tables)
	if err != nil {
		return nil, err
	}
	if !r.Done() {
		return nil, malformed
	}
	names, err := table.Partitions(ctx, spec, tables)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(names))
	for i, name := range names {
		rows[i] = []any{name}
	}
	return runtime.TextResult([]string{"partition"}, rows...), nil
}

func (s *Session) showProperties(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	path := s.readTableName(&r)
	list, isOneKey := r.Group()
	inside := list.Reader()
	key, hasKey := hivesql.ReadPropertyKey(&inside)
	if path == nil || !r.Done() || isOneKey != hasKey || !inside.Done() {
		return nil, engine.Errorf(engine.Invalid, "Write SHOW TBLPROPERTIES table [('key')]")
	}
	table, err := s.mustFind(ctx, path)
	if err != nil {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(table.layout.Properties))
	if isOneKey {
		keys = []string{key}
	}
	var rows [][]any
	for _, key := range keys {
		value, isSet := table.layout.Properties[key]
		if !isSet {
			value = "Table " + strings.Join(pathOf(table.TableName), ".") + " does not have property: " + key
		}
		rows = append(rows, []any{key, value})
	}
	return runtime.TextResult([]string{"key", "value"}, rows...), nil
}

// partitionRows returns the section of DESCRIBE that lists the partition columns again.
func partitionRows(table Relation, columns []engine.Column) [][]any {
	if table.layout.PartitionedBy == nil {
		return nil
	}
	rows := [][]any{{"# Partition Information", "", ""}, {"# col_name", "data_type", "comment"}}
	for _, name := range table.layout.PartitionedBy {
		at := slices.IndexFunc(columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, name) })
		if at >= 0 {
			rows = append(rows, columnRow(columns[at]))
		}
	}
	return rows
}

// propertyDetails returns the line of a table's details that has its properties, if there are any.
func propertyDetails(layout hivesql.Layout) []detail {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(layout.Properties)) {
		pairs = append(pairs, key+"="+layout.Properties[key])
	}
	if pairs == nil {
		return nil
	}
	return []detail{{"Table Properties", "[" + strings.Join(pairs, ", ") + "]"}}
}
