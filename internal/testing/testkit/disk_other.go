//go:build !linux

package testkit

import "testing"

// OnSmallDisk skips the test, which needs Linux's namespaces.
func OnSmallDisk(t *testing.T, _ int64, _ func(directory string)) {
	t.Skip("a small file system is made only on Linux")
}
