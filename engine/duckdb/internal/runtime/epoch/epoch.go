// Package epoch is the ordered union of a query's inputs. Work goes in epochs: each takes the events that have arrived,
// and first brings every lookup table up to where its topic stood after they arrived. So an update that was
// acknowledged before an event was produced is seen by that event.
//
// Each input has a goroutine that holds at most one batch. Only Next takes those, so a reader that stops calling it stops them all.
package epoch

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Events is an input whose batches pass through. A batch is valid until the next call.
type Events[Batch any] interface {
	Read(ctx context.Context) (Batch, error)
}

// Lookup is an input that keeps a table. Only the functions that it returns touch that table, and those run in Next.
type Lookup interface {
	// Receive waits for changes.
	Receive(ctx context.Context) (apply func() error, err error)
	// Mark finds where the changes end now. reached says whether all those have been applied.
	Mark(ctx context.Context) (reached func() bool, err error)
}

type arrival[Batch any] struct {
	input int
	batch Batch
	err   error
}

// Union is used by one goroutine at a time.
type Union[Batch any] struct {
	lookups  []Lookup
	arrivals chan arrival[Batch]
	changes  chan func() error
	// released tells an input that its batch is no longer in use. held are the inputs of the last epoch.
	released []chan struct{}
	held     []int
	open     int
	// failure follows the rows that arrived with it.
	failure error

	stop    context.CancelFunc
	readers sync.WaitGroup
}

// Start starts the goroutines, which end with ctx or at Close.
func Start[Batch any](ctx context.Context, events []Events[Batch], lookups []Lookup) *Union[Batch] {
	u := &Union[Batch]{lookups: lookups, arrivals: make(chan arrival[Batch]), changes: make(chan func() error), open: len(events)}
	ctx, u.stop = context.WithCancel(ctx)
	for i, input := range events {
		released := make(chan struct{}, 1)
		released <- struct{}{}
		u.released = append(u.released, released)
		u.readers.Go(func() {
			for more := true; more && receive(ctx, released); {
				batch, err := guarded(ctx, input.Read)
				more = send(ctx, u.arrivals, arrival[Batch]{i, batch, err}) && err == nil
			}
		})
	}
	for _, lookup := range lookups {
		u.readers.Go(func() {
			for more := true; more; {
				apply, err := guarded(ctx, lookup.Receive)
				if err != nil {
					apply = func() error { return err }
				}
				more = send(ctx, u.changes, apply) && err == nil
			}
		})
	}
	return u
}

func guarded[T any](ctx context.Context, call func(context.Context) (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = engine.Errorf(engine.Internal, "The stream failed with a panic: %v", cause)
		}
	}()
	return call(ctx)
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive(ctx context.Context, from <-chan struct{}) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

// Next returns the next epoch's batches by input, or io.EOF once every input of events has ended.
// Those batches and the lookup tables stay as they are until it is called again.
func (u *Union[Batch]) Next(ctx context.Context) (map[int]Batch, error) {
	for _, input := range u.held {
		u.released[input] <- struct{}{}
	}
	u.held = u.held[:0]
	batches := map[int]Batch{}
	// The tables are kept current meanwhile, or compaction could remove a deletion before it has been seen.
	for len(batches) == 0 {
		if u.failure != nil {
			return nil, u.failure
		} else if u.open == 0 {
			return nil, io.EOF
		}
		select {
		case a := <-u.arrivals:
			u.take(a, batches)
			u.takeWaiting(batches)
		case apply := <-u.changes:
			u.failure = apply()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return batches, u.Drain(ctx)
}

func (u *Union[Batch]) takeWaiting(batches map[int]Batch) {
	for {
		select {
		case a := <-u.arrivals:
			u.take(a, batches)
		default:
			return
		}
	}
}

func (u *Union[Batch]) take(a arrival[Batch], batches map[int]Batch) {
	switch {
	case a.err == nil:
		batches[a.input], u.held = a.batch, append(u.held, a.input)
	case eof.Is(a.err):
		u.open--
	default:
		u.failure = a.err
	}
}

// Drain brings the lookup tables up to the moment of the call.
func (u *Union[Batch]) Drain(ctx context.Context) error {
	marks := make([]func() bool, len(u.lookups))
	for i, lookup := range u.lookups {
		var err error
		if marks[i], err = lookup.Mark(ctx); err != nil {
			return err
		}
	}
	for slices.ContainsFunc(marks, func(reached func() bool) bool { return !reached() }) {
		select {
		case apply := <-u.changes:
			if err := apply(); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Close waits for the goroutines, after which the inputs can be closed.
func (u *Union[Batch]) Close() {
	u.stop()
	u.readers.Wait()
}
