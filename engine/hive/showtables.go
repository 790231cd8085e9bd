package hive

// Hive answers SHOW TABLES and SHOW VIEWS with one column of names. Spark answers with three, and the first is the
// database. PyHive, and so Superset, read the first column, and show the database's name in place of each table's.

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// hiveNameColumn is what Hive calls the one column.
const hiveNameColumn = "tab_name"

// withNamesOnly cuts Spark's answer to SHOW TABLES or SHOW VIEWS down to Hive's. It returns any other result as it is.
func withNamesOnly(statement *parsed.Statement, result engine.Result) engine.Result {
	head := statement.Head()
	schema := result.Info().Schema
	if !head.Accept("SHOW") || !head.AcceptAny("TABLES", "VIEWS") || schema == nil {
		return result
	}
	column := slices.IndexFunc(schema.Fields(), func(field arrow.Field) bool {
		return field.Name == "tableName" || field.Name == "viewName"
	})
	if column < 0 {
		return result
	}
	field := schema.Field(column)
	field.Name = hiveNameColumn
	return &oneColumn{Result: result, column: column, schema: arrow.NewSchema([]arrow.Field{field}, nil)}
}

// oneColumn is a result of which only one column is passed on.
type oneColumn struct {
	engine.Result
	column int
	schema *arrow.Schema
}

func (r *oneColumn) Info() engine.ResultInfo { return engine.ResultInfo{Schema: r.schema} }

func (r *oneColumn) Next(ctx context.Context) (engine.Batch, error) {
	whole, err := r.Result.Next(ctx)
	if err != nil {
		return engine.Batch{}, err
	}
	defer whole.Rows.Release()
	kept := []arrow.Array{whole.Rows.Column(r.column)}
	return engine.Batch{Rows: array.NewRecordBatch(r.schema, kept, whole.Rows.NumRows())}, nil
}
