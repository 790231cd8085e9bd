// Package await holds the waits that a context can end.
package await

import (
	"context"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// Sleep waits for a duration. If ctx ends first, it returns that context's cause.
func Sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// NextPoll sleeps for an eighth of the time that polls have found nothing, from a millisecond up to longest.
// So a poll adds little to a wait that has been that long anyway.
func NextPoll(ctx context.Context, idleSince time.Time, longest time.Duration) error {
	return Sleep(ctx, min(max(time.Since(idleSince)/8, time.Millisecond), longest))
}

// Every calls work at an interval until ctx ends.
func Every(ctx context.Context, interval time.Duration, work func()) {
	for Sleep(ctx, interval) == nil {
		work()
	}
}

// Until tests a condition at an interval, and returns once it holds or ctx has ended.
func Until(ctx context.Context, interval time.Duration, holds func() bool) {
	for !holds() {
		if Sleep(ctx, interval) != nil {
			return
		}
	}
}

// Detached runs work that must not be cut short, such as a call whose reply names what has to be closed.
// Once ctx is done, Detached waits for work only for the time grace, and then returns ctx's cause.
// A value that work returns after that goes to discard, which may be nil. owner waits for the goroutine.
// A panic in work is its error, as a *panics.Error. discard must see to its own.
func Detached[T any](
	ctx context.Context, owner *sync.WaitGroup, grace time.Duration, work func() (T, error), discard func(T),
) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome)
	abandoned := make(chan struct{})
	owner.Go(func() {
		var value T
		err := panics.Catch(func() (err error) {
			value, err = work()
			return err
		})
		select {
		case done <- outcome{value, err}:
		case <-abandoned:
			if err == nil && discard != nil {
				discard(value)
			}
		}
	})
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	timer := time.NewTimer(grace)
	defer timer.Stop()
	select {
	case o := <-done:
		return o.value, o.err
	case <-timer.C:
		close(abandoned)
		var none T
		return none, context.Cause(ctx)
	}
}

// Lingering returns a context that ends with parent, or delay after ctx has ended. owner waits for its goroutine.
func Lingering(
	ctx, parent context.Context, owner *sync.WaitGroup, delay time.Duration,
) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancelCause(parent)
	owner.Go(func() {
		select {
		case <-ctx.Done():
			_ = Sleep(lingering, delay) // If that is cut short, the context has ended already.
			cancel(context.Cause(ctx))
		case <-lingering.Done():
		}
	})
	return lingering, func() { cancel(nil) }
}

// Group waits for a wait group. If ctx ends first, it calls abort, which must make the group's work end,
// and goes on waiting.
func Group(ctx context.Context, group *sync.WaitGroup, abort func()) {
	stopWatching := context.AfterFunc(ctx, abort)
	defer stopWatching()
	group.Wait()
}
