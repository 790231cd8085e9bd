// Package panics turns a panic into an error, so that a fault in one statement or connection does not end the server.
package panics

import (
	"fmt"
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
