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
	// Log receives the note that the cap has cut the result.
	Log func(line string)
}

// Buffer is a bounded queue of one result's rows. One goroutine runs Fill; any may call the rest.
// Lock order: turn, then mu. Abort takes only mu, so it never waits behind a fetch.
type Buffer struct {
	info    engine.ResultInfo
	schema  *arrow.Schema
	options Options
	// turn is held to deliver a page, never to wait for one.
	turn sync.Mutex

	mu    sync.Mutex
	queue []queued
	bytes int64
	// delivered counts the result's rows that clients have had, and headDelivered those of queue[0].
	delivered, headDelivered int64
	// Behind the queue stands either completion or a failure, once Fill has returned.
	complete bool
	failure  error
	aborted  bool
	// changed is closed and replaced whenever a waiter should look again.
	changed chan struct{}
}

type queued struct {
	rows  arrow.RecordBatch
	bytes int64
}

// NewBuffer returns an empty buffer for a result with a schema. Abort frees it.
func NewBuffer(info engine.ResultInfo, options Options) *Buffer {
	return &Buffer{
		info:    info,
		schema:  visibleSchema(info),
		options: options,
		changed: make(chan struct{}),
	}
}

// Schema is what clients see: the result's columns, after `op` in a changelog.
func (b *Buffer) Schema() *arrow.Schema { return b.schema }

// Request is one fetch.
type Request struct {
	MaxRows int64
	// FromStart is allowed until the first row has been delivered.
	FromStart bool
}

// Page is the rows on offer to one fetch. It has no batches at the end of the result.
type Page struct {
	Schema  *arrow.Schema
	Batches []arrow.RecordBatch
	// Offset is the number of rows delivered before.
	Offset int64
}

// Deliver takes the first rows of a page and says how many. The batches are only lent.
type Deliver func(page Page) (rows int, err error)

// Fetch waits for rows or the end, and offers them to deliver. Only what deliver takes is consumed.
func (b *Buffer) Fetch(ctx context.Context, request Request, deliver Deliver) error {
	for {
		changed, err := b.tryFetch(request, deliver)
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tryFetch returns a channel to wait on if there was nothing to answer with.
func (b *Buffer) tryFetch(request Request, deliver Deliver) (<-chan struct{}, error) {
	b.turn.Lock()
	defer b.turn.Unlock()
	page, changed, err := b.peek(request)
	if changed != nil || err != nil {
		return changed, err
	}
	defer func() {
		for _, batch := range page.Batches {
			batch.Release()
		}
	}()
	rows, err := deliver(page)
	if err == nil {
		b.consume(int64(rows))
	}
	return nil, err
}

func (b *Buffer) peek(request Request) (Page, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.aborted:
		return Page{}, nil, b.failure
	case request.FromStart && b.delivered > 0:
		return Page{}, nil, engine.Errorf(engine.Unsupported, "Cannot rewind: rows that have been fetched are not kept. Run the query again")
	case len(b.queue) == 0 && b.failure != nil:
		return Page{}, nil, b.failure
	case len(b.queue) == 0 && !b.complete:
		return Page{}, b.changed, nil
	}
	page := Page{Schema: b.schema, Offset: b.delivered}
	wanted, skip := request.MaxRows, b.headDelivered
	for i := 0; i < len(b.queue) && wanted > 0; i++ {
		rows := b.queue[i].rows
		count := min(rows.NumRows()-skip, wanted)
		page.Batches = append(page.Batches, rows.NewSlice(skip, skip+count))
		wanted, skip = wanted-count, 0
	}
	return page, nil, nil
}

func (b *Buffer) consume(rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.delivered += rows
	b.headDelivered += rows
	for len(b.queue) > 0 && b.headDelivered >= b.queue[0].rows.NumRows() {
		b.headDelivered -= b.queue[0].rows.NumRows()
		b.dropHead()
	}
	b.wakeWaiters()
}

// ReachedFailure returns the result's failure once no row is left before it.
func (b *Buffer) ReachedFailure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) > 0 {
		return nil
	}
	return b.failure
}

// Abort drops the rows, and makes every fetch fail with cause, a waiting one too. The first cause stays.
func (b *Buffer) Abort(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.aborted {
		return
	}
	b.aborted, b.failure = true, cause
	for len(b.queue) > 0 {
		b.dropHead()
	}
	b.wakeWaiters()
}

func (b *Buffer) dropHead() {
	head := b.queue[0]
	b.queue[0] = queued{}
	b.queue = b.queue[1:]
	b.bytes -= head.bytes
	b.options.Budget.used.Add(-head.bytes)
	head.rows.Release()
}

func (b *Buffer) wakeWaiters() {
	close(b.changed)
	b.changed = make(chan struct{})
}
