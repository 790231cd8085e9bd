package duck

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Rows is an open result. DuckDB computes it only as far as Next asks, and a small buffer more.
type Rows struct {
	conn     *Conn
	result   bindings.Result
	exporter *exporter
	isQuery  bool
	// statement is closed with the rows, if it is set.
	statement *Statement
	// holdsResult is true while result needs to be destroyed, which that of a failed statement does too.
	holdsResult bool
	// running is true until DuckDB has reported the end or a failure.
	running bool
	// prefetched is the batch that Prefetch has taken, until Next hands it on.
	prefetched arrow.RecordBatch
}

// Schema describes the rows.
func (r *Rows) Schema() *arrow.Schema { return r.exporter.schema }

// IsResultSet reports whether the rows are for the client, and not only DuckDB's update count or success flag.
func (r *Rows) IsResultSet() bool {
	// DuckDB takes a SELECT for an update if one of its CTEs writes.
	return r.isQuery || bindings.ResultReturnType(r.result) == bindings.ResultTypeQueryResult
}

// Prefetch waits for the first batch or the end, and keeps that for Next.
func (r *Rows) Prefetch(ctx context.Context) (err error) {
	r.prefetched, err = r.Next(ctx)
	if eof.Is(err) {
		return nil
	}
	return err
}

// Next returns the next batch, which is never empty and which the caller releases, or io.EOF.
func (r *Rows) Next(ctx context.Context) (batch arrow.RecordBatch, err error) {
	if r.prefetched != nil {
		batch = r.prefetched
		r.prefetched = nil
		return batch, nil
	}
	if !r.running {
		return nil, io.EOF
	}
	err = r.conn.interruptible(ctx, func() (err error) {
		batch, err = r.fetch()
		return err
	})
	return batch, err
}

// fetch waits for DuckDB's next chunk that has rows, and returns it as a batch.
func (r *Rows) fetch() (arrow.RecordBatch, error) {
	chunk := bindings.FetchChunk(r.result)
	for chunk.Ptr != nil && bindings.DataChunkGetSize(chunk) == 0 {
		bindings.DestroyDataChunk(&chunk)
		chunk = bindings.FetchChunk(r.result)
	}
	if chunk.Ptr != nil {
		defer bindings.DestroyDataChunk(&chunk)
		return r.exporter.export(chunk)
	}
	// DuckDB gives no chunk both at the end and on a failure.
	r.running = false
	if message := bindings.ResultError(&r.result); message != "" {
		return nil, r.conn.failure(message)
	}
	return nil, io.EOF
}

// Finish reads a result that is no result set to its end, closes it, and returns its update count.
// It is not cancelled with ctx, since the statement may already have taken effect.
func (r *Rows) Finish(ctx context.Context) (changed int64, _ error) {
	defer r.Close()
	for {
		batch, err := r.Next(context.WithoutCancel(ctx))
		if eof.Is(err) {
			return changed, nil
		}
		if err != nil {
			return 0, err
		}
		if counts, ok := batch.Column(0).(*array.Int64); ok {
			changed += counts.Value(0)
		}
		batch.Release()
	}
}

// Close stops the query and waits for its threads. It is safe to repeat.
func (r *Rows) Close() {
	if r.exporter != nil {
		r.exporter.close()
	}
	if r.prefetched != nil {
		r.prefetched.Release()
		r.prefetched = nil
	}
	if r.holdsResult {
		r.holdsResult = false
		// Destroying a result waits for its threads, which may be deep in a scan that finds nothing.
		stop := r.conn.interruptSoon()
		bindings.DestroyResult(&r.result)
		stop()
	}
	if r.statement != nil {
		r.statement.Close()
	}
}
