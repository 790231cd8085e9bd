package views

import (
	"errors"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 10 * time.Second
	// doubtfulTries is how often in a row a view is tried after errors that may or may not pass. It takes about a minute.
	doubtfulTries = 10
	// healthyRun is how long a run must last, if it reads nothing, for the errors before it to be forgotten.
	healthyRun = time.Minute
)

// retries decides whether a view is tried again after an error, and when.
type retries struct {
	pause    time.Duration
	doubtful int
}

func (r *retries) reset() { *r = retries{} }

// after returns the pause before the next try. An outage is retried for ever.
func (r *retries) after(err error) (pause time.Duration, mayRetry bool) {
	failure, ok := errors.AsType[*engine.Error](err)
	switch {
	case !ok:
		return 0, false
	case failure.Class == engine.Unavailable || failure.Class == engine.Timeout:
	case isDoubtful(failure) && r.doubtful < doubtfulTries:
		r.doubtful++
	default:
		return 0, false
	}
	r.pause = min(max(2*r.pause, firstPause), longestPause)
	return r.pause, true
}

// isDoubtful reports whether the cause of an error may lie outside the view: a broker that has just started does not
// know its topics yet, and others' statements may have taken the memory, or be in conflict with a step.
func isDoubtful(failure *engine.Error) bool {
	return failure.Class == engine.NotFound ||
		strings.HasPrefix(failure.Message, "Out of Memory Error") ||
		strings.HasPrefix(failure.Message, "TransactionContext Error")
}

// causeOf returns what is shown of the error that has stopped a view. The advice in a malformed message's error is to
// change the table, which the view does not allow.
func causeOf(err error) string {
	cause := err.Error()
	if strings.HasPrefix(cause, "Malformed message at ") {
		cause += "\nTo keep the view's rows and leave such messages out, " +
			"use ALTER MATERIALIZED VIEW name RESUME SKIP MALFORMED"
	}
	return cause
}
