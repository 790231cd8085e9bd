// Package await holds the waits that a context can end.
package await

import (
	"context"
	"sync"
	"time"
)

// Sleep returns ctx's cause if that ends first.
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

// Until asks at an interval, and returns once the condition holds or ctx has ended.
func Until(ctx context.Context, interval time.Duration, holds func() bool) {
	for !holds() {
		if Sleep(ctx, interval) != nil {
			return
		}
	}
}

// Detached runs work that must not be cut short, such as a call whose reply names what has to be closed.
// Once ctx is done it waits only for grace. What work then still returns without an error goes to discard, which may be nil.
func Detached[T any](ctx context.Context, owner *sync.WaitGroup, grace time.Duration, work func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done, abandoned := make(chan outcome), make(chan struct{})
	owner.Go(func() {
		value, err := work()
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
		return *new(T), context.Cause(ctx)
	}
}

// Lingering returns a context that ends with parent, or some time after ctx.
func Lingering(ctx, parent context.Context, owner *sync.WaitGroup, delay time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancelCause(parent)
	owner.Go(func() {
		select {
		case <-ctx.Done():
			_ = Sleep(lingering, delay) // Either way it is time.
			cancel(context.Cause(ctx))
		case <-lingering.Done():
		}
	})
	return lingering, func() { cancel(nil) }
}

// Group waits for a wait group. If ctx ends first it calls abort, which must make the group's work end, and waits on.
func Group(ctx context.Context, group *sync.WaitGroup, abort func()) {
	defer context.AfterFunc(ctx, abort)()
	group.Wait()
}
