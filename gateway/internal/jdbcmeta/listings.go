// Package jdbcmeta builds the result sets of JDBC's DatabaseMetaData from an engine's catalog.
package jdbcmeta

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/session"
)

var (
	catalogsSchema   = columns("TABLE_CAT")
	schemasSchema    = columns("TABLE_SCHEM TABLE_CATALOG")
	tableTypesSchema = columns("TABLE_TYPE")
	tablesSchema     = columns(`TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME
		SELF_REFERENCING_COL_NAME REF_GENERATION`)
	// Hive misspells column 23. JDBC's name for it comes again at the end.
	columnsSchema = columns(`TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int
		BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF SQL_DATA_TYPE:int
		SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE
		SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT IS_GENERATEDCOLUMN IS_AUTOINCREMENT`)
	functionsSchema = columns("FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME")
)

// columns reads a list of NAME or NAME:type.
func columns(list string) *arrow.Schema {
	types := map[string]arrow.DataType{
		"": arrow.BinaryTypes.String, "boolean": arrow.FixedWidthTypes.Boolean,
		"tinyint": arrow.PrimitiveTypes.Int8, "smallint": arrow.PrimitiveTypes.Int16, "int": arrow.PrimitiveTypes.Int32,
	}
	var fields []arrow.Field
	for column := range strings.FieldsSeq(list) {
		name, typeName, _ := strings.Cut(column, ":")
		fields = append(fields, arrow.Field{Name: name, Type: types[typeName], Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

// listing runs rowsOf on engines that have the optional interface Ability.
func listing[Ability any](what string, schema *arrow.Schema, rowsOf func(context.Context, Ability) ([][]any, error)) session.Task {
	return func(ctx context.Context, backend engine.Session) (engine.Result, error) {
		able, ok := backend.(Ability)
		if !ok {
			return nil, engine.Errorf(engine.Unsupported, "This engine cannot list its %s", what)
		}
		rows, err := rowsOf(ctx, able)
		if err != nil {
			return nil, err
		}
		return engine.NewResult(arrowrows.Build(schema, rows)), nil
	}
}

func compareTables(a, b engine.TableName) int {
	return cmp.Or(cmp.Compare(a.Catalog, b.Catalog), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

func sortedSchemas(ctx context.Context, catalog engine.Catalog) ([]engine.Schema, error) {
	schemas, err := catalog.Schemas(ctx)
	return slices.SortedFunc(slices.Values(schemas), func(a, b engine.Schema) int {
		return cmp.Or(cmp.Compare(a.Catalog, b.Catalog), cmp.Compare(a.Name, b.Name))
	}), err
}

// Catalogs answers getCatalogs.
var Catalogs = listing("catalogs", catalogsSchema, func(ctx context.Context, catalog engine.Catalog) (rows [][]any, err error) {
	schemas, err := sortedSchemas(ctx, catalog)
	previous := ""
	for _, schema := range schemas {
		if schema.Catalog != previous {
			rows, previous = append(rows, []any{schema.Catalog}), schema.Catalog
		}
	}
	return rows, err
})

// Schemas answers getSchemas.
func Schemas(filter engine.Filter) session.Task {
	return listing("schemas", schemasSchema, func(ctx context.Context, catalog engine.Catalog) (rows [][]any, err error) {
		schemas, err := sortedSchemas(ctx, catalog)
		for _, schema := range schemas {
			if filter.Catalog.Matches(schema.Catalog) && filter.Schema.Matches(schema.Name) {
				rows = append(rows, []any{schema.Name, schema.Catalog})
			}
		}
		return rows, err
	})
}

// TableTypes answers getTableTypes.
func TableTypes(context.Context, engine.Session) (engine.Result, error) {
	return engine.NewResult(arrowrows.Build(tableTypesSchema, [][]any{{"TABLE"}, {"VIEW"}})), nil
}

func tableType(table engine.Table) string {
	if table.IsView {
		return "VIEW"
	}
	return "TABLE"
}

// hiveTableTypes are the names that tools made for Hive ask for.
var hiveTableTypes = map[string]string{"MANAGED_TABLE": "TABLE", "EXTERNAL_TABLE": "TABLE", "VIRTUAL_VIEW": "VIEW"}

func isOfType(table engine.Table, name string) bool {
	name = strings.ToUpper(name)
	return cmp.Or(hiveTableTypes[name], name) == tableType(table)
}

// Tables answers getTables. No types means all.
func Tables(filter engine.Filter, types []string) session.Task {
	return listing("tables", tablesSchema, func(ctx context.Context, catalog engine.Catalog) (rows [][]any, err error) {
		tables, err := catalog.Tables(ctx, filter)
		byTypeAndName := func(a, b engine.Table) int {
			return cmp.Or(cmp.Compare(tableType(a), tableType(b)), compareTables(a.TableName, b.TableName))
		}
		for _, table := range slices.SortedFunc(slices.Values(tables), byTypeAndName) {
			if len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return isOfType(table, t) }) {
				rows = append(rows, []any{table.Catalog, table.Schema, table.Name, tableType(table), table.Comment})
			}
		}
		return rows, err
	})
}

// Columns answers getColumns.
func Columns(filter engine.Filter, name engine.Pattern) session.Task {
	return listing("columns", columnsSchema, func(ctx context.Context, catalog engine.Catalog) (rows [][]any, err error) {
		found, err := catalog.Columns(ctx, filter)
		byTable := func(a, b engine.Column) int { return compareTables(a.Table, b.Table) }
		positions := map[engine.TableName]int{}
		for _, column := range slices.SortedStableFunc(slices.Values(found), byTable) {
			positions[column.Table]++
			if name.Matches(column.Name) {
				rows = append(rows, columnRow(column, positions[column.Table]))
			}
		}
		return rows, err
	})
}

func columnRow(column engine.Column, position int) []any {
	name := cmp.Or(column.TypeName, hivetype.Name(column.Type, strings.ToUpper))
	t, nullable := jdbcTypeOf(name), 0
	if column.Nullable {
		nullable = 1
	}
	var fallback any
	if column.Default != "" {
		fallback = column.Default
	}
	return []any{
		column.Table.Catalog, column.Table.Schema, column.Table.Name, column.Name, t.code, name, t.precision,
		nil, t.scale, t.radix, nullable, column.Comment, fallback, nil, nil, t.octets(), position, yesOrNo[column.Nullable],
		nil, nil, nil, nil, "NO", yesOrNo[column.Generated], "NO",
	}
}

var yesOrNo = map[bool]string{true: "YES", false: "NO"}

// Functions answers getFunctions.
func Functions(name engine.Pattern) session.Task {
	const functionNoTable, functionReturnsTable = 1, 2
	return listing("functions", functionsSchema, func(ctx context.Context, catalog engine.FunctionCatalog) (rows [][]any, err error) {
		functions, err := catalog.Functions(ctx)
		byName := func(a, b engine.Function) int { return cmp.Compare(a.Name, b.Name) }
		for _, function := range slices.SortedFunc(slices.Values(functions), byName) {
			kind := functionNoTable
			if function.ReturnsTable {
				kind = functionReturnsTable
			}
			if name.Matches(function.Name) {
				rows = append(rows, []any{nil, nil, function.Name, function.Comment, kind, function.Name})
			}
		}
		return rows, err
	})
}
