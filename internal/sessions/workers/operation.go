package workers

import (
	"context"
	"time"
)

// OutcomeUnknown is the SQLSTATE of a write that may or may not have taken effect.
const OutcomeUnknown = "40003"

// Operation is the gateway's side of the calls that one operation makes into an engine.
type Operation interface {
	ID() string
	// MarkStuck is told of a call that goes on although it was cancelled. It must not block.
	MarkStuck(Stall)
}

// Stall describes cancelled work that has not stopped.
type Stall struct {
	// Deadline is when its worker is ended at the latest.
	Deadline time.Time
	// IsOver reports whether the work has stopped meanwhile. Unless it has, Force ends the worker at once.
	IsOver func() bool
	Force  func()
}

type operationKey struct{}

// WithOperation returns a context that carries o to an engine.
func WithOperation(ctx context.Context, o Operation) context.Context {
	return context.WithValue(ctx, operationKey{}, o)
}

// OperationFrom returns the operation in ctx, or else one that has no ID and ignores what it is told.
func OperationFrom(ctx context.Context) Operation {
	if o, ok := ctx.Value(operationKey{}).(Operation); ok {
		return o
	}
	return noOperation{}
}

type noOperation struct{}

func (noOperation) ID() string      { return "" }
func (noOperation) MarkStuck(Stall) {}
