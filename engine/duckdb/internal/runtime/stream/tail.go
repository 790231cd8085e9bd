package stream

import (
	"context"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// tailReader is the RecordReader for a query that uses only a topic's last rows. It gives the windows of a
// kafka.TailSearch, the newest first. The query sorts them, or takes their greatest value.
type tailReader struct {
	*eventReader
	search *kafka.TailSearch
}

func (r *tailReader) Read(ctx context.Context) (*column.Vector, error) {
	for {
		if r.consumer != nil {
			rows, err := r.eventReader.Read(ctx)
			if err == nil {
				r.countKept(ctx, rows)
			}
			if !eof.Is(err) {
				return rows, err
			}
		}
		// The search may have to go back to the start, so all that is unread counts as lag until it ends.
		r.env.Meter.Lag.Store(r.search.Unread())
		window, err := r.search.Next(ctx)
		if err != nil {
			r.env.Meter.Lag.Store(0)
			return nil, err
		}
		r.consume(ctx, window, new(atomic.Int64))
	}
}

// countKept tells the search of the rows that pass the query's conditions.
func (r *tailReader) countKept(ctx context.Context, rows *column.Vector) {
	for row, isKept := range r.env.Keeps(ctx, rows) {
		if isKept {
			r.search.Count(r.origins[row])
		}
	}
}
