// Package clienterr translates an error into what a client is told of it.
// It is the one place that does so, and HiveServer2's calls and the REST API therefore report the same SQLSTATEs.
package clienterr

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

// generalError is the SQLSTATE of an error that has no class.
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

// Report is an error as a client sees it.
type Report struct {
	Class    engine.Class
	SQLState string
	// Code is the backend's own number for the error, or zero.
	Code int32
	// Message is valid UTF-8.
	Message string
}

// Translate returns the report of err. An SQLSTATE that the engine gave wins over that of the error's class.
func Translate(err error) Report {
	classified, ok := errors.AsType[*engine.Error](err)
	if !ok {
		classified = &engine.Error{}
	}
	return Report{
		Class:    classified.Class,
		SQLState: cmp.Or(classified.SQLState, sqlStates[classified.Class], generalError),
		Code:     classified.Code,
		Message:  strings.ToValidUTF8(err.Error(), "\uFFFD"),
	}
}
