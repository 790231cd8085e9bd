package gateway

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

var success = &tcli.TStatus{StatusCode: tcli.TStatusCode_SUCCESS_STATUS}

const generalError = "HY000"

var sqlStates = map[engine.Class]string{
	engine.Invalid:     "42000",
	engine.NotFound:    "42704",
	engine.Denied:      "42501",
	engine.Unsupported: "0A000",
	engine.Data:        "22000",
	engine.Unavailable: "58000", // Not class 08, on which pools would discard a healthy connection.
	engine.Exhausted:   "53000",
	engine.Cancelled:   "HY008",
	engine.Timeout:     "57014",
}

// statusOf is the one place where errors are translated for clients.
func statusOf(err error) *tcli.TStatus {
	known, ok := errors.AsType[*engine.Error](err)
	if errors.Is(err, wire.ErrTooLarge) {
		known = &engine.Error{Class: engine.Exhausted}
	} else if !ok {
		known = &engine.Error{}
	}
	message := strings.ToValidUTF8(err.Error(), "\uFFFD")
	status := &tcli.TStatus{
		StatusCode:   tcli.TStatusCode_ERROR_STATUS,
		SqlState:     new(cmp.Or(known.SQLState, sqlStates[known.Class], generalError)),
		ErrorCode:    new(known.Code),
		ErrorMessage: &message,
	}
	// InfoMessages is otherwise left nil: an empty list crashes JDBC's parser.
	if known.Class == engine.Timeout {
		status.InfoMessages = javaCause("java.sql.SQLTimeoutException", message)
	} else if errors.Is(err, session.ErrInvalidHandle) {
		status.InfoMessages = javaCause("java.sql.SQLException", message)
	}
	return status
}

// javaCause is the form from which JDBC rebuilds an exception: class, message, and no frames.
func javaCause(class, message string) []string {
	return []string{"*" + class + ":" + message + ":0:-1"}
}
