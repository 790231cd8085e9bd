package jdbcmeta

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/session"
)

var (
	catalogsSchema   = parseSchema("TABLE_CAT")
	schemasSchema    = parseSchema("TABLE_SCHEM TABLE_CATALOG")
	tableTypesSchema = parseSchema("TABLE_TYPE")
	tablesSchema     = parseSchema(`TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME
		SELF_REFERENCING_COL_NAME REF_GENERATION`)
	// Hive misspells column 23. JDBC's name for it comes again at the end. The lines are those of columnRow.
	columnsSchema = parseSchema(`
		TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME
		DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int
		NULLABLE:int REMARKS COLUMN_DEF SQL_DATA_TYPE:int SQL_DATETIME_SUB:int
		CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE
		SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE SOURCE_DATA_TYPE:smallint
		IS_AUTO_INCREMENT IS_GENERATEDCOLUMN IS_AUTOINCREMENT`)
	functionsSchema = parseSchema("FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME")
)

func sortedSchemas(ctx context.Context, catalog engine.Catalog) ([]engine.Schema, error) {
	schemas, err := catalog.Schemas(ctx)
	if err != nil {
		return nil, err
	}
	byName := func(a, b engine.Schema) int {
		return cmp.Or(cmp.Compare(a.Catalog, b.Catalog), cmp.Compare(a.Name, b.Name))
	}
	return slices.SortedFunc(slices.Values(schemas), byName), nil
}

// Catalogs answers getCatalogs, with the catalogs that have a name and a schema.
var Catalogs = listing("catalogs", catalogsSchema, func(ctx context.Context, catalog engine.Catalog) ([][]any, error) {
	schemas, err := sortedSchemas(ctx, catalog)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	previous := ""
	for _, schema := range schemas {
		if schema.Catalog != previous {
			rows = append(rows, []any{schema.Catalog})
			previous = schema.Catalog
		}
	}
	return rows, nil
})

// Schemas answers getSchemas.
func Schemas(filter engine.Filter) session.Task {
	return listing("schemas", schemasSchema, func(ctx context.Context, catalog engine.Catalog) ([][]any, error) {
		schemas, err := sortedSchemas(ctx, catalog)
		if err != nil {
			return nil, err
		}
		var rows [][]any
		for _, schema := range schemas {
			if filter.Catalog.Matches(schema.Catalog) && filter.Schema.Matches(schema.Name) {
				rows = append(rows, []any{schema.Name, schema.Catalog})
			}
		}
		return rows, nil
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

// hiveTableTypes maps the names that tools made for Hive ask for to JDBC's.
var hiveTableTypes = map[string]string{"MANAGED_TABLE": "TABLE", "EXTERNAL_TABLE": "TABLE", "VIRTUAL_VIEW": "VIEW"}

// hasAnyType reports whether a table is of one of the types, by JDBC's names or Hive's.
func hasAnyType(table engine.Table, types []string) bool {
	return slices.ContainsFunc(types, func(name string) bool {
		name = strings.ToUpper(name)
		return cmp.Or(hiveTableTypes[name], name) == tableType(table)
	})
}

// Tables answers getTables. An empty list of types means all.
func Tables(filter engine.Filter, types []string) session.Task {
	return listing("tables", tablesSchema, func(ctx context.Context, catalog engine.Catalog) ([][]any, error) {
		tables, err := catalog.Tables(ctx, filter)
		if err != nil {
			return nil, err
		}
		byTypeAndName := func(a, b engine.Table) int {
			return cmp.Or(cmp.Compare(tableType(a), tableType(b)), compareTables(a.TableName, b.TableName))
		}
		var rows [][]any
		for _, table := range slices.SortedFunc(slices.Values(tables), byTypeAndName) {
			if len(types) == 0 || hasAnyType(table, types) {
				rows = append(rows, []any{table.Catalog, table.Schema, table.Name, tableType(table), table.Comment})
			}
		}
		return rows, nil
	})
}

// Columns answers getColumns.
func Columns(filter engine.Filter, name engine.Pattern) session.Task {
	return listing("columns", columnsSchema, func(ctx context.Context, catalog engine.Catalog) ([][]any, error) {
		columns, err := catalog.Columns(ctx, filter)
		if err != nil {
			return nil, err
		}
		byTable := func(a, b engine.Column) int { return compareTables(a.Table, b.Table) }
		// A column's position counts the columns before it that name leaves out, too.
		positions := map[engine.TableName]int{}
		var rows [][]any
		for _, column := range slices.SortedStableFunc(slices.Values(columns), byTable) {
			positions[column.Table]++
			if name.Matches(column.Name) {
				rows = append(rows, columnRow(column, positions[column.Table]))
			}
		}
		return rows, nil
	})
}

// columnRow returns a row of columnsSchema.
func columnRow(column engine.Column, position int) []any {
	typeName := cmp.Or(column.TypeName, hivetype.Name(column.Type, strings.ToUpper))
	t := jdbcTypeOf(typeName)
	nullable := 0
	if column.Nullable {
		nullable = 1
	}
	var defaultValue any
	if column.Default != "" {
		defaultValue = column.Default
	}
	return []any{
		column.Table.Catalog, column.Table.Schema, column.Table.Name, column.Name,
		t.code, typeName, t.precision, nil, t.scale, t.radix,
		nullable, column.Comment, defaultValue, nil, nil,
		t.maxBytes(), position, yesOrNo[column.Nullable],
		nil, nil, nil, nil,
		"NO", yesOrNo[column.Generated], "NO",
	}
}

var yesOrNo = map[bool]string{true: "YES", false: "NO"}

// Functions answers getFunctions.
func Functions(name engine.Pattern) session.Task {
	const functionNoTable, functionReturnsTable = 1, 2 // The constants of java.sql.DatabaseMetaData.
	listRows := func(ctx context.Context, catalog engine.FunctionCatalog) ([][]any, error) {
		functions, err := catalog.Functions(ctx)
		if err != nil {
			return nil, err
		}
		byName := func(a, b engine.Function) int { return cmp.Compare(a.Name, b.Name) }
		var rows [][]any
		for _, function := range slices.SortedFunc(slices.Values(functions), byName) {
			if !name.Matches(function.Name) {
				continue
			}
			kind := functionNoTable
			if function.ReturnsTable {
				kind = functionReturnsTable
			}
			rows = append(rows, []any{nil, nil, function.Name, function.Comment, kind, function.Name})
		}
		return rows, nil
	}
	return listing("functions", functionsSchema, listRows)
}
