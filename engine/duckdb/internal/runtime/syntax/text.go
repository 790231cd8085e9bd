package syntax

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Parse returns the tree of a query. Its nodes have no locations, so equal text gives equal nodes.
func Parse(ctx context.Context, conn *duck.Conn, sql string) (Node, error) {
	rows, err := conn.Strings(ctx, "SELECT system.main.json_serialize_sql("+sqltext.QuoteString(sql)+")")
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(rows[0][0]))
	decoder.UseNumber() // A float would round DuckDB's 64-bit integers.
	var document Node
	if err := decoder.Decode(&document); err != nil {
		return nil, fmt.Errorf("reading the syntax tree: %w", err)
	}
	statements := document.Children("statements")
	if len(statements) != 1 {
		return nil, ErrNoTree
	}
	for _, node := range document.Below(true) {
		delete(node, "query_location")
		delete(node, "query_location_length")
	}
	return statements[0].Child("node"), nil
}

// ErrNoTree is the error for text that is not one query.
var ErrNoTree = errors.New("DuckDB gives no syntax tree for the statement")

// SpellQuery returns the SQL of a query.
func SpellQuery(ctx context.Context, conn *duck.Conn, query Node) (string, error) {
	document, err := json.Marshal(Node{"statements": []Node{{"node": query}}})
	if err != nil {
		return "", err
	}
	rows, err := conn.Strings(ctx, "SELECT system.main.json_deserialize_sql("+sqltext.QuoteString(string(document))+")")
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// Spell returns the SQL of an expression, without its alias.
func Spell(ctx context.Context, conn *duck.Conn, expression Node) (string, error) {
	sql, err := SpellQuery(ctx, conn, Select(nil, expression.With("alias", nil)))
	return strings.TrimPrefix(sql, "SELECT "), err
}

// Select returns a query of some expressions. It has the WITH and the FROM clause of another, unless that is nil.
func Select(other Node, expressions ...Node) Node {
	query := Node{"type": "SELECT_NODE", "aggregate_handling": "STANDARD_HANDLING"}
	if other == nil {
		query["cte_map"] = map[string]any{}
		query["from_table"] = map[string]any{"type": "EMPTY"}
	} else {
		query["cte_map"] = other["cte_map"]
		query["from_table"] = other["from_table"]
	}
	return query.With("select_list", expressions)
}
