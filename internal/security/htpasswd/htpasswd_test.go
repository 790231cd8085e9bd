package htpasswd

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestChangesKeepTheRestOfTheFile(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("old"), bcrypt.MinCost)
	testkit.Must(t, err)
	apache := "$2y" + string(hash[3:])
	path := filepath.Join(t.TempDir(), "users")
	original := "\uFEFF# staff\r\nada:" + apache + "\r\n\r\nzoë:" + apache + ":Zoë\r\nbob:" + apache
	testkit.Must(t, os.WriteFile(path, []byte(original), 0o640))
	existed, err := Set(path, "ada", "new")
	testkit.Must(t, err)
	testkit.Must(t, Remove(path, "bob"))
	testkit.Fails(t, Remove(path, "bob"), "has no user")

	hashes, err := Read(path)
	testkit.Must(t, err)
	testkit.Must(t, bcrypt.CompareHashAndPassword(hashes["ada"], []byte("new")))
	testkit.Must(t, bcrypt.CompareHashAndPassword(hashes["zoë"], []byte("old")))
	content, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	testkit.Equal(t, existed, true)
	testkit.Equal(t, slices.Sorted(maps.Keys(hashes)), []string{"ada", "zoë"})
	testkit.Equal(t, string(content[:7]), "# staff")
	testkit.Equal(t, info.Mode(), os.FileMode(0o640))
}

func TestBadEntriesAreRefusedWithoutBeingShown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users")
	for _, line := range []string{"ada:hunter2", "hunter2", "ada:$apr1$hunter2$x", "ada:{SHA}hunter2"} {
		testkit.Must(t, os.WriteFile(path, []byte("\n"+line), 0o600))
		_, err := Read(path)
		testkit.Fails(t, err, "line 2", "bcrypt")
		testkit.Equal(t, strings.Contains(err.Error(), "hunter2"), false)
	}
	for _, entry := range [][2]string{
		{"a:b", "x"},
		{"a\nroot", "x"},
		{"#a", "x"},
		{"", "x"},
		{"a", ""},
		{"a", strings.Repeat("x", 73)},
	} {
		_, err := Set(path, entry[0], entry[1])
		testkit.Fails(t, err)
	}
}
