package session

import (
	"slices"
	"time"
)

// State is what a client is told about an operation.
type State uint8

// The states of an operation.
const (
	// Running has no schema yet.
	Running State = iota
	// Finished can be fetched. A stream is Finished while it flows, because clients wait for that.
	Finished
	// Failed and TimedOut are reported only once the client has had the rows before the error.
	Failed
	TimedOut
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
	// Queued means that it is Running only in name, and waits to be admitted.
	Queued bool
	// Err is set when the state is Failed, TimedOut or Cancelled.
	Err error
	// HasResultSet is a guess from the statement's keywords while the state is Running.
	HasResultSet bool
	RowsAffected int64
	// Completed is when the state left Running, or zero.
	Started, Completed time.Time
}
