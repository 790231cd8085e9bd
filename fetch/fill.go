package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

const (
	// How far a buffer reads ahead of its client. It can exceed that by one batch.
	boundedWindow = 4 << 20
	streamWindow  = 1 << 20
	// columnOverhead makes a queue of one-row batches count for about what it occupies.
	columnOverhead = 512
	stallTime      = time.Second
	// capProbeTime is how long a result that has reached its cap gets to show that it ended there anyway.
	capProbeTime = 100 * time.Millisecond
)

// Source is the Next method of an engine.Result.
type Source func(ctx context.Context) (engine.Batch, error)

// Fill pulls from next whenever the buffer has room, until the result ends, fails or reaches its cap.
// It returns the failure, which fetches see after the rows before it.
func (b *Buffer) Fill(ctx context.Context, next Source) error {
	failure := b.pull(ctx, next)
	if failure == nil {
		failure = b.spool(1)
	}
	if failure != nil && ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.aborted {
		b.failure, b.complete = failure, failure == nil
		b.wakeWaiters()
	}
	return failure
}

func (b *Buffer) pull(ctx context.Context, next Source) error {
	for pulled := int64(0); ; {
		if err := b.waitForRoom(ctx); err != nil {
			return err
		}
		batch, err := next(ctx)
		if eof.Is(err) {
			return nil
		} else if err != nil {
			return err
		}
		rows, err := b.visibleRows(batch)
		if err != nil {
			return err
		}
		pulled += rows.NumRows()
		if b.options.RowCap > 0 && pulled >= b.options.RowCap {
			b.pushLast(ctx, rows, pulled-b.options.RowCap, next)
			return nil
		}
		b.push(rows)
		if err := b.spool(boundedWindow); err != nil {
			return err
		}
	}
}

func (b *Buffer) pushLast(ctx context.Context, rows arrow.RecordBatch, surplus int64, next Source) {
	b.push(rows.NewSlice(0, rows.NumRows()-surplus))
	rows.Release()
	if surplus > 0 || b.info.Unbounded || !endsNow(ctx, next) {
		b.options.Log(fmt.Sprintf("The result was cut at %d rows by tailgate.result.max_rows.", b.options.RowCap))
	}
}

func endsNow(ctx context.Context, next Source) bool {
	ctx, cancel := context.WithTimeout(ctx, capProbeTime)
	defer cancel()
	batch, err := next(ctx)
	if batch.Rows != nil {
		batch.Rows.Release()
	}
	return eof.Is(err)
}

// waitForRoom counts the rows on disk too, or a client that has stalled would fill it.
func (b *Buffer) waitForRoom(ctx context.Context) error {
	window := int64(boundedWindow)
	if b.info.Unbounded {
		window = streamWindow
	}
	var stalled <-chan time.Time
	for ctx.Err() == nil {
		b.mu.Lock()
		aborted, cause, changed, unread, memory := b.aborted, b.failure, b.changed, b.kept.bytesFrom(b.cursor), b.kept.memory
		b.mu.Unlock()
		flushEnded := b.options.Budget.flushInProgress()
		switch {
		case aborted:
			return cause
		case unread >= window && !b.options.Spool:
			if flushEnded = nil; stalled == nil && b.options.Stalled != nil {
				stalled = time.After(stallTime)
			}
		// A client that waits, or one that has just come, is not held up by the flush of others.
		case flushEnded == nil || unread == 0 || memory < MinimumBuffer:
			return nil
		}
		select {
		case <-changed:
		case <-flushEnded:
		case <-stalled:
			if stalled = nil; b.options.Stalled() {
				b.options.Stalled = nil
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (b *Buffer) push(rows arrow.RecordBatch) {
	bytes := util.TotalRecordSize(rows) + columnOverhead*max(rows.NumCols(), 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	// Clients would read an empty page as the end.
	if b.aborted || rows.NumRows() == 0 {
		rows.Release()
		return
	}
	b.kept.add(rows, bytes)
	b.wakeWaiters()
}

// spool writes the rows that have come since it last did, once they are at least so many bytes.
func (b *Buffer) spool(atLeast int64) error {
	if !b.options.Spool {
		return nil
	}
	b.mu.Lock()
	from, to, pending := b.spooled, b.kept.rows, b.kept.bytesFrom(b.spooled)
	b.mu.Unlock()
	if pending < atLeast {
		return nil
	}
	b.spooled = to
	return b.flush(from, spooling)
}
