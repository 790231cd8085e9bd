package hive

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// row is a row of one of JDBC's listings, by column name. NULL is the empty string.
type row map[string]string

func (r row) table(prefix string) engine.TableName {
	return engine.TableName{Catalog: r[prefix+"TABLE_CAT"], Schema: r[prefix+"TABLE_SCHEM"], Name: r[prefix+"TABLE_NAME"]}
}

func (r row) number(column string) int {
	number, _ := strconv.Atoi(r[column]) // NULL counts as zero.
	return number
}

func list[Q any, R operationReply](ctx context.Context, l *link, send method[Q, R], message Q) (rows []row, _ error) {
	result, err := start(ctx, l, pool.OwnRequest("", nil), send, message)
	if err != nil {
		return nil, err
	}
	defer func() {
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), pool.VerdictTime)
		defer cancel()
		_ = result.Close(ending) // The rows, or the first error, say more.
	}()
	for {
		batch, err := result.Next(ctx)
		if eof.Is(err) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range int(batch.Rows.NumRows()) {
			r := row{}
			for c, column := range batch.Rows.Columns() {
				if column.IsValid(i) {
					r[strings.ToUpper(batch.Rows.ColumnName(c))] = strings.Clone(column.ValueStr(i))
				}
			}
			rows = append(rows, r)
		}
		batch.Rows.Release()
	}
}

// ask runs a statement of our own, whose result is small.
func (l *link) ask(ctx context.Context, sql string) ([]row, error) {
	return list(ctx, l, (*client).ExecuteStatement, &tcli.TExecuteStatementReq{SessionHandle: l.handle, Statement: sql, RunAsync: true})
}

// like widens a pattern to one that every server reads alike. The rows are matched again here.
func like(pattern engine.Pattern) *string {
	return new(unsafeInPattern.ReplaceAllString(pattern.Like(), "_"))
}

// Servers make a regular expression of a pattern, and quote nothing in it.
var unsafeInPattern = regexp.MustCompile(`\\.|[^\pL\d_%]`)

// catalogName is nil, for the current catalog, unless the pattern names one.
func catalogName(pattern engine.Pattern) *string {
	if pattern == "" || strings.Contains(pattern.Like(), "%") {
		return nil
	}
	return new(strings.ReplaceAll(string(pattern), `\`, ""))
}

// matches lets a server without catalogs ignore the one that is asked for.
func matches(filter engine.Filter, table engine.TableName) bool {
	if table.Catalog == "" {
		filter.Catalog = ""
	}
	return filter.Matches(table)
}

func (l *link) Schemas(ctx context.Context) (schemas []engine.Schema, _ error) {
	rows, err := list(ctx, l, (*client).GetSchemas, &tcli.TGetSchemasReq{SessionHandle: l.handle})
	for _, r := range rows {
		schemas = append(schemas, engine.Schema{Catalog: r["TABLE_CATALOG"], Name: r["TABLE_SCHEM"]})
	}
	return schemas, err
}

func (l *link) Tables(ctx context.Context, filter engine.Filter) (tables []engine.Table, _ error) {
	rows, err := list(ctx, l, (*client).GetTables, &tcli.TGetTablesReq{
		SessionHandle: l.handle, CatalogName: catalogName(filter.Catalog), SchemaName: like(filter.Schema), TableName: like(filter.Table),
	})
	for _, r := range rows {
		if name := r.table(""); matches(filter, name) {
			tables = append(tables, engine.Table{TableName: name, IsView: strings.HasSuffix(r["TABLE_TYPE"], "VIEW"), Comment: r["REMARKS"]})
		}
	}
	return tables, err
}

func (l *link) Columns(ctx context.Context, filter engine.Filter) (columns []engine.Column, _ error) {
	rows, err := list(ctx, l, (*client).GetColumns, &tcli.TGetColumnsReq{
		SessionHandle: l.handle, CatalogName: catalogName(filter.Catalog), SchemaName: like(filter.Schema), TableName: like(filter.Table),
	})
	for _, r := range rows {
		typeName := r["TYPE_NAME"]
		// Hive has the size in other columns, where Spark has it in the name.
		switch typeName {
		case "DECIMAL":
			typeName += "(" + r["COLUMN_SIZE"] + "," + r["DECIMAL_DIGITS"] + ")"
		case "VARCHAR", "CHAR":
			typeName += "(" + r["COLUMN_SIZE"] + ")"
		}
		if table := r.table(""); matches(filter, table) {
			columns = append(columns, engine.Column{
				Table: table, Name: r["COLUMN_NAME"], Type: arrow.BinaryTypes.String, TypeName: typeName, Nullable: r["NULLABLE"] != "0", Comment: r["REMARKS"],
				Default: r["COLUMN_DEF"],
			})
		}
	}
	return columns, err
}

// Functions lists each name once. Spark repeats its built-in ones for every database.
func (l *link) Functions(ctx context.Context) (functions []engine.Function, _ error) {
	const functionReturnsTable = 2
	rows, err := list(ctx, l, (*client).GetFunctions, &tcli.TGetFunctionsReq{SessionHandle: l.handle, FunctionName: "%"})
	seen := map[string]bool{}
	for _, r := range rows {
		if name := r["FUNCTION_NAME"]; !seen[name] {
			seen[name] = true
			functions = append(functions, engine.Function{Name: name, Comment: r["REMARKS"], ReturnsTable: r.number("FUNCTION_TYPE") == functionReturnsTable})
		}
	}
	return functions, err
}

// Keys asks table by table, because these calls take no patterns. Spark's tables have no keys, and it refuses the calls.
func (l *link) Keys(ctx context.Context, filter engine.Filter) (keys []engine.Key, _ error) {
	if isSpark, err := l.isSpark(ctx); isSpark || err != nil {
		return nil, err
	}
	tables, err := l.Tables(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		catalog := catalogName(engine.Literal(table.Catalog))
		primary, err := list(ctx, l, (*client).GetPrimaryKeys, &tcli.TGetPrimaryKeysReq{
			SessionHandle: l.handle, CatalogName: catalog, SchemaName: &table.Schema, TableName: &table.Name,
		})
		if err != nil {
			return nil, err
		}
		foreign, err := list(ctx, l, (*client).GetCrossReference, &tcli.TGetCrossReferenceReq{
			SessionHandle: l.handle, ForeignCatalogName: catalog, ForeignSchemaName: &table.Schema, ForeignTableName: &table.Name,
		})
		if err != nil {
			return nil, err
		}
		keys = slices.Concat(keys, groupKeys(table.TableName, primary), groupKeys(table.TableName, foreign))
	}
	return keys, nil
}

// groupKeys takes the rows of either call. Older servers misspell KEY_SEQ.
func groupKeys(table engine.TableName, rows []row) (keys []engine.Key) {
	slices.SortStableFunc(rows, func(a, b row) int {
		return a.number("KEY_SEQ") + a.number("KEQ_SEQ") - b.number("KEY_SEQ") - b.number("KEQ_SEQ")
	})
	for _, r := range rows {
		key := engine.Key{Name: r["PK_NAME"], Table: table}
		if parent := r.table("PK"); parent.Name != "" {
			key.Name, key.References = r["FK_NAME"], &parent
		}
		i := slices.IndexFunc(keys, func(other engine.Key) bool {
			return other.Name == key.Name && (key.References == nil || *other.References == *key.References)
		})
		if i < 0 {
			i, keys = len(keys), append(keys, key)
		}
		if keys[i].Columns = append(keys[i].Columns, cmp.Or(r["FKCOLUMN_NAME"], r["COLUMN_NAME"])); key.References != nil {
			keys[i].ReferencedColumns = append(keys[i].ReferencedColumns, r["PKCOLUMN_NAME"])
		}
	}
	return keys
}
