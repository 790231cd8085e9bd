package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// IsDeclaration is flinkddl.IsDeclaration, for the callers that do not import that yet.
func IsDeclaration(body sqltext.Tokens) bool { return flinkddl.IsDeclaration(body) }

// Declare is DeclareTokens for the callers that pass text.
func (c Clusters) Declare(ctx context.Context, ddl string, log func(string)) (Definition, error) {
	body, err := sqltext.Lex(ddl)
	if err != nil {
		return Definition{}, engine.Errorf(engine.Invalid, "In CREATE TABLE: %w", err)
	}
	return c.DeclareTokens(ctx, body, log)
}
