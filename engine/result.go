package engine

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// Result is the outcome of a statement: a stream of batches that may or may not end.
// One goroutine at a time calls its methods.
type Result interface {
	// Info returns the same value on every call.
	Info() ResultInfo
	// Next blocks until there are rows, and never returns an empty batch. It returns io.EOF,
	// unwrapped, at the end, and an error promptly once ctx is done. After that only Close is called.
	// The caller owns the batch and releases it, possibly after the result has been closed.
	Next(ctx context.Context) (Batch, error)
	// Close stops the backend's work and waits for it. It may come before the end,
	// and is safe to repeat.
	Close(ctx context.Context) error
}

// ResultInfo describes a result.
type ResultInfo struct {
	// Schema is nil for a statement that has no result set.
	Schema *arrow.Schema
	// Unbounded marks a stream with no known end.
	Unbounded bool
	// Changelog marks a result whose batches carry Changes.
	// The gateway shows them as a first column, `op`, which is not part of Schema.
	Changelog bool
	// OnDemand marks a result that gives more recent rows the later Next is called, such as a live aggregate,
	// which merges the changes since the last call. The gateway does not read ahead of the client then:
	// it calls Next only for a fetch that has found no row.
	OnDemand bool
	// RowsAffected is the update count of a statement without a result set.
	RowsAffected int64
}

// Batch is some rows of a result.
type Batch struct {
	// Rows has the result's schema. Its strings are valid UTF-8.
	Rows arrow.RecordBatch
	// Changes has one entry per row in a changelog, and is nil otherwise.
	Changes []Change
}

// Change says what a changelog row does.
type Change string

// The changes, as clients see them.
const (
	Insert       Change = "+I"
	UpdateBefore Change = "-U"
	UpdateAfter  Change = "+U"
	Delete       Change = "-D"
)

// NewResult returns a finished result that holds rows, and takes over the caller's reference.
func NewResult(rows arrow.RecordBatch) Result {
	return &finishedResult{info: ResultInfo{Schema: rows.Schema()}, rows: rows}
}

// NewUpdateResult returns the result of a statement that has no result set.
func NewUpdateResult(rowsAffected int64) Result {
	return &finishedResult{info: ResultInfo{RowsAffected: rowsAffected}}
}

type finishedResult struct {
	info ResultInfo
	rows arrow.RecordBatch
}

func (r *finishedResult) Info() ResultInfo { return r.info }

func (r *finishedResult) Next(context.Context) (Batch, error) {
	if r.rows == nil || r.rows.NumRows() == 0 {
		return Batch{}, io.EOF
	}
	batch := Batch{Rows: r.rows}
	r.rows = nil
	return batch, nil
}

func (r *finishedResult) Close(context.Context) error {
	if r.rows != nil {
		r.rows.Release()
		r.rows = nil
	}
	return nil
}
