package hive

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// An upstream Tailgate uses these for a fetch that found no row in time, and goes on with the next fetch.
const (
	fetchTimeoutState = "HYT00"
	fetchTimeoutCode  = 50001
)

// errNoRowsYet is the outcome of a fetch that found no rows, in a result that has not ended.
var errNoRowsYet = errors.New("the backend's fetch timed out")

// errorClasses maps the first two characters of a SQLSTATE to a class.
var errorClasses = map[string]engine.Class{
	"42": engine.Invalid,
	"22": engine.Data,
	"23": engine.Data,
	"0A": engine.Unsupported,
	"28": engine.Denied,
	"53": engine.Exhausted,
}

var (
	stackFrames    = regexp.MustCompile(`(?:\n\t+(?:at [\w.$/<>]+\(|\.\.\. \d+ |Suppressed: )[^\n]*)+`)
	missingSession = regexp.MustCompile(`^(?:Invalid SessionHandle|Session does not exist)`)
)

// callError returns the error of a Thrift call, given its two results: that of the exchange, or the one in its status.
func callError(answer reply, err error) error {
	if _, isAnswer := errors.AsType[apache.TApplicationException](err); isAnswer {
		return engine.Errorf(engine.Internal, "The backend failed: %w", err)
	}
	if err != nil {
		return &pool.ConnectionError{Cause: pool.ExplainTLS(err)}
	}
	if status := answer.GetStatus(); status.StatusCode >= tcli.TStatusCode_ERROR_STATUS {
		return backendError(status.GetSqlState(), status.GetErrorCode(), status.GetErrorMessage())
	}
	return nil
}

// backendError returns an error that the backend has reported, with its SQLSTATE, code and message.
func backendError(sqlState string, code int32, message string) error {
	if sqlState == fetchTimeoutState && code == fetchTimeoutCode {
		return errNoRowsYet
	}
	failure := &engine.Error{
		Class:    errorClasses[sqlState[:min(2, len(sqlState))]],
		SQLState: sqlState,
		Code:     code,
		Message:  cmp.Or(withoutStack(message), "The backend reported an error with no message"),
	}
	// With this SQLSTATE, clients would take any timeout for a fetch's, and fetch again for ever.
	if sqlState == fetchTimeoutState {
		failure.Class = engine.Timeout
		failure.SQLState = ""
	}
	return failure
}

// withoutStack leaves out the Java frames in Spark's messages, and the causes that say nothing new.
func withoutStack(message string) string {
	const causeStart = "\nCaused by: "
	parts := strings.Split(stackFrames.ReplaceAllString(message, ""), causeStart)
	message = strings.TrimSpace(parts[0])
	for _, cause := range parts[1:] {
		cause = strings.TrimSpace(cause)
		if !strings.Contains(message, cause) {
			message += causeStart + cause
		}
	}
	return message
}

// markLostSession makes a ConnectionError of a server's answer that it does not have the session.
// Other errors stay as they are. It is only for a call that names the session, and which therefore has not run.
func markLostSession(err error) error {
	if err == nil || !missingSession.MatchString(err.Error()) {
		return err
	}
	cause := errors.New("the backend no longer has the session")
	return &pool.ConnectionError{Cause: cause, NotRun: true, BackendAlive: true}
}
