// Package htpasswd reads and changes a file of user:hash lines, as `htpasswd -B` writes it.
package htpasswd

import (
	"cmp"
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

// Read returns each user's hash.
func Read(path string) (map[string][]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	hashes := map[string][]byte{}
	for i, line := range linesOf(content) {
		user, hash := split(line)
		_, costErr := bcrypt.Cost([]byte(hash))
		switch {
		case user == "" && hash == "":
		case !isName(user) || costErr != nil || len(hash) != hashSize:
			return nil, fmt.Errorf("%s, line %d: want NAME:HASH in UTF-8 with a bcrypt hash, as `tailgate user add` and `htpasswd -B` write it", path, i+1)
		case hashes[user] != nil:
			return nil, fmt.Errorf("%s, line %d: the user %s comes twice", path, i+1, user)
		default:
			hashes[user] = []byte(hash)
		}
	}
	return hashes, nil
}

const hashSize = 60

func linesOf(content []byte) []string {
	return slices.Collect(strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")))
}

// split returns nothing for a comment or a blank line. A third field is a comment too.
func split(line string) (user, hash string) {
	if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
		return "", ""
	}
	user, hash, _ = strings.Cut(line, ":")
	hash, _, _ = strings.Cut(hash, ":")
	return strings.TrimSpace(user), strings.TrimSpace(hash)
}

func isName(user string) bool {
	return user != "" && user == strings.TrimSpace(user) && user[0] != '#' && utf8.ValidString(user) &&
		!strings.ContainsFunc(user, func(r rune) bool { return r == ':' || !unicode.IsGraphic(r) })
}

// Set adds a user or changes the password, and creates the file if need be.
func Set(path, user, password string) (existed bool, _ error) {
	switch {
	case !isName(user):
		return false, fmt.Errorf("%q cannot be a user's name: it has a colon, a control character, or a space or # at its start", user)
	case password == "" || len(password) > MaxPasswordBytes || strings.ContainsRune(password, 0):
		return false, fmt.Errorf("a password needs from 1 to %d bytes, and no NUL", MaxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return false, err
	}
	return replace(path, user, user+":"+string(hash)+"\n")
}

// Remove fails for a user who is not in the file.
func Remove(path, user string) error {
	existed, err := replace(path, user, "")
	if err == nil && !existed {
		err = fmt.Errorf("%s has no user %q", path, user)
	}
	return err
}

// replace keeps every other line, and renames, so that a server never reads half a file.
func replace(path, user, entry string) (existed bool, _ error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	content, err := os.ReadFile(path)
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || entry == "") {
		return false, err
	}
	var kept strings.Builder
	for _, line := range linesOf(content) {
		if name, _ := split(line); name == user && user != "" {
			existed = true
		} else {
			kept.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	if !existed && entry == "" {
		return false, nil
	}
	return existed, writeLike(path, kept.String()+entry)
}

// writeLike keeps the mode and the owner, without which the server might no longer be able to read the file.
func writeLike(path, content string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".htpasswd")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(content)
	if old, statErr := os.Stat(path); statErr == nil {
		err = cmp.Or(err, file.Chmod(old.Mode().Perm()), copyOwner(file, old))
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
