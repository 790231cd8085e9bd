package duckdb

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// runCommand runs the statements that are answered here. For any other it returns neither result nor error.
func (s *session) runCommand(ctx context.Context, statement sqltext.Tokens, log func(string)) (engine.Result, error) {
	r := statement.Reader()
	// Anywhere, since EXPLAIN ANALYZE runs the statement after it.
	for ahead := r; !ahead.Done(); {
		if ahead.Next().Is("VARIABLE") && strings.EqualFold(ahead.Peek().Value, hivesql.UserVariable) {
			return nil, engine.Errorf(engine.Denied, "The variable %s holds the user's name, and cannot be changed", hivesql.UserVariable)
		}
	}
	switch {
	case r.Accept("USE"):
		path := r.Path()
		if path == nil || !r.Done() {
			return nil, engine.Errorf(engine.Invalid, "USE takes the name of a database")
		}
		if len(path) == 1 {
			path = []string{catalogName, path[0]}
		}
		return engine.NewUpdateResult(0), s.changeState(ctx, "USE "+sqltext.QuoteName(path...), false)
	case r.Accept("SET", "VARIABLE") || r.Accept("RESET", "VARIABLE"):
	case r.AcceptAny("SET", "RESET"):
		return s.set(ctx, statement, r, log)
	case r.Accept("SHOW"):
		return s.show(ctx, r)
	case r.AcceptAny("DESCRIBE", "DESC"):
		return s.describe(ctx, r)
	}
	return nil, nil
}

// textResult has the columns that header names, with commas between them.
func textResult(header string, rows ...[]any) engine.Result {
	return engine.NewResult(arrowrows.Build(arrowrows.Strings(strings.Split(header, ",")...), rows))
}
