package await

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Mutex is a lock whose wait can be cancelled.
type Mutex struct{ held *semaphore.Weighted }

// NewMutex returns a Mutex that is not locked. The zero value cannot be used.
func NewMutex() Mutex { return Mutex{semaphore.NewWeighted(1)} }

// Lock waits for the lock and takes it. If ctx has ended, or ends first, it returns that context's cause instead.
func (m Mutex) Lock(ctx context.Context) error {
	if err := m.held.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	return nil
}

// Unlock may be called from any goroutine.
func (m Mutex) Unlock() { m.held.Release(1) }
