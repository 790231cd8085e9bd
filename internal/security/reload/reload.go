// Package reload keeps what was read from some files in step with them.
package reload

import (
	"os"
	"slices"
	"sync"
)

// Files looks at its files on every Get, so it needs no goroutine and no signal.
type Files[T any] struct {
	paths []string
	load  func() (T, error)

	mu    sync.Mutex
	seen  []os.FileInfo
	value T
}

// New calls load, which reads the paths.
func New[T any](load func() (T, error), paths ...string) (f *Files[T], err error) {
	f = &Files[T]{paths: paths, load: load}
	f.seen = f.look()
	f.value, err = load()
	return f, err
}

// Get returns the last value that could be loaded. It reports a change that could not be only once.
func (f *Files[T]) Get() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.look()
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

func (f *Files[T]) look() []os.FileInfo {
	infos := make([]os.FileInfo, len(f.paths))
	for i, path := range f.paths {
		infos[i], _ = os.Stat(path) // load has the error.
	}
	return infos
}

func isUnchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size() && before.Mode() == now.Mode()
}
