package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// manage runs a command of the admin API.
func (s *server) manage(args ...string) string {
	s.tb.Helper()
	_, output := tailgate(s.tb, append(args, "--admin", s.admin)...)
	return output
}

func (s *server) follow(user, sql string) *testkit.Process {
	p := testkit.Start(s.tb, command(s.tb, binary, "sql", s.address+"/;user="+user+";password=file-"+user, "--format", "csv", "-e", sql))
	p.Await(s.tb, `\n\d+\n`)
	return p
}

func TestCommandsSeeAndStopWork(t *testing.T) {
	s := serveConfigured(t, "admin: {users: [root]}\nauth: {password_file: "+passwordFile(t, "ada", "bob", "root")+"}")
	ada, bob := s.follow("ada", "SELECT id FROM demo.ticks -- \x1b[2J"), s.follow("bob", "SELECT id FROM demo.ticks")
	testkit.Contains(t, s.manage("sessions"), "needs a login", "--user")
	as := func(user string, args ...string) string {
		t.Setenv("TAILGATE_PASSWORD", "file-"+user)
		return s.manage(append(args, "--user", user)...)
	}
	var all []adminapi.Operation
	testkit.Must(t, json.Unmarshal([]byte(as("root", "operations", "--format", "json")), &all))
	testkit.Equal(t, []any{len(all), all[0].User, all[0].State, all[0].Rows > 0}, []any{2, "ada", "streaming", true})
	own := as("ada", "operations") + as("ada", "sessions") + as("ada", "operations", all[0].ID)
	testkit.Contains(t, own, "| "+all[0].ID[:8]+" | ada  | local  | streaming |", "| "+all[0].Session[:8]+" |", all[0].ID, "SELECT id FROM demo.ticks")
	testkit.Equal(t, strings.Contains(own, "bob") || strings.Contains(own, "\x1b"), false)

	testkit.Contains(t, as("bob", "cancel", all[0].ID), "Error: No open operation")
	testkit.Contains(t, as("root", "cancel", all[0].ID[:8]), "| cancelled |")
	testkit.Equal(t, as("root", "sessions", "close", all[1].Session), "")
	testkit.Equal(t, []int{ada.Wait(t), bob.Wait(t)}, []int{1, 1})
	testkit.Contains(t, ada.String(), "cancelled by root")
	_, output := tailgate(t, "sessions", "--admin", s.address)
	testkit.Contains(t, output, "is no admin port")
}

// The backends are two more servers, each with a table that says which it is.
func TestBackendsAreDrainedMaskedAndReloaded(t *testing.T) {
	first, second, directory := serve(t), serve(t), t.TempDir()
	first.sql("CREATE TABLE whose AS SELECT 'first' AS name")
	second.sql("CREATE TABLE whose AS SELECT 'second' AS name")
	configure := func(backends ...string) string {
		return writeFile(t, directory, "tailgate.yaml", fmt.Sprintf("engines: {pool: {type: hive, backends: [%s]}}", strings.Join(backends, ", ")))
	}
	s := serve(t, "--config", configure(first.address))
	submit := s.connect()
	lasting := func() any {
		operation := submit("SELECT name FROM whose")
		rows, err := operation.Fetch(t.Context(), 1)
		testkit.Must(t, cmp.Or(err, operation.Close(t.Context())))
		return rows[0][0]
	}
	fresh := func() string { return s.answer(thrift.Endpoint{}, nil, "SELECT name FROM whose") }

	configure(first.address, "not an address")
	s.Signal(t, syscall.SIGHUP)
	s.Await(t, "the old one stays.*want HOST:PORT")
	testkit.Equal(t, fresh(), "first")
	configure(first.address, second.address)
	s.Signal(t, syscall.SIGHUP)
	s.Await(t, "configuration reloaded")

	testkit.Equal(t, s.manage("engines", "drain", "pool", first.address), "")
	testkit.Equal(t, []any{fresh(), lasting()}, []any{"second", "first"})
	testkit.Contains(t, s.manage("engines"), first.address+" | up     | draining | 1 ", second.address+" | up     | active ")
	testkit.Equal(t, s.manage("engines", "mask", "pool", first.address), "")
	testkit.Equal(t, lasting(), "second")
	first.awaitMetric("tailgate_sessions", 0)
	testkit.Contains(t, s.manage("engines", "mask", "pool", "nowhere:1"), "has no backend")

	second.Kill()
	testkit.Equal(t, s.manage("engines", "restore", "pool", first.address), "")
	testkit.Equal(t, s.metric(`tailgate_backend_up{backend="`+second.address+`",engine="pool"}`), 0)
	testkit.Equal(t, fresh(), "first")
}

func TestSIGTERMLetsAQueryFinishAndEndsAStream(t *testing.T) {
	s := serve(t)
	stream, query := s.follow("ada", "SELECT id FROM demo.ticks"), s.connect()("SELECT * FROM range(300000)")
	s.Signal(t, syscall.SIGTERM)
	testkit.Eventually(t, "sessions are refused", func() bool { return strings.Contains(s.answer(thrift.Endpoint{}, nil), "is stopping") })
	status, _ := testkit.Get(t, s.admin+"/readyz")
	testkit.Equal(t, status, 503)
	count := 0
	for rows, err := query.Fetch(t.Context(), 10000); !eof.Is(err); rows, err = query.Fetch(t.Context(), 10000) {
		testkit.Must(t, err)
		count += len(rows)
	}
	testkit.Equal(t, []int{count, stream.Wait(t), s.Wait(t)}, []int{300000, 1, 0})
	testkit.Contains(t, stream.String(), "[57P01] The server is stopping")
}
