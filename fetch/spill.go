package fetch

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

func (b *Buffer) holding() holding {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := holding{buffer: b, bytes: b.kept.memory}
	if b.fetches == 0 {
		h.idle = time.Since(b.usedAt)
	}
	return h
}

// giveUpMemory leaves only a batch that a fetch is taking right now. If the disk fails, rows that nobody has had fail the result.
func (b *Buffer) giveUpMemory() {
	b.mu.Lock()
	keepsUp := b.fetches > 0 && !b.options.Spool && b.kept.index(b.cursor) >= len(b.kept.list)-1
	b.mu.Unlock()
	if keepsUp {
		b.dropFetchedRows()
	} else if err := b.flush(0, memoryIsFull); err != nil && !b.dropFetchedRows() {
		b.fail(err)
	}
}

// dropFetchedRows gives up rewinding, except in a spool.
func (b *Buffer) dropFetchedRows() (memoryFreed bool) {
	b.mu.Lock()
	defer b.unlock()
	if !b.options.Spool {
		b.kept.trim(b.cursor, 0)
	}
	return b.kept.memory == 0
}

// reason is why rows go to disk.
type reason uint8

const (
	memoryIsFull reason = iota
	spooling
	// idling is the only one for which others do not lose their rows to rewind to.
	idling
)

// flush moves the rows that are in memory now, from one on, to disk. Fetches go on meanwhile.
func (b *Buffer) flush(row int64, why reason) error {
	b.flushing <- struct{}{}
	defer func() { <-b.flushing }()
	b.mu.Lock()
	last := b.kept.rows
	b.mu.Unlock()
	for row < last {
		b.mu.Lock()
		run := b.kept.nextRun(row)
		b.mu.Unlock()
		if run == nil {
			break
		}
		pieces := run.split()
		if err := b.write(pieces, why); err != nil {
			return err
		}
		row = run.end
		b.mu.Lock()
		b.kept.replace(pieces)
		b.unlock()
	}
	return nil
}

// write gives every piece a file, or none. It releases their batches.
func (b *Buffer) write(pieces []*segment, why reason) (err error) {
	budget := b.options.Budget
	for _, piece := range pieces {
		if err == nil {
			piece.file, err = budget.disk.write(b.schema, piece.batches, why != memoryIsFull)
			if err != nil && why != idling {
				budget.dropFetchedRows()
				piece.file, err = budget.disk.write(b.schema, piece.batches, why != memoryIsFull)
			}
		}
		release(piece.batches)
		piece.batches = nil
	}
	for _, piece := range pieces {
		if err != nil && piece.file != nil {
			piece.file.remove()
		}
	}
	return err
}

// load needs the turn. It returns references of the caller's own, since a flush may unload the segment again at once.
func (b *Buffer) load(seg *segment) ([]arrow.RecordBatch, error) {
	batches, err := seg.file.read()
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if seg.first >= b.kept.firstKept() {
		seg.batches = retain(batches)
		b.kept.charge(seg.bytes)
	}
	return batches, nil
}

func retain(batches []arrow.RecordBatch) []arrow.RecordBatch {
	for _, batch := range batches {
		batch.Retain()
	}
	return batches
}

// fail ends a result whose rows can no longer all be delivered.
func (b *Buffer) fail(cause error) {
	b.Abort(cause)
	if b.options.Failed != nil {
		b.options.Failed(cause)
	}
}
