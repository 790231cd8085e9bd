// Package panics turns a panic into an error, so that a fault in one statement or connection does not end the server.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Error is a panic that was caught.
type Error struct {
	// Value is what was passed to panic.
	Value any
	// Stack is where that happened. It is for the server's log, not for clients.
	Stack string
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Catch calls work and returns its error, or an *Error if it panics.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{Value: value, Stack: string(debug.Stack())}
		}
	}()
	return work()
}

// Logged returns work as a function that logs a panic and then returns.
// It is for work in the background, which has nobody to give an error to.
func Logged(logger *slog.Logger, work func()) func() {
	return func() {
		_ = CatchAndLog(logger, func() error {
			work()
			return nil
		})
	}
}

// CatchAndLog is Catch for a caller that passes on only the error's text. It logs a panic with its stack.
func CatchAndLog(logger *slog.Logger, work func() error) error {
	err := Catch(work)
	if caught, ok := errors.AsType[*Error](err); ok {
		logger.Error("background work panicked", "panic", caught.Value, "stack", caught.Stack)
	}
	return err
}
