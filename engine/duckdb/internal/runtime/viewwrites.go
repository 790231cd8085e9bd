package runtime

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// viewWrites lets a user's CHECKPOINT run between the transactions of materialized views. DuckDB refuses one beside
// any write, and a few busy views leave no gap.
type viewWrites struct{ places *semaphore.Weighted }

const allPlaces = math.MaxInt32

func newViewWrites() viewWrites { return viewWrites{semaphore.NewWeighted(allPlaces)} }

// do runs a view's transaction, beside any number of others.
func (w viewWrites) do(ctx context.Context, transaction func() error) error {
	return w.holding(ctx, 1, transaction)
}

// whilePaused waits for the views' transactions, and holds back new ones until work has returned.
func (w viewWrites) whilePaused(ctx context.Context, work func() error) error {
	return w.holding(ctx, allPlaces, work)
}

func (w viewWrites) holding(ctx context.Context, places int64, work func() error) error {
	if err := w.places.Acquire(ctx, places); err != nil {
		return context.Cause(ctx)
	}
	defer w.places.Release(places)
	return work()
}

// isCheckpoint reports whether a statement is CHECKPOINT, or the CALL that does the same.
func isCheckpoint(statement sqltext.Tokens) bool {
	r := statement.Reader()
	r.Accept("CALL")
	return r.Accept("CHECKPOINT")
}
