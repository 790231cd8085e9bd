package duckdb

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// prepareExact prepares sql so that DuckDB itself makes text of the values that its Arrow export would garble.
func prepareExact(ctx context.Context, conn *connection, sql string) (*duck.Statement, error) {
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
		// This fails for what cannot be a subquery, such as one that writes.
		described, err = conn.Strings(ctx, "DESCRIBE SELECT * FROM ("+sql+")")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil || len(described) != len(names) {
		return nil, engine.Errorf(engine.Unsupported, "The type of the column %s can be sent to clients only by a plain query; cast it to VARCHAR", names[garbled[0]])
	}
	casts := make([]string, len(names))
	for _, i := range garbled {
		casts[i] = "::" + withTextTypes(described[i][1])
	}
	columns := make([]string, len(names))
	for i, name := range names {
		columns[i] = fmt.Sprintf("#%d%s AS %s", i+1, casts[i], sqltext.QuoteName(name))
	}
	return conn.Prepare(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM ("+sql+")")
}

// textTypes has the types that duck.GarbledColumns finds, as DuckDB spells them.
var textTypes = map[string]string{
	"UHUGEINT": "VARCHAR", "BIGNUM": "VARCHAR", "BIT": "VARCHAR", "INTERVAL": "VARCHAR", "TIME WITH TIME ZONE": "VARCHAR", "VARIANT": "JSON",
}

// withTextTypes replaces those at any depth of a type. A field's name differs from a type in that a type follows it.
func withTextTypes(duckDBType string) string {
	tokens, _ := sqltext.DuckDB.Lex(duckDBType) // It is DuckDB's own text.
	var spelled strings.Builder
	for r := sqltext.Tokens(tokens).Reader(); !r.Done(); {
		spelled.WriteString(nextTypeWord(&r) + " ")
	}
	return spelled.String()
}

func nextTypeWord(r *sqltext.Reader) string {
	for name, text := range textTypes {
		if ahead := *r; ahead.Accept(strings.Fields(name)...) && !ahead.Peek().IsName() {
			*r = ahead
			return text
		}
	}
	return r.Next().Text
}
