// Package reload keeps what was read from some files in step with them.
package reload

import (
	"os"
	"slices"
	"sync"
)

// Files is a value that is loaded from files, and loaded again when they change.
// It looks at them on every Get, so it needs no goroutine and no signal.
type Files[T any] struct {
	paths []string
	load  func() (T, error)

	mu sync.Mutex
	// seen is the state of each file before the last load, and nil for one that was missing.
	seen  []os.FileInfo
	value T
}

// New loads the value for the first time. load must read no other files than paths.
func New[T any](load func() (T, error), paths ...string) (f *Files[T], err error) {
	f = &Files[T]{paths: paths, load: load}
	f.seen = f.stat()
	f.value, err = load()
	return f, err
}

// Get returns the value, after loading it again if a file has changed.
// If that fails it returns the earlier value, and with it the error, but only once for each change.
func (f *Files[T]) Get() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.stat()
	if slices.EqualFunc(f.seen, now, isUnchanged) {
		return f.value, nil
	}
	f.seen = now
	value, err := f.load()
	if err == nil {
		f.value = value
	}
	return f.value, err
}

func (f *Files[T]) stat() []os.FileInfo {
	infos := make([]os.FileInfo, len(f.paths))
	for i, path := range f.paths {
		infos[i], _ = os.Stat(path) // It is for load to report a missing file.
	}
	return infos
}

func isUnchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) &&
		before.ModTime().Equal(now.ModTime()) &&
		before.Size() == now.Size() &&
		before.Mode() == now.Mode()
}
