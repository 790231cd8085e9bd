// Package htpasswd reads and changes a file of user:hash lines, as `htpasswd -B` writes it.
// The server calls [Read], and `tailgate user` calls [Set] and [Remove].
package htpasswd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/bcrypt"
)

// MaxPasswordBytes is where bcrypt stops reading.
const MaxPasswordBytes = 72

// hashBytes is the length of a bcrypt hash.
const hashBytes = 60

// Read returns each user's hash.
func Read(path string) (map[string][]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	hashes := map[string][]byte{}
	for i, line := range linesOf(content) {
		user, hash := parseLine(line)
		if user == "" && hash == "" {
			continue
		}
		if !isName(user) || !isBcryptHash(hash) {
			return nil, fmt.Errorf("%s, line %d: want NAME:HASH in UTF-8 with a bcrypt hash, "+
				"as `tailgate user add` and `htpasswd -B` write it", path, i+1)
		}
		if hashes[user] != nil {
			return nil, fmt.Errorf("%s, line %d: the user %s comes twice", path, i+1, user)
		}
		hashes[user] = []byte(hash)
	}
	return hashes, nil
}

// linesOf returns a file's lines with their line ends, and without a byte order mark.
func linesOf(content []byte) []string {
	return slices.Collect(strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")))
}

// parseLine returns a line's two fields, which are empty for a comment or a blank line.
// A third field is a comment too.
func parseLine(line string) (user, hash string) {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return "", ""
	}
	user, hash, _ = strings.Cut(line, ":")
	hash, _, _ = strings.Cut(hash, ":")
	return strings.TrimSpace(user), strings.TrimSpace(hash)
}

// isName reports whether a name is printable, and would be read back from the file as it was written.
func isName(user string) bool {
	if user == "" || user != strings.TrimSpace(user) || user[0] == '#' {
		return false
	}
	isForbidden := func(r rune) bool { return r == ':' || !unicode.IsGraphic(r) }
	return utf8.ValidString(user) && !strings.ContainsFunc(user, isForbidden)
}

func isBcryptHash(hash string) bool {
	_, err := bcrypt.Cost([]byte(hash))
	return err == nil && len(hash) == hashBytes
}

// Set adds a user or changes the password, and creates the file if need be.
func Set(path, user, password string) (existed bool, _ error) {
	switch {
	case !isName(user):
		return false, fmt.Errorf("%q cannot be a user's name: "+
			"it has a colon, a control character, or a space or # at its start", user)
	case password == "" || len(password) > MaxPasswordBytes || strings.ContainsRune(password, 0):
		return false, fmt.Errorf("a password needs from 1 to %d bytes, and no NUL", MaxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return false, err
	}
	return replaceLine(path, user, user+":"+string(hash)+"\n")
}

// Remove takes a user out of the file. It fails for a user who is not there.
func Remove(path, user string) error {
	existed, err := replaceLine(path, user, "")
	if err != nil {
		return err
	}
	if !existed {
		return fmt.Errorf("%s has no user %q", path, user)
	}
	return nil
}

// replaceLine drops a user's line, keeps every other, and appends newLine, which is empty for a removal.
func replaceLine(path, user, newLine string) (existed bool, _ error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// The lock is on the directory, since the file itself is replaced.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	isRemoval := newLine == ""
	content, err := os.ReadFile(path)
	isNewFile := errors.Is(err, fs.ErrNotExist) && !isRemoval
	if err != nil && !isNewFile {
		return false, err
	}
	var kept strings.Builder
	for _, line := range linesOf(content) {
		if name, _ := parseLine(line); name == user && user != "" {
			existed = true
		} else {
			kept.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	if isRemoval && !existed {
		return false, nil
	}
	return existed, replaceFile(path, kept.String()+newLine)
}

// replaceFile writes a new file and renames it, so that a server never reads half of one.
func replaceFile(path, content string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".htpasswd")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(content)
	if err == nil {
		err = copyAccess(file, path)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// copyAccess gives a file the mode and the owner of the one at path, without which the server might not be able to
// read it.
func copyAccess(file *os.File, path string) error {
	old, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // There is no earlier file, so the new one stays private.
	}
	if err := file.Chmod(old.Mode().Perm()); err != nil {
		return err
	}
	return copyOwner(file, old)
}
