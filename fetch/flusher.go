package fetch

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// activeTime is how long after a fetch its client still counts as reading.
const activeTime = time.Second

// runFlusher is the budget's goroutine. It moves rows to disk when memory is full, and when their client is idle.
func (b *Budget) runFlusher(ctx context.Context) {
	var idleCheck <-chan time.Time
	if b.limits.IdleFlush > 0 {
		ticker := time.NewTicker(max(b.limits.IdleFlush/4, time.Millisecond))
		defer ticker.Stop()
		idleCheck = ticker.C
	}
	for {
		select {
		case <-b.flushWanted:
			b.freeHalfOfMemory()
			b.endFlush()
		case <-idleCheck:
			b.flushIdleBuffers()
		case <-ctx.Done():
			return
		}
	}
}

// candidate is a buffer as the flusher sees it when it chooses what to flush.
type candidate struct {
	buffer *Buffer
	// memory is the size of its rows in memory.
	memory int64
	// idle is the time since its last fetch ended, and zero during one.
	idle time.Duration
}

func (b *Buffer) asCandidate() candidate {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := candidate{buffer: b, memory: b.kept.memory}
	if b.activeFetches == 0 {
		c.idle = time.Since(b.lastFetch)
	}
	return c
}

// candidates returns the buffers that have rows in memory, the largest first.
func (b *Budget) candidates() []candidate {
	var all []candidate
	for _, buffer := range b.openBuffers() {
		if c := buffer.asCandidate(); c.memory > 0 {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(x, y candidate) int { return cmp.Compare(y.memory, x.memory) })
	return all
}

// freeHalfOfMemory takes memory from the largest buffers until less than half of the limit is in use.
// Buffers that are being read come last, and at first lose only the rows that they keep for rewinding,
// so that a client that keeps up is spared the disk.
func (b *Budget) freeHalfOfMemory() {
	var idle, active []*Buffer
	for _, c := range b.candidates() {
		if c.idle < activeTime {
			active = append(active, c.buffer)
		} else {
			idle = append(idle, c.buffer)
		}
	}
	b.freeUntilHalf(idle, (*Buffer).giveUpMemory)
	b.freeUntilHalf(active, func(buffer *Buffer) { buffer.dropFetchedRows() })
	b.freeUntilHalf(active, (*Buffer).giveUpMemory)
}

func (b *Budget) freeUntilHalf(buffers []*Buffer, free func(*Buffer)) {
	for _, buffer := range buffers {
		if b.memory.Load() >= b.limits.Memory/2 {
			free(buffer)
		}
	}
}

// flushIdleBuffers moves the buffers that nobody reads to disk. It gives way to a flush for full memory.
func (b *Budget) flushIdleBuffers() {
	for _, c := range b.candidates() {
		memoryIsFull := len(b.flushWanted) > 0
		if c.idle >= b.limits.IdleFlush && !memoryIsFull {
			_ = c.buffer.flush(0, forIdleness) // Memory is not short, so the rows can stay where they are.
		}
	}
}

// makeRoomOnDisk drops the rows that buffers keep for rewinding. No result should fail so that another can rewind.
func (b *Budget) makeRoomOnDisk() {
	for _, buffer := range b.openBuffers() {
		buffer.dropFetchedRows()
	}
}
