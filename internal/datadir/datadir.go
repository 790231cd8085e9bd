// Package datadir claims a data directory for one server, and knows its layout and format version.
// Start at [Claim].
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	formatVersion = "1"
	versionFile   = "FORMAT_VERSION"
	lockFile      = "LOCK"
)

// FilesDir returns where users put files by default.
func FilesDir(root string) string { return filepath.Join(root, "files") }

// SpillDir returns where results go that do not fit in memory. Nothing there outlives a server.
func SpillDir(root string) string { return filepath.Join(root, "spill") }

// EngineDir returns where the named engine keeps its state.
func EngineDir(root, name string) string { return filepath.Join(root, "engines", name) }

// Private returns the paths in the directory that users must neither read nor write.
func Private(root string) []string {
	return []string{
		SpillDir(root),
		EngineDir(root, ""),
		filepath.Join(root, versionFile),
		filepath.Join(root, lockFile),
	}
}

// Claim creates the directory if need be, locks it, and checks its format.
// The lock dies with the process, so a crash leaves nothing to clean up.
func Claim(root string) (release func() error, err error) {
	if err := os.MkdirAll(root, 0o750); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	lock := flock.New(filepath.Join(root, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("data directory %s is in use by another Tailgate server; "+
			"stop that one, or choose another with --data-dir", root)
	}
	if err := prepare(root); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", root, err), lock.Unlock())
	}
	return lock.Unlock, nil
}

func prepare(root string) error {
	if err := checkFormat(root); err != nil {
		return err
	}
	return os.MkdirAll(FilesDir(root), 0o750)
}

// checkFormat refuses a directory in another format than this release's. It writes the version into a new one.
func checkFormat(root string) error {
	path := filepath.Join(root, versionFile)
	stamp, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return WriteAtomically(path, formatVersion+"\n")
	}
	if err != nil {
		return err
	}
	if found := strings.TrimSpace(string(stamp)); found != formatVersion {
		return fmt.Errorf("it has format version %.20q, and this release reads version %s; "+
			"use the release that wrote it", found, formatVersion)
	}
	return nil
}

// WriteAtomically replaces a file so that a crash leaves either the old content or the new.
func WriteAtomically(path, content string) error {
	file, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
