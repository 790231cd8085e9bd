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
	maxBatchBytes = 512 << 10
	retryDelay    = time.Second
)

// sink is used by one goroutine.
type sink interface {
	// write returns how many of the first lines are stored, and promptly once ctx has ended.
	write(ctx context.Context, lines [][]byte) (stored int, err error)
	close()
}

// queue keeps lines for a sink that is slow or down. When it is full, new ones are dropped.
type queue struct {
	name             string
	to               sink
	limit            int
	logger           *slog.Logger
	written, dropped atomic.Int64

	wake, closing, done chan struct{}
	giveUp              context.CancelFunc

	mu    sync.Mutex
	lines [][]byte
	bytes int
	// unreported counts the drops that no event has told of yet.
	unreported int64
}

func startQueue(name string, to sink, limit int, logger *slog.Logger) *queue {
	ctx, giveUp := context.WithCancel(context.Background())
	q := &queue{
		name: name, to: to, limit: limit, logger: logger.With("sink", name),
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}), giveUp: giveUp,
	}
	go func() {
		defer close(q.done)
		defer to.close()
		q.run(ctx)
	}()
	return q
}

func (q *queue) offer(line []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes+len(line) > q.limit {
		q.dropped.Add(1)
		q.unreported++
	} else {
		q.lines, q.bytes = append(q.lines, line), q.bytes+len(line)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// peek puts an event in the place of those that were dropped, once half of the buffer is free.
func (q *queue) peek() [][]byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unreported > 0 && q.bytes <= q.limit/2 {
		line := Event{Kind: dropped, Count: q.unreported}.line()
		q.lines, q.bytes, q.unreported = append(q.lines, line), q.bytes+len(line), 0
	}
	count := 0
	for size := 0; count < len(q.lines) && size < maxBatchBytes; count++ {
		size += len(q.lines[count])
	}
	return slices.Clone(q.lines[:count])
}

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

func (q *queue) run(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		batch := q.peek()
		if len(batch) == 0 {
			select {
			case <-q.wake:
			case <-q.closing:
				if len(q.peek()) == 0 {
					return
				}
			}
			continue
		}
		stored, err := q.to.write(ctx, batch)
		q.remove(stored)
		if err != nil && !failing && ctx.Err() == nil {
			q.logger.Error("audit events cannot be written, and wait in the buffer", "error", err)
		} else if err == nil && failing {
			q.logger.Info("audit events are written again")
		}
		if failing = err != nil; failing {
			_ = await.Sleep(ctx, retryDelay) // The loop looks at ctx.
		}
	}
}

func (q *queue) close(ctx context.Context) {
	close(q.closing)
	defer q.giveUp()
	defer context.AfterFunc(ctx, q.giveUp)()
	<-q.done
	q.mu.Lock()
	defer q.mu.Unlock()
	if lost := int64(len(q.lines)) + q.unreported; lost > 0 {
		q.dropped.Add(int64(len(q.lines)))
		q.logger.Error("audit events were dropped at the shutdown", "count", lost)
	}
}
