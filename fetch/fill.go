package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/eof"
)

const (
	// How far a buffer reads ahead of its client. It can exceed that by one batch.
	boundedWindow = 4 << 20
	streamWindow  = 1 << 20
	// columnOverhead makes a queue of one-row batches count for about what it occupies.
	columnOverhead = 512
	// capProbeTime is how long a result that has reached its cap gets to show that it ended there anyway.
	capProbeTime = 100 * time.Millisecond
)

// Source is the Next method of an engine.Result.
type Source func(ctx context.Context) (engine.Batch, error)

// Fill pulls from next whenever the buffer has room, until the result ends, fails or reaches its cap.
// It returns the failure, which fetches see after the rows before it.
func (b *Buffer) Fill(ctx context.Context, next Source) error {
	failure := b.pull(ctx, next)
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

func (b *Buffer) waitForRoom(ctx context.Context) error {
	window := int64(boundedWindow)
	if b.info.Unbounded {
		window = streamWindow
	}
	for ctx.Err() == nil {
		b.mu.Lock()
		aborted, cause, changed := b.aborted, b.failure, b.changed
		hasRoom := len(b.queue) == 0 || b.bytes < window && !b.options.Budget.spent()
		b.mu.Unlock()
		if aborted {
			return cause
		}
		if hasRoom {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (b *Buffer) push(rows arrow.RecordBatch) {
	bytes := util.TotalRecordSize(rows) + columnOverhead*rows.NumCols()
	b.mu.Lock()
	defer b.mu.Unlock()
	// Clients would read an empty page as the end.
	if b.aborted || rows.NumRows() == 0 {
		rows.Release()
		return
	}
	b.queue = append(b.queue, queued{rows, bytes})
	b.bytes += bytes
	b.options.Budget.used.Add(bytes)
	b.wakeWaiters()
}
