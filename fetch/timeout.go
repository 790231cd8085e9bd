package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// ErrTimeout matches the error of a fetch that waited for its whole timeout, under errors.Is.
// No row is lost: the next fetch goes on from the same place.
var ErrTimeout error = &engine.Error{Class: engine.Timeout, SQLState: "HYT00", Code: 50001, Message: "Fetch timed out"}

// WithTimeout returns the context for one fetch, which ends with a cause that matches ErrTimeout.
// With a timeout of zero, the fetch waits for as long as the result lives.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	cause := fmt.Errorf("%w: no row arrived in %s. The query is still running; fetch again to go on",
		ErrTimeout, timeout)
	return context.WithTimeoutCause(ctx, timeout, cause)
}
