package await

import "context"

// Turn is a mutex whose wait can be cancelled.
type Turn chan struct{}

// NewTurn returns a Turn that is not locked.
func NewTurn() Turn { return make(Turn, 1) }

// Lock waits for the turn and takes it. If ctx has ended, or ends first, it returns that context's cause instead.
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

// Unlock gives the turn up. It may be called from any goroutine.
func (t Turn) Unlock() { <-t }
