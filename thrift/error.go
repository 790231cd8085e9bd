package thrift

import "github.com/tailgate-sql/tailgate/thrift/tcli"

// Error is an error that the server reported.
type Error struct {
	SQLState string
	Code     int32
	Message  string
}

func (e *Error) Error() string { return e.Message }

// Is matches errors by vendor code, so errors.Is(err, fetch.ErrTimeout) holds on the client's side too.
func (e *Error) Is(target error) bool {
	coded, ok := target.(interface{ VendorCode() int32 })
	return ok && e.Code != 0 && coded.VendorCode() == e.Code
}

// checked takes the results of a call, and returns an *Error if the reply's status is one of failure.
func checked[R interface{ GetStatus() *tcli.TStatus }](reply R, err error) (R, error) {
	if err != nil {
		return reply, err
	}
	if status := reply.GetStatus(); status.StatusCode >= tcli.TStatusCode_ERROR_STATUS {
		return reply, &Error{
			SQLState: status.GetSqlState(),
			Code:     status.GetErrorCode(),
			Message:  status.GetErrorMessage(),
		}
	}
	return reply, nil
}
