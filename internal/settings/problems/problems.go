// Package problems gathers all that is wrong with a configuration, so that one run reports it all.
package problems

import (
	"errors"
	"fmt"
)

// List is ready for use when zero.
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

// Err is nil if there was no problem.
func (l *List) Err() error { return errors.Join(l.found...) }
