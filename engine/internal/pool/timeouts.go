package pool

import (
	"context"
	"time"
)

const (
	// ConnectTimeout limits the wait for a connection. It is short, because a user waits for the next backend's turn.
	ConnectTimeout = 5 * time.Second
	// CancelTimeout is how long a statement that is cancelled waits to learn whether it took effect anyway.
	// It is longer than the gateway waits, which then tells the user that the outcome is unknown.
	CancelTimeout = 4 * time.Second
	// closeTimeout is how long it may take to close something that is given up, in case its backend is there after all.
	closeTimeout = 2 * time.Second
	// recheckTimeout is how long a backend, or a session on it, gets to answer after a call has failed.
	recheckTimeout = time.Second
)

func withCloseTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, closeTimeout)
}

// CloseQuickly closes a backend session without waiting long. It is Abandon for one that has something to close.
func CloseQuickly(session BackendSession) {
	ctx, cancel := withCloseTimeout(context.Background())
	defer cancel()
	_ = session.Close(ctx) // The caller has a better error.
}

// CleanupContext returns the context for a call that frees something on a backend.
// That is ctx, or if ctx has ended, one that lasts a moment more.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return ctx, func() {}
	}
	return withCloseTimeout(context.WithoutCancel(ctx))
}

// WithCancelTimeout returns the context in which a statement is stopped or closed.
// It lasts for CancelTimeout, whether or not ctx ends.
func WithCancelTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), CancelTimeout)
}
