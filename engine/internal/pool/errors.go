package pool

import (
	"context"
	"errors"

	"github.com/tailgate-sql/tailgate/engine"
)

// ConnectionError is the error for a call that got no usable answer, or whose session is gone from its backend.
// It makes the pool check the backend, and move the session if need be. Any other error goes straight to the user.
type ConnectionError struct {
	Cause error
	// NotRun means that the backend certainly did not start the statement, so that it is safe to send it again.
	NotRun bool
	// BackendAlive means that only this session is gone, as after an expiry or a restart.
	BackendAlive bool
}

func (e *ConnectionError) Error() string { return e.Cause.Error() }

// Unwrap returns Cause.
func (e *ConnectionError) Unwrap() error { return e.Cause }

// IsConnectionError reports whether err is or wraps a ConnectionError.
func IsConnectionError(err error) bool { return asConnectionError(err) != nil }

// asConnectionError returns the ConnectionError that err is or wraps, or nil.
func asConnectionError(err error) *ConnectionError {
	failure, _ := errors.AsType[*ConnectionError](err)
	return failure
}

// MarkNotRun makes a ConnectionError say that the statement is safe to send again. Other errors stay as they are.
func MarkNotRun(err error) error { return withNotRun(err, true) }

// MarkMayHaveRun makes a ConnectionError say that the statement must not be sent again. Other errors stay as they are.
// It is for the failure of a call that follows the one which started the statement.
func MarkMayHaveRun(err error) error { return withNotRun(err, false) }

func withNotRun(err error, notRun bool) error {
	failure := asConnectionError(err)
	if failure == nil {
		return err
	}
	return &ConnectionError{Cause: failure.Cause, NotRun: notRun, BackendAlive: failure.BackendAlive}
}

// OnlyFatal filters the error of a step that a call can do without.
// It returns err if that is a ConnectionError, the cause of ctx if that has ended, and otherwise nil.
func OnlyFatal(ctx context.Context, err error) error {
	if IsConnectionError(err) {
		return err
	}
	return context.Cause(ctx)
}

// IsNotFound reports whether err is of the class engine.NotFound.
func IsNotFound(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Class == engine.NotFound
}
