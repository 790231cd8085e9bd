package audit

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// maxBatchBytes is about the most that a sink is given at once.
	maxBatchBytes = 512 << 10
	retryDelay    = time.Second
)

// sink is where a queue's lines go. One goroutine uses it.
type sink interface {
	// write returns how many of the first lines are stored. It returns promptly once ctx has ended.
	write(ctx context.Context, lines [][]byte) (stored int, err error)
	close()
}

// queue keeps lines for a sink that is slow or down. When it is full, new lines are dropped.
// One goroutine writes them to the sink, and close waits for it.
type queue struct {
	name             string
	sink             sink
	limitBytes       int
	logger           *slog.Logger
	written, dropped atomic.Int64

	// wake tells the goroutine of a new line.
	wake chan struct{}
	// closing tells it to end once the queue is empty, and abort to end at once.
	closing chan struct{}
	abort   context.CancelFunc
	done    chan struct{}

	mu    sync.Mutex
	lines [][]byte
	bytes int
	// unreported counts the drops that no event has told of yet.
	unreported int64
}

func startQueue(name string, s sink, limitBytes int, logger *slog.Logger) *queue {
	ctx, abort := context.WithCancel(context.Background())
	q := &queue{
		name:       name,
		sink:       s,
		limitBytes: limitBytes,
		logger:     logger.With("sink", name),
		wake:       make(chan struct{}, 1),
		closing:    make(chan struct{}),
		abort:      abort,
		done:       make(chan struct{}),
	}
	go func() {
		defer close(q.done)
		defer s.close()
		q.run(ctx)
	}()
	return q
}

// offer adds a line, or counts it as dropped if there is no room. It never waits for the sink.
func (q *queue) offer(line []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes+len(line) > q.limitBytes {
		q.dropped.Add(1)
		q.unreported++
	} else {
		q.appendLocked(line)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) appendLocked(line []byte) {
	q.lines = append(q.lines, line)
	q.bytes += len(line)
}

// nextBatch returns the oldest lines, which stay in the queue until they are removed.
// Once half of the room is free, it first adds an event that tells how many were dropped.
func (q *queue) nextBatch() [][]byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unreported > 0 && q.bytes <= q.limitBytes/2 {
		q.appendLocked(Event{Kind: dropped, Count: q.unreported}.line())
		q.unreported = 0
	}
	count, size := 0, 0
	for count < len(q.lines) && size < maxBatchBytes {
		size += len(q.lines[count])
		count++
	}
	return slices.Clone(q.lines[:count])
}

// remove takes out the oldest lines, which the sink has stored.
func (q *queue) remove(count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, line := range q.lines[:count] {
		q.bytes -= len(line)
	}
	clear(q.lines[:count])
	q.lines = q.lines[count:]
	q.written.Add(int64(count))
}

// awaitBatch waits for lines. It returns none only when the queue is closing and empty.
func (q *queue) awaitBatch() [][]byte {
	for {
		batch := q.nextBatch()
		if len(batch) > 0 {
			return batch
		}
		select {
		case <-q.wake:
		case <-q.closing:
			return q.nextBatch()
		}
	}
}

// run writes lines to the sink, and tries again for as long as that fails. It logs each change between the two.
func (q *queue) run(ctx context.Context) {
	failing := false
	for ctx.Err() == nil {
		batch := q.awaitBatch()
		if len(batch) == 0 {
			return
		}
		stored, err := q.sink.write(ctx, batch)
		q.remove(stored)
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			q.logger.Error("audit events cannot be written, and wait in the buffer", "error", err)
		case err == nil && failing:
			q.logger.Info("audit events are written again")
		}
		failing = err != nil
		if failing {
			_ = await.Sleep(ctx, retryDelay) // The loop's condition sees a cancellation.
		}
	}
}

// close lets the sink take what waits until ctx ends, and counts the rest as dropped.
func (q *queue) close(ctx context.Context) {
	close(q.closing)
	select {
	case <-q.done:
	case <-ctx.Done():
	}
	q.abort()
	<-q.done

	q.mu.Lock()
	defer q.mu.Unlock()
	unwritten := int64(len(q.lines))
	q.dropped.Add(unwritten)
	if lost := unwritten + q.unreported; lost > 0 {
		q.logger.Error("audit events were dropped at the shutdown", "count", lost)
	}
}
