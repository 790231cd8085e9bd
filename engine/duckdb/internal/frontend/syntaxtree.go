package frontend

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The kinds of error that DuckDB reports for text that it cannot parse, and for names that it cannot resolve.
const (
	parserError = "parser"
	binderError = "binder"
)

// analysis is what DuckDB makes of a statement that it does not run. An error in it aborts no transaction.
type analysis struct {
	// ErrorKind is empty if there is no error. ErrorAt is an offset in the statement's bytes.
	ErrorKind    string `json:"error_type"`
	ErrorMessage string `json:"error_message"`
	ErrorAt      int    `json:"position,string"`
	// Statements has the syntax tree of a query. DuckDB gives none for other statements.
	Statements []syntax.Node `json:"statements"`
}

// parse has DuckDB parse a statement. That touches nothing, so the statement need not have passed the guard.
func (s *Session) parse(ctx context.Context, sql string) (analysis, error) {
	return s.analyse(ctx, "json_serialize_sql", sql)
}

// bind has DuckDB resolve the names of a statement, which must have passed the guard.
func (s *Session) bind(ctx context.Context, sql string) (analysis, error) {
	return s.analyse(ctx, "json_serialize_plan", sql)
}

func (s *Session) analyse(ctx context.Context, function, sql string) (analysis, error) {
	const call = "SELECT system.main.%s(%s, skip_null := true, skip_empty := true)"
	rows, err := s.runtime.Strings(ctx, fmt.Sprintf(call, function, sqltext.QuoteString(sql)))
	if err != nil {
		return analysis{}, err
	}
	var result analysis
	if err := json.Unmarshal([]byte(rows[0][0]), &result); err != nil {
		return analysis{}, fmt.Errorf("reading the result of %s: %w", function, err)
	}
	return result, nil
}
