package remote

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// Failover says how to try a pool of an engine's real servers.
type Failover struct {
	EngineType string
	// Start starts the backend that is killed, and later starts it again.
	Start func(tb testing.TB, address string) servers.Backend
	// WhichPort asks a backend for its port, which ends the answer.
	WhichPort string
	// Prepare changes the session. Each query in Restored must then give its rows on the other backend too.
	Prepare  []string
	Restored map[string]string
	// Endless gives rows until its backend dies. Lost has parts of what the log then says.
	Endless string
	Lost    []string
	// AfterLoss, which may be nil, is called before the next statement.
	AfterLoss func()
}

var portInAnswer = regexp.MustCompile(`(?m)(?:^|,)(\d{4,5})$`)

// Play kills one of two backends under a running query. survivor stays up, so that other tests can use it.
func (f Failover) Play(t *testing.T, client *jdbc.Client, survivor servers.Backend) {
	address := harness.FreeAddress(t)
	victim := f.Start(t, address)
	victimsPort := harness.Port(address)
	survivorsPort := harness.Port(survivor.Name)
	s := Serve(t, "pooled", fmt.Sprintf("type: %s, backends: [%q, %q], mask_time: 1s, timeout: 20s",
		f.EngineType, survivor.Name, victim.Name))

	portOfUser := func(user string) string {
		code, output := s.TrySQL("/;user="+user+"?tailgate.engine=pooled", f.WhichPort)
		if code != 0 {
			t.Fatal(output)
		}
		return portInAnswer.FindStringSubmatch(output)[1]
	}
	userAtPort := map[string]string{}
	for i := 0; len(userAtPort) < 2; i++ {
		user := fmt.Sprint("user", i)
		userAtPort[portOfUser(user)] = user
	}
	user := userAtPort[victimsPort]
	bystander := userAtPort[survivorsPort]

	url := s.JDBCURL() + ";user=" + user + "?tailgate.engine=pooled"
	busy := client.Connect(t, url)
	idle := client.Connect(t, url)
	busy.Run(f.Prepare...)
	busy.Query(f.Endless)
	busy.Skip(1)

	victim.Kill()
	killed := time.Now()
	rows := busy.Next(1 << 30)
	t.Logf("the running query failed %s after the kill", time.Since(killed).Round(10*time.Millisecond))
	testkit.Contains(t, rows[max(0, len(rows)-1000):], "state=58000", victim.Name, "was lost", "incomplete")
	if f.AfterLoss != nil {
		f.AfterLoss()
	}

	testkit.Contains(t, busy.All(f.WhichPort), survivorsPort)
	testkit.Contains(t, busy.Ask("log"), append(f.Lost, "opened again on "+survivor.Name)...)
	for query, want := range f.Restored {
		testkit.Equal(t, busy.All(query), want)
	}
	testkit.Contains(t, idle.All(f.WhichPort), survivorsPort)
	testkit.Equal(t, []string{portOfUser(user), portOfUser(bystander)}, []string{survivorsPort, survivorsPort})

	f.Start(t, address)
	s.Await(t, "backend restored")
	testkit.Equal(t, []string{portOfUser(user), portOfUser(bystander)}, []string{victimsPort, survivorsPort})
}

// FrozenBackendFailsTheQuery stops a backend's process, whose sockets then stay open and silent. The last of the
// statements gives rows without end.
func FrozenBackendFailsTheQuery(t *testing.T, engineType string, frozen servers.Backend, statements ...string) {
	s := Serve(t, "remote", fmt.Sprintf("type: %s, backends: [%q], timeout: 6s", engineType, frozen.Name))
	session := s.Connect()
	session.Run("SET tailgate.engine=remote")
	var endless *thrift.Operation
	for _, sql := range statements {
		endless = session.Run(sql)
	}

	frozen.Signal(t, syscall.SIGSTOP)
	var err error
	for err == nil {
		_, err = endless.Fetch(t.Context(), 10_000)
	}
	frozen.Signal(t, syscall.SIGCONT)
	testkit.Fails(t, err, frozen.Name, "was lost")

	rows, err := session.Run("SELECT 1").Fetch(t.Context(), 1)
	testkit.Must(t, err)
	testkit.Equal(t, strings.Trim(fmt.Sprint(rows), "[]"), "1")
}
