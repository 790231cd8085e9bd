package runtime

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// lateFailure ends a failed scan as if its input had ended, and fails the query after the rows that came of it.
// DuckDB would drop those rows. It is right only for a row-wise plan: an aggregate would show a partial result.
// A nil lateFailure passes everything through.
type lateFailure struct {
	// rowsWanted is how many more rows the query's LIMIT allows. A failure past that is not the query's concern.
	rowsWanted int64
	held       atomic.Pointer[error]
}

// hold takes the error of a scan, and returns io.EOF in place of a failure. It keeps the first failure for release.
func (f *lateFailure) hold(err error) error {
	if f == nil || err == nil || eof.Is(err) {
		return err
	}
	f.held.CompareAndSwap(nil, &err)
	return io.EOF
}

// release passes on what the query's cursor gave, but turns its io.EOF into the failure that was held.
func (f *lateFailure) release(batch arrow.RecordBatch, err error) (arrow.RecordBatch, error) {
	if f == nil {
		return batch, err
	}
	if err == nil {
		f.rowsWanted -= batch.NumRows()
		return batch, nil
	}
	if held := f.held.Load(); held != nil && eof.Is(err) && f.rowsWanted > 0 {
		return nil, *held
	}
	return batch, err
}
