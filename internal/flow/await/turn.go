package await

import "context"

// Turn is a mutex whose wait can be cancelled.
type Turn chan struct{}

// NewTurn returns one that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Lock returns ctx's cause if that has ended, or ends first.
func (t Turn) Lock(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Unlock may be called from any goroutine.
func (t Turn) Unlock() { <-t }
