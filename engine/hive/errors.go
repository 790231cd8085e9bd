package hive

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// A gateway like this one uses these for a fetch that found no row in time, and goes on with the next.
const fetchTimeoutState, fetchTimeoutCode = "HYT00", 50001

var errFetchTimeout = errors.New("the backend's fetch timed out")

var (
	classes = map[string]engine.Class{
		"42": engine.Invalid, "22": engine.Data, "23": engine.Data, "0A": engine.Unsupported, "28": engine.Denied, "53": engine.Exhausted,
	}
	stackFrames = regexp.MustCompile(`(?:\n\t+(?:at [\w.$/<>]+\(|\.\.\. \d+ |Suppressed: )[^\n]*)+`)
)

// upstreamError keeps the backend's SQLSTATE, code and message.
func upstreamError(sqlState string, code int32, message string) error {
	if sqlState == fetchTimeoutState && code == fetchTimeoutCode {
		return errFetchTimeout
	}
	message = withoutStack(message)
	failure := &engine.Error{
		Class: classes[sqlState[:min(2, len(sqlState))]], SQLState: sqlState, Code: code,
		Message: cmp.Or(message, "The backend reported an error with no message"),
	}
	// Clients would fetch again for ever.
	if sqlState == fetchTimeoutState {
		failure.Class, failure.SQLState = engine.Timeout, ""
	}
	return failure
}

// withoutStack leaves out the Java frames in Spark's messages, and the causes that say nothing new.
func withoutStack(message string) string {
	const causeStart = "\nCaused by: "
	parts := strings.Split(stackFrames.ReplaceAllString(message, ""), causeStart)
	message = strings.TrimSpace(parts[0])
	for _, cause := range parts[1:] {
		if cause = strings.TrimSpace(cause); !strings.Contains(message, cause) {
			message += causeStart + cause
		}
	}
	return message
}

var missingSession = regexp.MustCompile(`^(?:Invalid SessionHandle|Session does not exist)`)

// asLostSession is for the answer to a call that names the session.
func asLostSession(err error) error {
	if err != nil && missingSession.MatchString(err.Error()) {
		return &pool.Loss{Cause: errors.New("the backend no longer has the session"), NotRun: true, BackendAlive: true}
	}
	return err
}
