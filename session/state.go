package session

import (
	"errors"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// State is what a client is told about an operation.
type State uint8

// The states of an operation.
const (
	// Running is an operation whose engine has not answered yet, so its columns are not known.
	Running State = iota
	// Finished is an operation that has taken effect, or whose rows can be fetched.
	// A stream is Finished while it still flows, because clients wait for that state before they fetch.
	Finished
	// Failed is reported only once the client has had the rows before the error.
	Failed
	// TimedOut is Failed, by the query timeout.
	TimedOut
	// Cancelled was stopped on purpose.
	Cancelled
)

var legalChanges = map[State][]State{
	Running:  {Finished, Failed, TimedOut, Cancelled},
	Finished: {Failed, TimedOut, Cancelled},
}

func (s State) canBecome(next State) bool { return slices.Contains(legalChanges[s], next) }

// Status is a snapshot of an operation.
type Status struct {
	State State
	// Queued means that a Running operation has not reached its engine, because it waits to be admitted.
	Queued bool
	// Err is set when the state is Failed, TimedOut or Cancelled.
	Err error
	// HasResultSet is a guess from the statement's keywords while the state is Running.
	HasResultSet bool
	// RowsAffected is the update count of a Finished statement without a result set.
	RowsAffected int64
	// Completed is when the state left Running, or zero.
	Started, Completed time.Time
}

// stateAfter returns the state in which an error leaves an operation.
func stateAfter(err error) State {
	switch {
	case hasClass(err, engine.Cancelled):
		return Cancelled
	case errors.Is(err, errQueryTimeout):
		return TimedOut
	}
	return Failed
}

func (o *Operation) fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changeState(stateAfter(err), err)
}

func (o *Operation) failIfRunning(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.status.State == Running {
		o.changeState(stateAfter(err), err)
	}
}

// changeState makes the change if it is legal, and reports whether it was. It needs o.mu.
func (o *Operation) changeState(next State, err error) bool {
	if !o.status.State.canBecome(next) {
		return false
	}
	if o.status.State == Running {
		o.status.Completed = time.Now()
		close(o.ready)
	}
	if o.confirmTimer != nil {
		o.confirmTimer.Stop()
	}
	o.status.State = next
	o.status.Err = err
	return true
}
