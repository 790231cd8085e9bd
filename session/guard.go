package session

import (
	"log/slog"
	"runtime/debug"

	"github.com/tailgate-sql/tailgate/engine"
)

// guard turns a panic in an engine into an error of the call that caused it.
func guard[T any](logger *slog.Logger, call func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logger.Error("engine panicked", "panic", cause, "stack", string(debug.Stack()))
			err = engine.Errorf(engine.Internal, "The engine failed with a panic: %v", cause)
		}
	}()
	return call()
}
