package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// WriteFile writes a file that only its owner can read, and returns its path.
func WriteFile(tb testing.TB, directory, name, content string) string {
	tb.Helper()
	path := filepath.Join(directory, name)
	testkit.Must(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns the text of a file.
func ReadFile(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	testkit.Must(tb, err)
	return string(content)
}

// Testdata returns the path of a file in the testdata of the running test's package. The path is absolute, since a
// command runs in a directory of its own.
func Testdata(tb testing.TB, name string) string {
	tb.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	testkit.Must(tb, err)
	return path
}

// ConfigFile writes YAML to a tailgate.yaml in a new directory, and returns its path.
func ConfigFile(tb testing.TB, yaml string) string {
	tb.Helper()
	return WriteFile(tb, tb.TempDir(), "tailgate.yaml", yaml)
}

// PasswordFile makes a password file with `tailgate user add`, and returns its path. Each user's password is "file-"
// and the name.
func PasswordFile(tb testing.TB, users ...string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "users.htpasswd")
	for _, user := range users {
		add := Tailgate(tb, "user", "add", user, "--file", path)
		add.Stdin = strings.NewReader(FileLogin(user).Password + "\n")
		code, output := Finish(tb, add)
		testkit.Equal(tb, code, 0)
		testkit.Contains(tb, output, "Added "+user)
	}
	return path
}

// FileLogin returns the name and the password of a user in a [PasswordFile].
func FileLogin(user string) thrift.Endpoint {
	return thrift.Endpoint{User: user, Password: "file-" + user}
}

// SpillFiles counts the files with results that a server keeps in its data directory.
func SpillFiles(tb testing.TB, dataDir string) int {
	tb.Helper()
	files, err := os.ReadDir(filepath.Join(dataDir, "spill"))
	testkit.Must(tb, err)
	return len(files)
}
