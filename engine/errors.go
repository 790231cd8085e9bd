package engine

import (
	"errors"
	"fmt"
)

// Class is the broad kind of an error. It picks the SQLSTATE when the error has none.
type Class uint8

// The classes of error.
const (
	// Internal is a fault of the gateway or the engine, and the class of any foreign error.
	Internal Class = iota
	// Invalid is a statement, setting or request that is wrong as written.
	Invalid
	// NotFound is a table, topic or other object that does not exist.
	NotFound
	// Denied is something that the user may not do.
	Denied
	// Unsupported is something that the engine cannot do.
	Unsupported
	// Data is a value that cannot be read or computed.
	Data
	// Unavailable is a backend that cannot be reached.
	Unavailable
	// Exhausted is a limit that has been reached.
	Exhausted
	// Cancelled is work that was stopped.
	Cancelled
	// Timeout is work or a wait that took longer than allowed.
	Timeout
)

// Error is the error that clients see.
type Error struct {
	Class Class
	// SQLState is optional. HYT00 is reserved for the fetch timeout, on which clients retry.
	SQLState string
	// Code is the vendor code, or zero. 50000 to 50999 are reserved for the gateway.
	Code int32
	// Message is shown in full, so it should name the cause.
	Message string
	Cause   error
}

// Errorf formats an Error as fmt.Errorf does; the operand of %w becomes its Cause.
func Errorf(class Class, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Class: class, Message: err.Error(), Cause: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns Cause.
func (e *Error) Unwrap() error { return e.Cause }

// VendorCode returns Code. It lets an error that came over the wire match e in errors.Is.
func (e *Error) VendorCode() int32 { return e.Code }
