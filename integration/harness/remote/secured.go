package remote

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	// Password is that of the gateway's account on a secured backend. Spark's OneAccount.java has it too.
	Password = "open-sesame"
	// Account has the keys of an engine that logs in to its backend.
	Account = "username: gate, password: " + Password
	// WrongAccount has those of one that is refused.
	WrongAccount = "username: gate, password: " + wrongPassword

	wrongPassword = "shut-sesame"
)

// Secured is a server whose only engine is a secured backend, so that /readyz speaks of that.
type Secured struct {
	*harness.Server
	t *testing.T
}

// ServeSecured starts a server whose engine has these keys.
func ServeSecured(t *testing.T, keys ...string) Secured {
	t.Helper()
	return Secured{harness.ServeYAML(t, "engines: {secured: {"+strings.Join(keys, ", ")+"}}"), t}
}

// As runs a statement for a user, and returns the CSV and the log, or the error. settings go into the URL.
func (s Secured) As(user, settings, sql string) string {
	s.t.Helper()
	_, output := s.TrySQL("/;user="+user+"?"+settings, sql)
	return output
}

// ExpectReady fails unless the server has reached its backend.
func (s Secured) ExpectReady() {
	s.t.Helper()
	if status, text := testkit.Get(s.t, s.AdminURL+"/readyz"); status != http.StatusOK {
		s.t.Fatal(text)
	}
}

// ExpectShutOut wants the user's error, the health check and the log each to give the cause, and none a password.
func (s Secured) ExpectShutOut(cause ...string) {
	s.t.Helper()
	usersError := s.As("ada", "", "SELECT 1")
	s.t.Log(usersError)
	status, health := testkit.Get(s.t, s.AdminURL+"/readyz")
	testkit.Equal(s.t, status, http.StatusServiceUnavailable)
	for _, text := range []string{usersError, health, s.String()} {
		testkit.Contains(s.t, text, cause...)
		testkit.Equal(s.t, strings.Contains(text, Password) || strings.Contains(text, wrongPassword), false)
	}
}
