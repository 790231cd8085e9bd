package fetch

import (
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
)

// Options configure a Buffer. Only Budget is required.
type Options struct {
	// Budget is charged for the buffer's rows.
	Budget *Budget
	// RowCap ends the result after so many rows. Zero is no cap.
	RowCap int64
	// Rewind is how many bytes of rows are kept after they have been fetched, while the budget has room for them.
	Rewind int64
	// Spool drains the whole result to disk without waiting for its client, and keeps all of it.
	// A result that is OnDemand still waits for its client.
	Spool bool
	// Log receives the note that RowCap has cut the result.
	Log func(line string)
	// Stalled is called each second for which Fill waits for the client, until it returns true.
	Stalled func() bool
	// Failed is told that a spill file has failed the result. It should end the context of Fill.
	Failed func(cause error)
}

// Buffer is a window on one result's rows, in memory or on disk.
// One goroutine runs Fill, and any may call the other methods meanwhile.
type Buffer struct {
	info    engine.ResultInfo
	schema  *arrow.Schema
	options Options
	// firstUnspooled is the first row that Fill has not written to the spool. Only Fill uses it.
	firstUnspooled int64

	// Lock order: deliverMu or flushLock, then mu. Abort takes only mu, so it never waits behind a fetch or the disk.

	// deliverMu is held to deliver a page, never to wait for one.
	deliverMu sync.Mutex
	// flushLock is held, by having a value in it, to write spill files.
	flushLock chan struct{}

	mu   sync.Mutex
	kept segments
	// cursor is the next row to deliver.
	cursor int64
	// pageStart is the first row of the last page.
	pageStart int64
	// isStarved means that a fetch has found no row, and none has come since. That fetch may have timed out.
	isStarved bool
	// Once Fill has returned, the rows are followed by the end (complete) or by a failure.
	complete bool
	failure  error
	// aborted means that the rows are gone, and that failure is the cause.
	aborted       bool
	activeFetches int
	// lastFetch is when a fetch last began or ended.
	lastFetch time.Time
	// changed is closed and replaced whenever a waiter should look again.
	changed chan struct{}
}

// NewBuffer returns an empty buffer for a result that has a schema. Abort frees it, and must be called in the end.
func NewBuffer(info engine.ResultInfo, options Options) *Buffer {
	b := &Buffer{
		info:      info,
		schema:    visibleSchema(info),
		options:   options,
		flushLock: make(chan struct{}, 1),
		kept:      segments{budget: options.Budget},
		lastFetch: time.Now(),
		changed:   make(chan struct{}),
	}
	options.Budget.addBuffer(b)
	return b
}

// Schema returns the columns that clients see: the result's own, after `op` in a changelog.
func (b *Buffer) Schema() *arrow.Schema { return b.schema }

// Status is the state of a Buffer at one moment.
type Status struct {
	// Bytes is the size of the rows that are held, in memory or on disk.
	Bytes int64
	// Drained means that the client has had all the rows that there will be.
	Drained bool
	// Err is the result's failure, once no row is left before it.
	Err error
}

// Status returns how far the result and its client have come. It does not wait for a fetch or the disk.
func (b *Buffer) Status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := Status{Bytes: b.kept.bytesFrom(b.kept.firstRow())}
	fillEnded := b.complete || b.failure != nil
	if b.aborted || (fillEnded && b.cursor == b.kept.totalRows) {
		status.Drained = true
		status.Err = b.failure
	}
	return status
}

// Abort drops the rows, and makes every fetch fail with cause, a waiting one too. The cause must not be nil.
// Abort is safe to repeat, and the first cause stays.
func (b *Buffer) Abort(cause error) {
	b.mu.Lock()
	defer b.unlockAndDeleteFiles()
	if b.aborted {
		return
	}
	b.aborted = true
	b.failure = cause
	b.kept.trim(b.kept.totalRows, 0)
	b.options.Budget.removeBuffer(b)
	b.wakeWaiters()
}

// unlockAndDeleteFiles unlocks mu for a caller that may have dropped segments, and then removes their files.
// That happens outside the lock so that a slow disk holds up no cancel.
func (b *Buffer) unlockAndDeleteFiles() {
	files := b.kept.filesToDelete
	b.kept.filesToDelete = nil
	b.mu.Unlock()
	for _, file := range files {
		file.Remove()
	}
}

// wakeWaiters makes Fill and all waiting fetches look at the buffer again. The caller holds mu.
func (b *Buffer) wakeWaiters() {
	close(b.changed)
	b.changed = make(chan struct{})
}
