package fetch

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// maxPageBytes bounds what one fetch reads back from disk.
const maxPageBytes = 8 << 20

// Direction says where a page starts.
type Direction uint8

// The directions of a fetch.
const (
	// Next goes on after the last page.
	Next Direction = iota
	// First starts again at the first row.
	First
	// Prior starts MaxRows before the last page did, or else at the first row.
	Prior
)

// Request is one fetch.
type Request struct {
	MaxRows   int64
	Direction Direction
}

// Page is the rows on offer to one fetch. It has no batches at the end of the result.
type Page struct {
	Schema  *arrow.Schema
	Batches []arrow.RecordBatch
	// Offset is the number of rows before these.
	Offset int64
}

// Deliver takes the first rows of a page and says how many. The batches are only lent.
type Deliver func(page Page) (rows int, err error)

// Fetch waits for rows or the end, and offers them to deliver. The cursor moves only past what deliver takes.
func (b *Buffer) Fetch(ctx context.Context, request Request, deliver Deliver) error {
	b.countFetch(1)
	defer b.countFetch(-1)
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

func (b *Buffer) countFetch(delta int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fetches, b.usedAt = b.fetches+delta, time.Now()
}

// tryFetch returns a channel to wait on if there was nothing to answer with.
func (b *Buffer) tryFetch(request Request, deliver Deliver) (<-chan struct{}, error) {
	b.turn.Lock()
	defer b.turn.Unlock()
	start, before, changed, err := b.locate(request)
	if changed != nil || err != nil {
		return changed, err
	}
	page := Page{Schema: b.schema, Offset: start}
	defer func() { release(page.Batches) }()
	rows := 0
	if err = b.gather(&page, request.MaxRows); err == nil {
		rows, err = deliver(page)
	}
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.cursor = before
		return nil, err
	}
	b.advance(start, int64(rows))
	return nil, nil
}

// locate moves the cursor back for a rewind, so that the rows from there on are not dropped while the page is gathered.
func (b *Buffer) locate(request Request) (start, before int64, changed <-chan struct{}, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch start = b.cursor; request.Direction {
	case First:
		start = 0
	case Prior:
		start = max(0, b.pageStart-request.MaxRows)
	}
	switch {
	case b.aborted, start == b.kept.rows && b.failure != nil:
		return 0, 0, nil, b.failure
	case start < b.kept.firstKept():
		return 0, 0, nil, engine.Errorf(engine.Unsupported, "Cannot rewind to row %d: the rows before row %d are no longer kept. "+
			"Up to tailgate.result.rewind (%s) of fetched rows is, while there is room; tailgate.result.spool=true keeps a whole result",
			start+1, b.kept.firstKept()+1, bytesize.Bytes(b.options.Rewind))
	case start == b.kept.rows && !b.complete:
		return 0, 0, b.changed, nil
	}
	before, b.cursor = b.cursor, start
	return start, before, nil, nil
}

// gather adds the rows that are there, up to maxRows.
func (b *Buffer) gather(page *Page, maxRows int64) error {
	for row, loaded := page.Offset, int64(0); row-page.Offset < maxRows && loaded < maxPageBytes; {
		seg, batches, err := b.segmentAt(row)
		if seg == nil {
			return err
		}
		if seg.file != nil {
			loaded += seg.bytes
		}
		if batches == nil {
			if batches, err = b.load(seg); err != nil {
				b.fail(err)
				return b.ReachedFailure()
			}
		}
		first := seg.first
		for _, batch := range batches {
			if count := min(first+batch.NumRows()-row, maxRows-(row-page.Offset)); count > 0 {
				page.Batches = append(page.Batches, batch.NewSlice(row-first, row-first+count))
				row += count
			}
			first += batch.NumRows()
		}
		release(batches)
	}
	return nil
}

// segmentAt returns no segment past the last row, and no batches for one that is on disk. The caller releases them.
func (b *Buffer) segmentAt(row int64) (*segment, []arrow.RecordBatch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.aborted {
		return nil, nil, b.failure
	}
	i := b.kept.index(row)
	if i == len(b.kept.list) {
		return nil, nil, nil
	}
	return b.kept.list[i], retain(b.kept.list[i].batches), nil
}

func (b *Buffer) advance(start, rows int64) {
	b.mu.Lock()
	defer b.unlock()
	b.pageStart, b.cursor = start, start+rows
	for _, seg := range b.kept.list[b.kept.index(start):b.kept.index(b.cursor)] {
		if seg.file != nil {
			b.kept.unload(seg)
		}
	}
	if !b.options.Spool {
		b.kept.trim(b.cursor, b.options.Rewind)
	}
	b.wakeWaiters()
}
