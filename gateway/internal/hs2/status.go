package hs2

import (
	"errors"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/internal/clienterr"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

var success = &tcli.TStatus{StatusCode: tcli.TStatusCode_SUCCESS_STATUS}

// errorStatus returns the status of a call that has failed with err.
func errorStatus(err error) *tcli.TStatus {
	report := clienterr.Translate(err)
	status := &tcli.TStatus{
		StatusCode:   tcli.TStatusCode_ERROR_STATUS,
		SqlState:     &report.SQLState,
		ErrorCode:    &report.Code,
		ErrorMessage: &report.Message,
	}
	// For other errors InfoMessages stays nil, because an empty list crashes JDBC's parser.
	switch {
	case report.Class == engine.Timeout:
		status.InfoMessages = javaCause("java.sql.SQLTimeoutException", report.Message)
	case errors.Is(err, session.ErrInvalidHandle):
		status.InfoMessages = javaCause("java.sql.SQLException", report.Message)
	}
	return status
}

// javaCause spells an exception in the form from which JDBC rebuilds it: class, message, and no frames.
func javaCause(class, message string) []string {
	return []string{"*" + class + ":" + message + ":0:-1"}
}
