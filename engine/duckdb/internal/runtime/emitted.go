package runtime

import (
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
)

// emitted applies to a batch what EMIT CHANGES asks beyond its query. It takes over the batch.
func (q *query) emitted(batch engine.Batch) engine.Batch {
	count := batch.Rows.NumRows()
	if q.givesInserts {
		batch.Changes = slices.Repeat([]engine.Change{engine.Insert}, int(count))
	}
	if count > q.rowsToEmit {
		count = q.rowsToEmit
		batch = firstRows(batch, count)
	}
	q.rowsToEmit -= count
	return batch
}

// firstRows takes over a batch, and returns its beginning.
func firstRows(batch engine.Batch, count int64) engine.Batch {
	defer batch.Rows.Release()
	first := engine.Batch{Rows: batch.Rows.NewSlice(0, count)}
	if batch.Changes != nil {
		first.Changes = batch.Changes[:count]
	}
	return first
}
