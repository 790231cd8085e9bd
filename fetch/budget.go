package fetch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// MinimumBuffer is what a result may hold even while the budget is full. Admission reserves it.
const MinimumBuffer = 64 << 10

// Limits configure a Budget.
type Limits struct {
	// Memory is for the rows and logs of all operations, and Disk for their spill files.
	Memory, Disk int64
	// Directory holds the spill files. Those of an earlier run are removed.
	Directory string
	// IdleFlush is how long a buffer may go without a fetch before it moves to disk. Zero is for ever.
	IdleFlush time.Duration
}

// Budget keeps all buffers together within a limit, by moving the largest to disk when it is reached.
// Lock order: Buffer.mu, then Budget.mu.
type Budget struct {
	limits     Limits
	disk       *disk
	used, logs atomic.Int64

	wanted  chan struct{}
	stop    context.CancelFunc
	flusher sync.WaitGroup

	mu      sync.Mutex
	buffers map[*Buffer]struct{}
	// flushEnded is nil unless a flush is wanted or under way.
	flushEnded chan struct{}
}

// NewBudget sweeps away the spill files of an earlier run, and starts the flusher, which Close ends.
func NewBudget(limits Limits) (*Budget, error) {
	d, err := openDisk(limits.Directory, limits.Disk)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	b := &Budget{limits: limits, disk: d, wanted: make(chan struct{}, 1), stop: stop, buffers: map[*Buffer]struct{}{}}
	b.flusher.Go(func() { b.run(ctx) })
	return b, nil
}

// Close follows the Abort of every buffer.
func (b *Budget) Close() {
	b.stop()
	b.flusher.Wait()
}

// Used is the size of the rows and logs now in memory.
func (b *Budget) Used() int64 { return b.used.Load() }

// Spilled is the size of the spill files that exist now, and of all that were ever written.
func (b *Budget) Spilled() (now, ever int64) { return b.disk.used.Load(), b.disk.written.Load() }

// Reservable is how much admission may promise in minimum buffers.
func (b *Budget) Reservable() int64 { return b.limits.Memory / 2 }

// ChargeLog counts log lines that come or go.
func (b *Budget) ChargeLog(bytes int64) {
	b.charge(bytes)
	b.logs.Add(bytes)
}

// LogLines is how many of its lines a log may keep, since logs cannot move to disk.
func (b *Budget) LogLines(wanted int) int {
	switch logs := b.logs.Load(); {
	case logs > b.limits.Memory/8*3:
		return 0
	case logs > b.limits.Memory/4:
		return min(wanted, 2)
	}
	return wanted
}

func (b *Budget) charge(bytes int64) {
	if b.used.Add(bytes) < b.limits.Memory || bytes <= 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.flushEnded == nil {
		b.flushEnded = make(chan struct{})
		b.wanted <- struct{}{}
	}
}

// flushInProgress returns nil, or a channel that closes when producers may go on.
func (b *Budget) flushInProgress() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flushEnded
}

func (b *Budget) track(buffer *Buffer, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if open {
		b.buffers[buffer] = struct{}{}
	} else {
		delete(b.buffers, buffer)
	}
}

func (b *Budget) run(ctx context.Context) {
	var idleCheck <-chan time.Time
	if b.limits.IdleFlush > 0 {
		ticker := time.NewTicker(max(b.limits.IdleFlush/4, time.Millisecond))
		defer ticker.Stop()
		idleCheck = ticker.C
	}
	for {
		select {
		case <-b.wanted:
			b.relieve()
		case <-idleCheck:
			b.flushIdle()
		case <-ctx.Done():
			return
		}
	}
}

// holding is a buffer that has rows in memory.
type holding struct {
	buffer *Buffer
	bytes  int64
	idle   time.Duration
}

func (b *Budget) openBuffers() []*Buffer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.buffers))
}

// dropFetchedRows makes room on disk, since no result should fail so that another can rewind.
func (b *Budget) dropFetchedRows() {
	for _, buffer := range b.openBuffers() {
		buffer.dropFetchedRows()
	}
}

func (b *Budget) holdings() (all []holding) {
	for _, buffer := range b.openBuffers() {
		if h := buffer.holding(); h.bytes > 0 {
			all = append(all, h)
		}
	}
	return all
}

// activeTime is how long after a fetch its client counts as reading.
const activeTime = time.Second

func (h holding) isActive() bool { return h.idle < activeTime }

// relieve takes the largest buffers first. Those that are being read come last, and first lose only the rows that they keep
// for rewinding, so that a client that keeps up is spared the disk.
func (b *Budget) relieve() {
	holdings := b.holdings()
	slices.SortFunc(holdings, func(x, y holding) int { return cmp.Compare(y.bytes, x.bytes) })
	pass := func(active bool, free func(*Buffer)) {
		for _, h := range holdings {
			if h.isActive() == active && b.Used() >= b.limits.Memory/2 {
				free(h.buffer)
			}
		}
	}
	pass(false, (*Buffer).giveUpMemory)
	pass(true, func(buffer *Buffer) { buffer.dropFetchedRows() })
	pass(true, (*Buffer).giveUpMemory)
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.flushEnded)
	b.flushEnded = nil
}

func (b *Budget) flushIdle() {
	for _, h := range b.holdings() {
		if h.idle >= b.limits.IdleFlush && len(b.wanted) == 0 {
			_ = h.buffer.flush(0, idling) // Memory is not short, so the rows can stay where they are.
		}
	}
}
