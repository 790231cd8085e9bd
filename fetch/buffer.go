// Package fetch holds a result between the engine that makes it and the client that reads it.
// It keeps the fetch contract: rows at once when there are any, a wait when there are none,
// and an empty page only at the end.
package fetch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
)

// ErrTimeout is wrapped by the error of a fetch that waited for its whole timeout.
// No row is lost: the next fetch goes on from the same place.
var ErrTimeout error = &engine.Error{Class: engine.Timeout, SQLState: "HYT00", Code: 50001, Message: "Fetch timed out"}

// WithTimeout returns the context for one fetch. A zero timeout waits for as long as the source lives.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	cause := fmt.Errorf("%w: no row arrived in %s. The query is still running; fetch again to go on", ErrTimeout, timeout)
	return context.WithTimeoutCause(ctx, timeout, cause)
}

// Options configure a Buffer.
type Options struct {
	Budget *Budget
	// RowCap ends the result after so many rows. Zero is no cap.
	RowCap int64
	// Rewind is how many bytes of rows are kept after they have been fetched.
	Rewind int64
	// Spool drains the whole result to disk without waiting for its client, and keeps all of it.
	Spool bool
	// Log receives the note that the cap has cut the result.
	Log func(line string)
	// Stalled, which may be nil, is called each second for which Fill waits for the client, until it returns true.
	Stalled func() bool
	// Failed, which may be nil, is told that a spill file has failed the result. It should end the context of Fill.
	Failed func(cause error)
}

// Buffer is a window on one result's rows, in memory or on disk. One goroutine runs Fill; any may call the rest.
// Lock order: turn or flushing, then mu. Abort takes only mu, so it never waits behind a fetch or the disk.
type Buffer struct {
	info    engine.ResultInfo
	schema  *arrow.Schema
	options Options
	// turn is held to deliver a page, never to wait for one.
	turn sync.Mutex
	// flushing is held, with a value in it, to write spill files.
	flushing chan struct{}
	// spooled is the first row that Fill has not spooled.
	spooled int64

	mu   sync.Mutex
	kept segments
	// cursor is the next row to deliver, and pageStart the first of the last page.
	cursor, pageStart int64
	// Behind the rows stands either completion or a failure, once Fill has returned.
	complete bool
	failure  error
	aborted  bool
	// fetches counts those in progress, and usedAt is when the last ended.
	fetches int
	usedAt  time.Time
	// changed is closed and replaced whenever a waiter should look again.
	changed chan struct{}
}

// NewBuffer returns an empty buffer for a result with a schema. Abort frees it.
func NewBuffer(info engine.ResultInfo, options Options) *Buffer {
	b := &Buffer{
		info:     info,
		schema:   visibleSchema(info),
		options:  options,
		kept:     segments{budget: options.Budget},
		flushing: make(chan struct{}, 1),
		usedAt:   time.Now(),
		changed:  make(chan struct{}),
	}
	options.Budget.track(b, true)
	return b
}

// Schema is what clients see: the result's columns, after `op` in a changelog.
func (b *Buffer) Schema() *arrow.Schema { return b.schema }

// ReachedFailure returns the result's failure once no row is left before it.
func (b *Buffer) ReachedFailure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.aborted && b.cursor < b.kept.rows {
		return nil
	}
	return b.failure
}

// Bytes is the size of the rows that are held, in memory or on disk.
func (b *Buffer) Bytes() (size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.kept.list {
		size += s.bytes
	}
	return size
}

// IsDrained reports whether the client has had all that there will be.
func (b *Buffer) IsDrained() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.aborted || (b.complete || b.failure != nil) && b.cursor == b.kept.rows
}

// Abort drops the rows, and makes every fetch fail with cause, a waiting one too. The first cause stays.
func (b *Buffer) Abort(cause error) {
	b.mu.Lock()
	defer b.unlock()
	if b.aborted {
		return
	}
	b.aborted, b.failure = true, cause
	b.kept.trim(b.kept.rows, 0)
	b.options.Budget.track(b, false)
	b.wakeWaiters()
}

// unlock is for a caller that may have dropped segments.
func (b *Buffer) unlock() {
	doomed := b.kept.doomed
	b.kept.doomed = nil
	b.mu.Unlock()
	for _, file := range doomed {
		file.remove()
	}
}

func (b *Buffer) wakeWaiters() {
	close(b.changed)
	b.changed = make(chan struct{})
}
