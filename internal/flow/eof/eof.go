// Package eof tells the end of a result from a broken connection.
package eof

import "io"

// Is reports whether err is io.EOF itself. A wrapped one is a connection that broke, and must not pass for the end.
func Is(err error) bool { return err == io.EOF } //nolint:errorlint // See above.
