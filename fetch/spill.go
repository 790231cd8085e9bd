package fetch

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/spill"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// flushReason is why rows go to disk. It decides how much of the disk they may claim.
type flushReason uint8

const (
	// forMemory is for rows that must leave memory. Only they may take the last quarter of Limits.Disk, or go on
	// when the disk is down to twice its reserve, so that spools cannot fail the results of others.
	forMemory flushReason = iota
	// forSpool is for the rows of a result with Options.Spool.
	forSpool
	// forIdleness is the only reason for which other buffers do not lose the rows that they keep for rewinding.
	forIdleness
)

// giveUpMemory frees all of the buffer's memory, except for a batch that a fetch is taking right now.
// If the disk fails, rows that nobody has had fail the result.
func (b *Buffer) giveUpMemory() {
	if b.clientKeepsUp() {
		b.dropFetchedRows()
		return
	}
	err := b.flush(0, forMemory)
	if err == nil {
		return
	}
	memoryLeft := b.dropFetchedRows()
	if memoryLeft > 0 {
		b.fail(err)
	}
}

// clientKeepsUp reports whether a fetch is taking the newest batch, or waiting for the next.
func (b *Buffer) clientKeepsUp() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	atNewestBatch := b.kept.index(b.cursor) >= len(b.kept.list)-1
	return b.activeFetches > 0 && atNewestBatch && !b.options.Spool
}

// dropFetchedRows drops the rows that are kept only for rewinding, except in a spool.
// It returns the size of the rows that are still in memory.
func (b *Buffer) dropFetchedRows() (memoryLeft int64) {
	b.mu.Lock()
	defer b.unlockAndDeleteFiles()
	if !b.options.Spool {
		b.kept.trim(b.cursor, 0)
	}
	return b.kept.memory
}

// flush moves the rows that are in memory when it starts, from one row on, to disk. Fetches go on meanwhile.
func (b *Buffer) flush(row int64, reason flushReason) error {
	b.flushLock <- struct{}{}
	defer func() { <-b.flushLock }()
	b.mu.Lock()
	end := b.kept.totalRows
	b.mu.Unlock()
	for row < end {
		b.mu.Lock()
		run := b.kept.nextRun(row)
		b.mu.Unlock()
		if run == nil {
			break
		}
		pieces := splitRun(run)
		if err := b.writePieces(pieces, reason); err != nil {
			return err
		}
		row = run.end
		b.mu.Lock()
		b.kept.replace(pieces)
		b.unlockAndDeleteFiles()
	}
	return nil
}

// writePieces gives every piece a file, or none of them. Either way it releases their batches.
func (b *Buffer) writePieces(pieces []*segment, reason flushReason) error {
	defer func() {
		for _, piece := range pieces {
			release(piece.batches)
			piece.batches = nil
		}
	}()
	for i, piece := range pieces {
		file, err := b.writeFile(piece.batches, reason)
		if err != nil {
			for _, written := range pieces[:i] {
				written.file.Remove()
			}
			return err
		}
		piece.file = file
	}
	return nil
}

// writeFile writes one spill file, within the share of the disk that the reason allows.
func (b *Buffer) writeFile(batches []arrow.RecordBatch, reason flushReason) (*spill.File, error) {
	const cannotWrite = "The result cannot be written to disk: "
	block, err := spill.Encode(b.schema, batches...)
	if err != nil {
		return nil, engine.Errorf(engine.Internal, cannotWrite+"%w", err)
	}
	budget := b.options.Budget
	bounds, share := spill.Bounds{Limit: budget.limits.Disk, Reserves: 1}, "all"
	if reason != forMemory {
		bounds = spill.Bounds{Limit: budget.limits.Disk / 4 * 3, Reserves: 2}
		share = "the three quarters that spools may take"
	}
	file, err := budget.disk.Write(block, bounds)
	if err != nil && reason != forIdleness {
		budget.makeRoomOnDisk()
		file, err = budget.disk.Write(block, bounds)
	}
	if errors.Is(err, spill.ErrLimit) {
		return nil, engine.Errorf(engine.Exhausted, cannotWrite+"spill files fill %s of fetch.disk, which is %s",
			share, bytesize.Bytes(budget.limits.Disk))
	}
	if err != nil {
		return nil, engine.Errorf(engine.Exhausted, cannotWrite+"%w", err)
	}
	return file, nil
}

// load reads a segment back into memory. The caller holds deliverMu, and releases the batches: they are references
// of its own, since a flush may unload the segment again at once.
func (b *Buffer) load(seg *segment) ([]arrow.RecordBatch, error) {
	batches, err := seg.file.Read()
	if err != nil {
		return nil, &engine.Error{
			Class:    engine.Unavailable,
			SQLState: "58030",
			Message:  "The result cannot be read back from disk: " + err.Error(),
			Cause:    err,
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if stillKept := seg.first >= b.kept.firstRow(); stillKept {
		seg.batches = retain(batches)
		b.kept.charge(seg.bytes)
	}
	return batches, nil
}

// fail ends a result whose rows cannot all be delivered any more.
func (b *Buffer) fail(cause error) {
	b.Abort(cause)
	if b.options.Failed != nil {
		b.options.Failed(cause)
	}
}
