package engine

import "sync/atomic"

// Meter counts for one input of a statement, such as a topic.
// The engine writes it, and the gateway shows it as metrics.
type Meter struct {
	// Rows counts the rows that have been read, and Skipped the messages that were left out as malformed.
	Rows, Skipped atomic.Int64
	// Lag is how many records wait to be read.
	Lag atomic.Int64
	// Late counts the records that came after a window of theirs had closed.
	Late atomic.Int64
}
