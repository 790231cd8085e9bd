package pool

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func loadCredentials(t *testing.T, keys string) (Credentials, error) {
	var c Config
	testkit.Must(t, yaml.Unmarshal([]byte("{"+keys+"}"), &c))
	return c.LoadCredentials()
}

func TestBadCredentialKeysAreNamed(t *testing.T) {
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
		_, err := loadCredentials(t, keys)
		testkit.Fails(t, err, want)
		testkit.Equal(t, strings.Contains(err.Error(), "sesame"), false)
	}
}

func TestPrintingCredentialsShowsNoSecret(t *testing.T) {
	for _, keys := range []string{"username: a, password: sesame", "token: sesame"} {
		credentials, err := loadCredentials(t, keys)
		testkit.Must(t, err)
		testkit.Equal(t, credentials.Password()+credentials.Token(), "sesame")
		testkit.Equal(t, strings.Contains(fmt.Sprintf("%v %+v %#v", credentials, &credentials, credentials), "sesame"), false)
	}
}
