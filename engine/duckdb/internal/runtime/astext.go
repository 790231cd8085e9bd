package runtime

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// textTypes maps the types that duck.GarbledColumns finds, as DuckDB spells them, to the types that they are sent as.
var textTypes = map[string]string{
	"UHUGEINT":            "VARCHAR",
	"BIGNUM":              "VARCHAR",
	"BIT":                 "VARCHAR",
	"INTERVAL":            "VARCHAR",
	"TIME WITH TIME ZONE": "VARCHAR",
	"VARIANT":             "JSON",
}

// prepareExact prepares sql so that DuckDB itself makes text of the values that its Arrow export would garble.
func prepareExact(ctx context.Context, conn *duck.Conn, sql string) (*duck.Statement, error) {
	prepared, err := conn.Prepare(ctx, sql)
	if err != nil || prepared.IsEmpty() {
		return prepared, err
	}
	names, garbled := prepared.GarbledColumns()
	if len(garbled) == 0 {
		return prepared, nil
	}
	isQuery := prepared.IsQuery()
	prepared.Close()
	var described [][]string
	if isQuery {
		// This fails for what cannot be a subquery, such as a query that writes.
		described, err = conn.Strings(ctx, "DESCRIBE SELECT * FROM ("+sql+")")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil || len(described) != len(names) {
		return nil, engine.Errorf(engine.Unsupported, "The type of the column %s can be sent to clients only by "+
			"a plain query; cast it to VARCHAR", names[garbled[0]])
	}
	casts := make([]string, len(names))
	for _, i := range garbled {
		columnType := described[i][1]
		casts[i] = "::" + withTextTypes(columnType)
	}
	columns := make([]string, len(names))
	for i, name := range names {
		columns[i] = fmt.Sprintf("#%d%s AS %s", i+1, casts[i], sqltext.QuoteName(name))
	}
	return conn.Prepare(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM ("+sql+")")
}

// withTextTypes replaces the textTypes at any depth of a type.
func withTextTypes(duckDBType string) string {
	tokens := sqltext.DuckDB.Scan(duckDBType).Tokens() // It is DuckDB's own text, so it has no lexical error.
	var spelled strings.Builder
	for r := tokens.Reader(); !r.Done(); {
		spelled.WriteString(nextTypeWord(&r) + " ")
	}
	return spelled.String()
}

// nextTypeWord reads one of the textTypes and returns its replacement, or else reads one token and returns its text.
func nextTypeWord(r *sqltext.Reader) string {
	for name, replacement := range textTypes {
		ahead := *r
		// A struct's field may have such a name too, but then a type follows it.
		if ahead.Accept(strings.Fields(name)...) && !ahead.Peek().IsName() {
			*r = ahead
			return replacement
		}
	}
	return r.Next().Text
}

// ArrowType returns the type that values of one of DuckDB's types have in a result.
// It falls back to a string for a type that DuckDB cannot read back, such as that of a view that does not bind.
func ArrowType(ctx context.Context, conn *duck.Conn, duckDBType string) arrow.DataType {
	schema, err := SchemaOf(ctx, conn, "SELECT NULL::"+withTextTypes(duckDBType))
	if err != nil {
		return arrow.BinaryTypes.String
	}
	return schema.Field(0).Type
}

// SchemaOf starts a query of the engine's own, and returns the schema of its result.
func SchemaOf(ctx context.Context, conn *duck.Conn, sql string) (*arrow.Schema, error) {
	statement, err := conn.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	rows, err := statement.RunOnce(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Schema(), nil
}
