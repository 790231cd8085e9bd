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
	// The windows are how many bytes a buffer reads ahead of its client. It can exceed them by one batch.
	boundedWindow = 4 << 20
	streamWindow  = 1 << 20
	// columnOverhead makes a queue of one-row batches count for about what it occupies.
	columnOverhead = 512
	// stallTime is how long Fill waits for the client before it calls Options.Stalled.
	stallTime = time.Second
	// capProbeTime is how long a result that has reached its cap gets to show that it ended there anyway.
	capProbeTime = 100 * time.Millisecond
)

// source is the Next method of an engine.Result.
type source = func(ctx context.Context) (engine.Batch, error)

// Fill pulls batches from next whenever the buffer has room, until the result ends, fails or reaches its cap.
// For a result that is OnDemand, it has room only when a fetch has found no row.
// next works as [engine.Result.Next] does, and the buffer releases the batches that it returns.
// Fill returns the failure, which fetches see after the rows before it. Call it once.
func (b *Buffer) Fill(ctx context.Context, next func(context.Context) (engine.Batch, error)) error {
	failure := b.pull(ctx, next)
	if failure == nil {
		failure = b.spoolAtLeast(1)
	}
	if failure != nil && ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.aborted {
		b.failure = failure
		b.complete = failure == nil
		b.wakeWaiters()
	}
	return failure
}

func (b *Buffer) pull(ctx context.Context, next source) error {
	var pulled int64
	for {
		if err := b.waitForRoom(ctx); err != nil {
			return err
		}
		batch, err := next(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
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
		if err := b.spoolAtLeast(boundedWindow); err != nil {
			return err
		}
	}
}

// pushLast takes over the batch that reaches the row cap, less its surplus rows, and logs it if the cap cut the result.
func (b *Buffer) pushLast(ctx context.Context, rows arrow.RecordBatch, surplus int64, next source) {
	b.push(rows.NewSlice(0, rows.NumRows()-surplus))
	rows.Release()
	if b.options.Log == nil {
		return
	}
	wasCut := surplus > 0 || b.info.Unbounded
	if !wasCut {
		wasCut = !probeForEnd(ctx, next)
	}
	if wasCut {
		b.options.Log(fmt.Sprintf("The result was cut at %d rows by tailgate.result.max_rows.", b.options.RowCap))
	}
}

// probeForEnd pulls once more, briefly, and reports whether that gave the end of the result.
func probeForEnd(ctx context.Context, next source) bool {
	ctx, cancel := context.WithTimeout(ctx, capProbeTime)
	defer cancel()
	batch, err := next(ctx)
	if batch.Rows != nil {
		batch.Rows.Release()
	}
	return eof.Is(err)
}

// waitForRoom waits until the buffer may take another batch: until the client has fetched enough, and until a flush
// for full memory has ended.
func (b *Buffer) waitForRoom(ctx context.Context) error {
	var stalled <-chan time.Time
	for ctx.Err() == nil {
		b.mu.Lock()
		aborted, cause := b.aborted, b.failure
		changed := b.changed
		// The rows on disk count too, or a client that has stalled would fill the disk.
		unread := b.kept.bytesFrom(b.cursor)
		inMemory := b.kept.memory
		waitsForClient := b.waitsForClient(unread)
		b.mu.Unlock()
		if aborted {
			return cause
		}

		var flushEnded <-chan struct{}
		if waitsForClient {
			if stalled == nil && b.options.Stalled != nil {
				stalled = time.After(stallTime)
			}
		} else {
			flushEnded = b.options.Budget.flushInProgress()
			// A client that waits, or one that has just come, is not held up by the flush of others.
			if flushEnded == nil || unread == 0 || inMemory < MinimumBuffer {
				return nil
			}
		}

		select {
		case <-changed:
		case <-flushEnded:
		case <-stalled:
			stalled = nil
			b.reportStall()
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// waitsForClient reports whether the buffer has read as far ahead as it may. The caller holds mu.
func (b *Buffer) waitsForClient(unread int64) bool {
	switch {
	case b.info.OnDemand:
		return !b.isStarved
	case b.options.Spool:
		return false
	case b.info.Unbounded:
		return unread >= streamWindow
	}
	return unread >= boundedWindow
}

// reportStall calls Options.Stalled, and forgets it once it has dealt with the stall.
func (b *Buffer) reportStall() {
	handled := b.options.Stalled()
	if handled {
		b.options.Stalled = nil
	}
}

// push takes over a batch and offers it to fetches.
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
	b.isStarved = false
	b.wakeWaiters()
}

// spoolAtLeast writes a spool's new rows to disk, if there are at least so many bytes of them.
func (b *Buffer) spoolAtLeast(bytes int64) error {
	if !b.options.Spool {
		return nil
	}
	from := b.firstUnspooled
	b.mu.Lock()
	end := b.kept.totalRows
	pending := b.kept.bytesFrom(from)
	b.mu.Unlock()
	if pending < bytes {
		return nil
	}
	b.firstUnspooled = end
	return b.flush(from, forSpool)
}
