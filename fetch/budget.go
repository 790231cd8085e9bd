package fetch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/spill"
)

// MinimumBuffer is how many bytes a result may hold even while the budget is full.
// Reserve it out of [Usage.Reservable] for each result before starting that result.
const MinimumBuffer = 64 << 10

// Limits configure a Budget.
type Limits struct {
	// Memory is how many bytes the rows and logs of all operations may take.
	Memory int64
	// Disk is how many bytes their spill files may take. They also leave a tenth of the file system free,
	// or 512 MiB if that is less.
	Disk int64
	// Directory holds the spill files. It is required, and no other budget may use it at the same time.
	Directory string
	// IdleFlush is how long a buffer may go without a fetch before it moves to disk. Zero is for ever.
	IdleFlush time.Duration
}

// Budget keeps all buffers and logs together within a limit, by moving the largest buffers to disk when it is reached.
// Its methods may be called at the same time.
type Budget struct {
	limits Limits
	disk   *spill.Directory
	// memory counts the bytes of rows and logs, and logMemory those of logs alone.
	memory    atomic.Int64
	logMemory atomic.Int64

	// flushWanted wakes the flusher. It has room for the one request that flushEnded allows.
	flushWanted chan struct{}
	stopFlusher context.CancelFunc
	flusher     sync.WaitGroup

	// Lock order: Buffer.mu or Log.mu, then mu.
	mu      sync.Mutex
	buffers map[*Buffer]struct{}
	// flushEnded is nil unless a flush is wanted or under way.
	flushEnded chan struct{}
}

// NewBudget removes the spill files of an earlier run, and starts a goroutine that moves rows to disk until Close.
func NewBudget(limits Limits) (*Budget, error) {
	if limits.Directory == "" {
		return nil, errors.New("fetch: Limits.Directory is empty")
	}
	disk, err := spill.OpenDirectory(limits.Directory)
	if err != nil {
		return nil, fmt.Errorf("spill directory: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	b := &Budget{
		limits:      limits,
		disk:        disk,
		flushWanted: make(chan struct{}, 1),
		stopFlusher: stop,
		buffers:     map[*Buffer]struct{}{},
	}
	b.flusher.Go(func() { b.runFlusher(ctx) })
	return b, nil
}

// Close stops the budget's goroutine and waits for it. Abort every buffer first.
func (b *Budget) Close() {
	b.stopFlusher()
	b.flusher.Wait()
}

// Usage is the state of a Budget at one moment, in bytes.
type Usage struct {
	// Memory is the size of the rows and logs in memory.
	Memory int64
	// Reservable is how much may be promised to results in all, at MinimumBuffer each. It does not change.
	Reservable int64
	// Disk is the size of the spill files that exist.
	Disk int64
	// DiskWritten is the size of all spill files that were ever written.
	DiskWritten int64
}

// Usage returns how much of the budget is in use. It never waits.
func (b *Budget) Usage() Usage {
	return Usage{
		Memory:      b.memory.Load(),
		Reservable:  b.limits.Memory / 2,
		Disk:        b.disk.Used(),
		DiskWritten: b.disk.Written(),
	}
}

// charge counts bytes that enter memory, or leave it if negative. It asks for a flush when they fill the budget.
func (b *Budget) charge(bytes int64) {
	used := b.memory.Add(bytes)
	if bytes <= 0 || used < b.limits.Memory {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.flushEnded == nil {
		b.flushEnded = make(chan struct{})
		b.flushWanted <- struct{}{}
	}
}

// flushInProgress returns a channel that closes when producers may go on, or nil if no flush holds them up.
func (b *Budget) flushInProgress() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flushEnded
}

func (b *Budget) endFlush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.flushEnded)
	b.flushEnded = nil
}

func (b *Budget) addBuffer(buffer *Buffer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffers[buffer] = struct{}{}
}

func (b *Budget) removeBuffer(buffer *Buffer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.buffers, buffer)
}

func (b *Budget) openBuffers() []*Buffer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.buffers))
}
