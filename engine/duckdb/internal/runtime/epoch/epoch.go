// Package epoch is the ordered union of a query's inputs. Work goes in epochs: each takes the events that have arrived,
// and first brings every lookup table up to where its topic stood after they arrived. So an update that was
// acknowledged before an event was produced is seen by that event.
//
// Each input has a goroutine (readers.go) that holds at most one batch. Only [Union.Next] takes those, so a caller
// that stops calling it stops them all. Start reading there.
package epoch

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Events is an input whose batches pass through the union.
type Events[Batch any] interface {
	// Read waits for the next batch, which is valid until the next call, or returns io.EOF.
	Read(ctx context.Context) (Batch, error)
}

// Lookup is an input that keeps a table.
// Only the functions that its methods return touch that table, and those run in Next and Drain.
type Lookup interface {
	// Receive waits for changes, and returns the function that applies them to the table.
	Receive(ctx context.Context) (apply func() error, err error)
	// Mark finds where the changes end now. reached reports whether all up to there have been applied.
	Mark(ctx context.Context) (reached func() bool, err error)
}

// Union merges the batches of several inputs of events into epochs. It is used by one goroutine at a time.
type Union[Batch any] struct {
	lookups []Lookup
	// arrivals and changes have no buffer, so what has not been taken stays with the goroutine of its input.
	arrivals chan arrival[Batch]
	changes  chan func() error
	// released tells each input of events that its last batch is not in use, so that it may read the next.
	released []chan struct{}
	// held are the inputs whose batches make up the last epoch.
	held []int
	// openInputs counts the inputs of events that have not ended.
	openInputs int
	// failure is an input's error. Next returns it after the batches that arrived with it.
	failure error

	stop    context.CancelFunc
	readers sync.WaitGroup
}

// arrival is the outcome of one Read of the input at that index.
type arrival[Batch any] struct {
	input int
	batch Batch
	err   error
}

// Start returns the union of the inputs, and starts a goroutine for each. Those end with ctx or at Close.
func Start[Batch any](ctx context.Context, events []Events[Batch], lookups []Lookup) *Union[Batch] {
	ctx, stop := context.WithCancel(ctx)
	u := &Union[Batch]{
		lookups:    lookups,
		arrivals:   make(chan arrival[Batch]),
		changes:    make(chan func() error),
		released:   make([]chan struct{}, len(events)),
		openInputs: len(events),
		stop:       stop,
	}
	for i, input := range events {
		u.released[i] = make(chan struct{}, 1)
		u.released[i] <- struct{}{}
		u.readers.Go(func() { u.readEvents(ctx, i, input) })
	}
	for _, lookup := range lookups {
		u.readers.Go(func() { u.readChanges(ctx, lookup) })
	}
	return u
}

// Next returns the next epoch's batches by the index of their input, or io.EOF once every input of events has ended.
// Those batches and the lookup tables stay as they are until it is called again.
func (u *Union[Batch]) Next(ctx context.Context) (map[int]Batch, error) {
	for _, input := range u.held {
		u.released[input] <- struct{}{}
	}
	u.held = u.held[:0]

	batches := map[int]Batch{}
	for len(batches) == 0 {
		if u.failure != nil {
			return nil, u.failure
		}
		if u.openInputs == 0 {
			return nil, io.EOF
		}
		select {
		case arrived := <-u.arrivals:
			u.take(arrived, batches)
			u.takeWaiting(batches)
		case apply := <-u.changes:
			// The tables are kept current while no event comes, or compaction could remove a deletion unseen.
			u.failure = apply()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return batches, u.Drain(ctx)
}

// take adds an arrival to the epoch's batches, or notes that its input has ended or failed.
func (u *Union[Batch]) take(arrived arrival[Batch], batches map[int]Batch) {
	switch {
	case arrived.err == nil:
		batches[arrived.input] = arrived.batch
		u.held = append(u.held, arrived.input)
	case eof.Is(arrived.err):
		u.openInputs--
	default:
		u.failure = arrived.err
	}
}

// takeWaiting takes the arrivals that are ready, so that a busy input cannot hold up the others.
func (u *Union[Batch]) takeWaiting(batches map[int]Batch) {
	for {
		select {
		case arrived := <-u.arrivals:
			u.take(arrived, batches)
		default:
			return
		}
	}
}

// Drain brings the lookup tables up to the moment of the call.
func (u *Union[Batch]) Drain(ctx context.Context) error {
	marks := make([]func() bool, len(u.lookups))
	for i, lookup := range u.lookups {
		reached, err := lookup.Mark(ctx)
		if err != nil {
			return err
		}
		marks[i] = reached
	}
	isBehind := func(reached func() bool) bool { return !reached() }
	for slices.ContainsFunc(marks, isBehind) {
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

// Close stops the goroutines and waits for them. The inputs can be closed after that.
func (u *Union[Batch]) Close() {
	u.stop()
	u.readers.Wait()
}
