// Package problems gathers all that is wrong with a configuration, so that one run reports it all.
package problems

import (
	"errors"
	"fmt"
)

// List is the problems found so far. Its zero value is ready for use.
type List struct {
	// Prefix goes before each message of Require.
	Prefix string
	found  []error
}

// Require notes a problem unless the condition holds.
func (l *List) Require(holds bool, format string, args ...any) {
	if !holds {
		l.Add(fmt.Errorf(l.Prefix+format, args...))
	}
}

// Add notes the errors that are not nil.
func (l *List) Add(errs ...error) { l.found = append(l.found, errs...) }

// Err returns all the problems as one error with a line for each, or nil if there is none.
func (l *List) Err() error { return errors.Join(l.found...) }
