//go:build interop

package console

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// browse runs the tests of a script in testdata, which drive Chromium against the server's console.
func browse(t *testing.T, s *harness.Server, script string, environment ...string) {
	t.Helper()
	c := harness.Command(t, "node", "--test-reporter=spec", harness.Testdata(t, script))
	c.Env = append(append(c.Env, environment...), "CONSOLE_URL="+s.AdminURL,
		"NODE_PATH="+harness.Installed(t, "INTEROP_NODE_CLIENTS")+"/node_modules",
		"CHROMIUM_ROOT="+harness.Installed(t, "INTEROP_CHROMIUM"))
	p := testkit.Start(t, c)
	testkit.Equal(t, p.Wait(t), 0)
	testkit.Contains(t, p.String(), "✔")
	t.Log(p.String())
}

// streamTicks reads an endless table over Thrift. The function that it returns waits for the stream's end.
func streamTicks(t *testing.T, s *harness.Server, endpoint thrift.Endpoint, label string) (ending func() string) {
	ended := make(chan string, 1)
	endpoint.Address = s.Address
	client, err := thrift.Connect(t.Context(), endpoint, nil)
	testkit.Must(t, err)
	operation, err := client.Submit(t.Context(), "SELECT id, '"+label+"' FROM demo.ticks")
	testkit.Must(t, err)
	go func() {
		for {
			if _, err := operation.Fetch(t.Context(), 1000); err != nil {
				ended <- err.Error()
				return
			}
		}
	}()
	return func() string {
		testkit.Eventually(t, "the stream ends", func() bool { return len(ended) > 0 })
		return <-ended
	}
}

// fakeCoordinator answers only Trino's health check.
func fakeCoordinator(t *testing.T, status int) string {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"coordinator": true}`)
	}))
	t.Cleanup(backend.Close)
	return backend.URL
}

func TestInteropConsole(t *testing.T) {
	t.Run("watching", func(t *testing.T) {
		t.Parallel()
		up, down := fakeCoordinator(t, http.StatusOK), fakeCoordinator(t, http.StatusInternalServerError)
		// The two streams below take all of their places. With one free, a query whose client stalls would move to it
		// after a second, and the query behind it would leave the queue before the browser had looked.
		s := harness.ServeYAML(t, fmt.Sprintf(`default_engine: local
limits: {queries: 1, streams: 2}
engines: {local: {type: duckdb}, lake: {type: trino, backends: [%q, %q]}}`, up, down))
		stopped := streamTicks(t, s, thrift.Endpoint{User: "ada"}, "<img src=x>")
		closed := streamTicks(t, s, thrift.Endpoint{User: "<b>bob</b>"}, "other")
		browse(t, s, "watching.js", "BACKEND_UP="+up, "BACKEND_DOWN="+down)
		testkit.Contains(t, stopped(), "The query was cancelled by anonymous")
		testkit.Contains(t, closed(), "closed")
	})
	t.Run("sql", func(t *testing.T) {
		t.Parallel()
		s := harness.ServeYAML(t, "default_engine: local\nengines: {local: {type: duckdb}, scratch: {type: duckdb}}")
		browse(t, s, "sql.js")
		s.AwaitMetric("tailgate_running_operations", 0)
	})
	t.Run("logins", func(t *testing.T) {
		t.Parallel()
		issuer := testkit.StartIssuer(t)
		passwords := harness.PasswordFile(t, "root", "zoë")
		s := harness.ServeYAML(t, fmt.Sprintf(`auth: {password_file: %s, jwt: {issuer: %q, audience: %s}}
admin: {users: [root]}
access: {rules: [{users: [zoë], engines: [local], read_only: true}]}`, passwords, issuer.URL, testkit.Audience))
		streamTicks(t, s, harness.FileLogin("root"), "of root")
		streamTicks(t, s, harness.FileLogin("zoë"), "of zoë")
		browse(t, s, "logins.js", "TOKEN_OF_ROOT="+issuer.Token(t, "root", nil))
	})
	t.Run("origins", func(t *testing.T) {
		t.Parallel()
		s := harness.Serve(t)
		ending := streamTicks(t, s, thrift.Endpoint{User: "ada"}, "guarded")
		browse(t, s, "origins.js")
		testkit.Contains(t, ending(), "cancelled by anonymous")
	})
}
