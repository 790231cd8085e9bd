package hive

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// unsafeInPattern finds what servers may misread: they make a regular expression of a pattern, and quote nothing in it.
var unsafeInPattern = regexp.MustCompile(`\\.|[^\pL\d_%]`)

// safePattern widens a pattern to one that every server reads alike. So the rows have to be matched again here.
func safePattern(pattern engine.Pattern) *string {
	return new(unsafeInPattern.ReplaceAllString(pattern.Like(), "_"))
}

// catalogName returns the one catalog that a pattern names. Otherwise it is nil, which asks for the current catalog.
func catalogName(pattern engine.Pattern) *string {
	if pattern == "" || strings.Contains(pattern.Like(), "%") {
		return nil
	}
	return new(strings.ReplaceAll(string(pattern), `\`, ""))
}

// matches reports whether a table passes a filter. A table of a server without catalogs is in any catalog.
func matches(filter engine.Filter, table engine.TableName) bool {
	if table.Catalog == "" {
		filter.Catalog = ""
	}
	return filter.Matches(table)
}

// Schemas lists the server's databases.
func (s *session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	rows, err := list(ctx, s, (*client).GetSchemas, &tcli.TGetSchemasReq{SessionHandle: s.handle})
	if err != nil {
		return nil, err
	}
	var schemas []engine.Schema
	for _, r := range rows {
		schemas = append(schemas, engine.Schema{Catalog: r["TABLE_CATALOG"], Name: r["TABLE_SCHEM"]})
	}
	return schemas, nil
}

// Tables lists the tables and views that match.
func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	rows, err := list(ctx, s, (*client).GetTables, &tcli.TGetTablesReq{
		SessionHandle: s.handle,
		CatalogName:   catalogName(filter.Catalog),
		SchemaName:    safePattern(filter.Schema),
		TableName:     safePattern(filter.Table),
	})
	if err != nil {
		return nil, err
	}
	var tables []engine.Table
	for _, r := range rows {
		name := r.table("")
		if !matches(filter, name) {
			continue
		}
		isView := strings.HasSuffix(r["TABLE_TYPE"], "VIEW")
		tables = append(tables, engine.Table{TableName: name, IsView: isView, Comment: r["REMARKS"]})
	}
	return tables, nil
}

// Columns lists the columns of the tables that match.
func (s *session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	rows, err := list(ctx, s, (*client).GetColumns, &tcli.TGetColumnsReq{
		SessionHandle: s.handle,
		CatalogName:   catalogName(filter.Catalog),
		SchemaName:    safePattern(filter.Schema),
		TableName:     safePattern(filter.Table),
	})
	if err != nil {
		return nil, err
	}
	var columns []engine.Column
	for _, r := range rows {
		table := r.table("")
		if !matches(filter, table) {
			continue
		}
		columns = append(columns, engine.Column{
			Table:    table,
			Name:     r["COLUMN_NAME"],
			Type:     arrow.BinaryTypes.String,
			TypeName: sizedTypeName(r),
			Nullable: r["NULLABLE"] != "0",
			Comment:  r["REMARKS"],
			Default:  r["COLUMN_DEF"],
		})
	}
	return columns, nil
}

// sizedTypeName returns the type in a row of GetColumns. Hive has its size in other cells; Spark has it in the name.
func sizedTypeName(r row) string {
	name := r["TYPE_NAME"]
	switch name {
	case "DECIMAL":
		return name + "(" + r["COLUMN_SIZE"] + "," + r["DECIMAL_DIGITS"] + ")"
	case "VARCHAR", "CHAR":
		return name + "(" + r["COLUMN_SIZE"] + ")"
	}
	return name
}

// Functions lists each name once. Spark repeats its built-in ones for every database.
func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	const functionReturnsTable = 2 // This is from java.sql.DatabaseMetaData.
	request := &tcli.TGetFunctionsReq{SessionHandle: s.handle, FunctionName: "%"}
	rows, err := list(ctx, s, (*client).GetFunctions, request)
	if err != nil {
		return nil, err
	}
	var functions []engine.Function
	seen := map[string]bool{}
	for _, r := range rows {
		name := r["FUNCTION_NAME"]
		if seen[name] {
			continue
		}
		seen[name] = true
		returnsTable := r.number("FUNCTION_TYPE") == functionReturnsTable
		functions = append(functions, engine.Function{Name: name, Comment: r["REMARKS"], ReturnsTable: returnsTable})
	}
	return functions, nil
}

// Keys lists the primary and foreign keys of the tables that match.
// It asks table by table, because the calls for keys take no patterns.
func (s *session) Keys(ctx context.Context, filter engine.Filter) ([]engine.Key, error) {
	isSpark, err := s.isSpark(ctx)
	if err != nil {
		return nil, err
	}
	if isSpark {
		// Its tables have no keys, and it refuses the calls.
		return nil, nil
	}
	tables, err := s.Tables(ctx, filter)
	if err != nil {
		return nil, err
	}
	var keys []engine.Key
	for _, table := range tables {
		tableKeys, err := s.keysOf(ctx, table.TableName)
		if err != nil {
			return nil, err
		}
		keys = append(keys, tableKeys...)
	}
	return keys, nil
}

// keysOf returns a table's primary key, and then its foreign keys.
func (s *session) keysOf(ctx context.Context, table engine.TableName) ([]engine.Key, error) {
	catalog := catalogName(engine.Literal(table.Catalog))
	primary, err := list(ctx, s, (*client).GetPrimaryKeys, &tcli.TGetPrimaryKeysReq{
		SessionHandle: s.handle,
		CatalogName:   catalog,
		SchemaName:    &table.Schema,
		TableName:     &table.Name,
	})
	if err != nil {
		return nil, err
	}
	foreign, err := list(ctx, s, (*client).GetCrossReference, &tcli.TGetCrossReferenceReq{
		SessionHandle:      s.handle,
		ForeignCatalogName: catalog,
		ForeignSchemaName:  &table.Schema,
		ForeignTableName:   &table.Name,
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(groupKeys(table, primary), groupKeys(table, foreign)), nil
}

// groupKeys makes keys of the rows of GetPrimaryKeys or GetCrossReference, which have one column of a key each.
func groupKeys(table engine.TableName, rows []row) []engine.Key {
	// Older servers misspell KEY_SEQ.
	position := func(r row) int { return r.number("KEY_SEQ") + r.number("KEQ_SEQ") }
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(position(a), position(b)) })

	var keys []engine.Key
	for _, r := range rows {
		key := engine.Key{Name: r["PK_NAME"], Table: table}
		parent := r.table("PK")
		isForeign := parent.Name != ""
		if isForeign {
			key.Name = r["FK_NAME"]
			key.References = &parent
		}
		i := slices.IndexFunc(keys, func(other engine.Key) bool {
			return other.Name == key.Name && (!isForeign || *other.References == parent)
		})
		if i < 0 {
			i = len(keys)
			keys = append(keys, key)
		}
		keys[i].Columns = append(keys[i].Columns, cmp.Or(r["FKCOLUMN_NAME"], r["COLUMN_NAME"]))
		if isForeign {
			keys[i].ReferencedColumns = append(keys[i].ReferencedColumns, r["PKCOLUMN_NAME"])
		}
	}
	return keys
}
