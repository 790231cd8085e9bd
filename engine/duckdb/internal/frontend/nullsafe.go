package frontend

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// RewriteByBinding makes the rewrites that DuckDB's binder decides on: Hive's <=>, and a topic's column headers.
// The script's topics must have their views. intoView says that it is an INSERT into a view.
func (s *Session) RewriteByBinding(
	ctx context.Context, script runtime.Script, intoView bool,
) (_ runtime.Script, changed bool, _ error) {
	for _, rewrite := range []func(context.Context, runtime.Script, bool) (runtime.Script, bool, error){
		s.addHeaders, s.rewriteNullSafe,
	} {
		rewritten, isRewritten, err := rewrite(ctx, script, intoView)
		if err != nil {
			return runtime.Script{}, false, err
		}
		if isRewritten {
			script, changed = rewritten, true
		}
	}
	return script, changed, nil
}

// rewriteNullSafe gives <=> Hive's meaning, if DuckDB cannot take it for the distance between lists.
func (s *Session) rewriteNullSafe(
	ctx context.Context, script runtime.Script, intoView bool,
) (_ runtime.Script, changed bool, _ error) {
	if !strings.Contains(script.SQL, "<=>") {
		return runtime.Script{}, false, nil
	}
	statement := sqltext.DuckDB.Scan(script.SQL).Tokens().Trim()
	isFound, isHives := hivesql.FindNullSafe(statement)
	if isFound && !isHives {
		failure, err := s.bindingError(ctx, statement, intoView || script.Replaces != nil)
		if err != nil {
			return runtime.Script{}, false, err
		}
		isHives = strings.Contains(failure, "'<=>(")
	}
	if !isHives {
		return runtime.Script{}, false, nil
	}
	rewritten := script.Script
	rewritten.Main = hivesql.AsNullSafe(statement)
	script, err := s.guarded(ctx, rewritten)
	return script, err == nil, err
}
