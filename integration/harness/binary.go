package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Binary returns the path of the tailgate program: the one that the variable HARNESS_BINARY names, or else one built
// from this checkout.
func Binary(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("HARNESS_BINARY"); path != "" {
		return path
	}
	path, err := buildOnce()
	testkit.Must(tb, err)
	return path
}

// Path returns the absolute path of a file of the repository, such as Path(t, "docs/start/install.md").
func Path(tb testing.TB, name string) string {
	tb.Helper()
	root, err := findRoot()
	testkit.Must(tb, err)
	return filepath.Join(root, name)
}

// findRoot returns the nearest directory with a go.mod, at or above that of the running test's package.
var findRoot = sync.OnceValues(func() (string, error) {
	directory, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			return directory, nil
		}
	}
	return "", errors.New("there is no go.mod above the working directory")
})

// buildOnce builds the binary under dist/test. Every test package builds to the same file, one at a time, so only the
// first of them links: `go build` leaves alone a file that is up to date.
var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	binary := filepath.Join(root, "dist", "test", "plain", "tailgate")
	if RaceDetector {
		binary = filepath.Join(root, "dist", "test", "race", "tailgate")
	}
	unlock, err := LockDirectory(filepath.Dir(binary))
	if err != nil {
		return "", err
	}
	defer unlock()

	// Leaving out the debug information (-w) more than halves the time that linking DuckDB takes.
	build := exec.CommandContext(context.Background(),
		"go", "build", fmt.Sprint("-race=", RaceDetector), "-ldflags=-w", "-o", binary, "./cmd/tailgate")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return binary, nil
})

// dependOnSources makes `go test` drop its cached result when the binary would differ. It only knows of the files
// that the test's own process looks at, and listing a directory counts as looking at each file in it.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "dist" || strings.HasPrefix(entry.Name(), ".git")) {
			return fs.SkipDir
		}
		return err
	})
}

// LockDirectory creates a directory if need be, and waits until no other process or goroutine has it locked.
func LockDirectory(path string) (unlock func(), _ error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, directory.Close())
	}
	return func() { _ = directory.Close() }, nil
}
