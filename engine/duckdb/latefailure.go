package duckdb

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// lateFailure ends a failed scan as if its input had ended, and fails the query after the rows that came of it.
// DuckDB would drop those. It is right only for a row-wise plan: an aggregate would show a partial result.
// A nil lateFailure passes everything through.
type lateFailure struct {
	// wanted is how many more rows the query's LIMIT allows. A failure past that is not the query's concern.
	wanted int64
	held   atomic.Pointer[error]
}

func (f *lateFailure) hold(err error) error {
	if f == nil || err == nil || eof.Is(err) {
		return err
	}
	f.held.CompareAndSwap(nil, &err)
	return io.EOF
}

func (f *lateFailure) release(batch arrow.RecordBatch, err error) (arrow.RecordBatch, error) {
	switch {
	case f == nil:
	case err == nil:
		f.wanted -= batch.NumRows()
	case eof.Is(err) && f.wanted > 0 && f.held.Load() != nil:
		return nil, *f.held.Load()
	}
	return batch, err
}
