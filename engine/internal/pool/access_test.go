package pool

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func loadAccess(t *testing.T, keys string) (Access, error) {
	var c Config
	testkit.Must(t, yaml.Unmarshal([]byte("{"+keys+"}"), &c))
	return c.LoadAccess()
}

func TestBadAccessKeysAreNamed(t *testing.T) {
	t.Setenv("EMPTY", "")
	for keys, want := range map[string]string{
		"token: sesame, password: sesame":     "token: give either",
		"token: sesame, username: a":          "token: give either",
		"password: sesame":                    "username: is missing",
		`username: "a\0b"`:                    "username: has a control character",
		`username: a, password: "sesame\n"`:   "password: has a line break",
		"username: a, password: {env: EMPTY}": "password: the variable EMPTY",
		"token: Bearer sesame":                "token: want printable ASCII",
		"token: {file: missing}":              "token: open missing",
		"tls: {ca_file: missing}":             "tls.ca_file: open missing",
	} {
		_, err := loadAccess(t, keys)
		testkit.Fails(t, err, want)
		testkit.Equal(t, strings.Contains(err.Error(), "sesame"), false)
	}
}

func TestPrintingAccessShowsNoSecret(t *testing.T) {
	for _, keys := range []string{"username: a, password: sesame", "token: sesame"} {
		access, err := loadAccess(t, keys)
		testkit.Must(t, err)
		testkit.Equal(t, access.Password()+access.Token(), "sesame")
		testkit.Equal(t, strings.Contains(fmt.Sprintf("%v %+v %#v", access, &access, access), "sesame"), false)
	}
}
