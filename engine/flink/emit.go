package flink

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// startEmitting runs request.SQL, which is a statement without its EMIT CHANGES. Flink gives a query's changes anyway,
// and does not know the words. A LIMIT after them is applied here, since Flink would take it for a top n.
func (s *session) startEmitting(
	ctx context.Context, statement *dialect.Statement, request engine.Request, emit sqltext.Emit,
) (engine.Result, error) {
	if emit.HasLimit && !statement.First().StartsQuery() {
		return nil, engine.Errorf(engine.Unsupported,
			"A LIMIT after EMIT CHANGES counts the rows that a client gets, so only a query can have one")
	}
	started, err := s.start(ctx, statement, request)
	if r, hasRows := started.(*result); hasRows && emit.HasLimit {
		r.endAfter(emit.Limit)
	}
	return started, err
}

// endAfter ends the result after so many rows, unless the query's own LIMIT does so sooner.
func (r *result) endAfter(rows int64) {
	if r.rowsLeft == noLimit || rows < r.rowsLeft {
		r.rowsLeft = rows
	}
}
