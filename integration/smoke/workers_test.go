package smoke

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func connectAs(t *testing.T, s *harness.Server, user string) *thrift.Client {
	client, err := thrift.Connect(t.Context(), thrift.Endpoint{Address: s.Address, User: user}, nil)
	testkit.Must(t, err)
	return client
}

// submit returns an operation once its engine has answered, with the error if that has failed.
func submit(t *testing.T, client *thrift.Client, sql string) (*thrift.Operation, error) {
	operation, err := client.Submit(t.Context(), sql)
	if err == nil {
		_, err = operation.Wait(t.Context())
	}
	return operation, err
}

func mustSubmit(t *testing.T, client *thrift.Client, sql string) *thrift.Operation {
	t.Helper()
	operation, err := submit(t, client, sql)
	testkit.Must(t, err)
	return operation
}

func restarts(reason string) string {
	return `tailgate_worker_restarts_total{engine="local",reason="` + reason + `"}`
}

func TestAHostileStatementEndsOnlyItsOwnWorker(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "events", 1)
	auditFile := filepath.Join(t.TempDir(), "audit.log")
	s := harness.ServeCapped(t, fmt.Sprintf(`
audit: {file: %q}
engines:
  local: {type: duckdb, share_level: user, max_instances: 2, memory: 256MiB, kafka_memory: 8MiB, lookup_memory: 8MiB}
`, auditFile), "--kafka", cluster.Broker)
	mallory, bob := connectAs(t, s, "mallory"), connectAs(t, s, "bob")
	mustSubmit(t, mallory, "CREATE TABLE kept AS SELECT 'whole' AS word")
	mustSubmit(t, mallory, "SET name=kept")
	stream := mustSubmit(t, bob, "SELECT value FROM kafka.events")

	for _, c := range []struct{ sql, reason, want string }{
		{harness.OverflowsTheStack, "crash", "The worker process of the engine local crashed"},
		{harness.OutgrowsItsMemory, "memory", "of memory, and its limit is 494MiB"},
	} {
		_, err := submit(t, mallory, c.sql)
		testkit.Fails(t, err, c.want, "The session goes on")
		testkit.Equal(t, s.Metric(restarts(c.reason)), 1)
		s.Await(t, `statement was running in the lost worker.*user=mallory.*`+regexp.QuoteMeta(c.sql))

		next := mustSubmit(t, mallory, "FROM ${name}")
		log, err := next.Log(t.Context())
		testkit.Must(t, err)
		testkit.Contains(t, strings.Join(log, "\n"), c.want, "has been opened again")
		testkit.Equal(t, harness.FetchAll(t, next), [][]any{{"whole"}})

		cluster.Produce(t, "events", c.reason)
		rows, err := stream.Fetch(t.Context(), 10)
		testkit.Must(t, err)
		testkit.Equal(t, rows, [][]any{{c.reason}})
	}
	testkit.Equal(t, s.Metric(`tailgate_workers{engine="local"}`), 2)

	testkit.Must(t, stream.Close(t.Context()))
	s.Signal(t, syscall.SIGINT)
	testkit.Equal(t, s.Wait(t), 0)
	var named []string
	for line := range strings.Lines(harness.ReadFile(t, auditFile)) {
		var event struct{ Event, User, SQL string }
		testkit.Must(t, json.Unmarshal([]byte(line), &event))
		if event.Event == "worker_lost" && event.SQL != "" {
			named = append(named, event.User+": "+event.SQL)
		}
	}
	testkit.Equal(t, named, []string{"mallory: " + harness.OverflowsTheStack, "mallory: " + harness.OutgrowsItsMemory})
}

// startStuckWork submits a statement that ignores a cancel, and waits until the only worker is deep in it.
func startStuckWork(t *testing.T, s *harness.Server, client *thrift.Client) *thrift.Operation {
	before := harness.UsageOf(t, s.Process).CPUSeconds
	operation, err := client.Submit(t.Context(), harness.IgnoresACancel)
	testkit.Must(t, err)
	testkit.Eventually(t, "the statement is at work", func() bool {
		return harness.UsageOf(t, s.Process).CPUSeconds > before+0.3
	})
	return operation
}

func TestStuckWorkInASharedWorkerIsListedUntilAnAdminForcesIt(t *testing.T) {
	t.Parallel()
	s := harness.ServeCapped(t,
		"admin: {users: [root]}\nengines: {local: {type: duckdb, memory: 256MiB, stop_timeout: 1h}}")
	mallory, bob := connectAs(t, s, "mallory"), connectAs(t, s, "bob")
	stream := mustSubmit(t, bob, "SELECT id FROM demo.ticks")
	stuck := startStuckWork(t, s, mallory)
	testkit.Must(t, stuck.Cancel(t.Context()))
	testkit.Must(t, stuck.Close(t.Context()))
	testkit.Must(t, mallory.Close(t.Context()))

	var listed []adminapi.Operation
	testkit.Must(t, json.Unmarshal([]byte(s.Manage("operations", "--user", "mallory", "--format", "json")), &listed))
	testkit.Equal(t, []any{len(listed), listed[0].State, listed[0].SQL},
		[]any{1, "stopping", harness.IgnoresACancel})
	testkit.Equal(t, time.Until(listed[0].StopsBy).Round(time.Hour), time.Hour)
	testkit.Equal(t, s.Metric("tailgate_running_operations"), 2)
	_, err := stream.Fetch(t.Context(), 1)
	testkit.Must(t, err)

	id := listed[0].ID
	testkit.Contains(t, s.Manage("cancel", "--force", id, "--user", "mallory"), "only for admins")
	testkit.Contains(t, s.Answer(thrift.Endpoint{User: "mallory"}, nil, "KILL '"+id+"' FORCE"), "Only an admin")
	testkit.Contains(t, s.Manage("cancel", "--force", id, "--user", "root"), "| cancelled |")
	testkit.Equal(t, s.Metric(restarts("stuck")), 1)
	for err == nil {
		_, err = stream.Fetch(t.Context(), 1000)
	}
	testkit.Fails(t, err, "ended by an admin", "The result is incomplete")
	s.AwaitMetric("tailgate_running_operations", 0)
	testkit.Equal(t, s.Answer(thrift.Endpoint{User: "mallory"}, nil, "SHOW OPERATIONS"), "")
	testkit.Equal(t, harness.FetchAll(t, mustSubmit(t, bob, "SELECT 1")), [][]any{{int32(1)}})
}

func hasEnded(process procfs.Proc) bool {
	stat, err := process.Stat()
	return err != nil || stat.State == "Z"
}

func TestAKilledServerLeavesNoWorker(t *testing.T) {
	t.Parallel()
	const configuration = "engines: {local: {type: duckdb, memory: 256MiB}}"
	data := t.TempDir()
	first := harness.ServeCapped(t, configuration, "--data-dir", data)
	first.SQL("CREATE TABLE kept AS SELECT 7 AS n")
	startStuckWork(t, first, connectAs(t, first, "mallory"))
	workers := harness.Workers(t, first.Process)
	testkit.Equal(t, len(workers), 1)
	// A worker that cannot run does not see its socket close.
	testkit.Must(t, syscall.Kill(workers[0].PID, syscall.SIGSTOP))

	first.Kill()
	testkit.Equal(t, harness.ServeCapped(t, configuration, "--data-dir", data).SQL("FROM kept"), "n\n7\n")
	testkit.Eventually(t, "the worker has ended", func() bool { return hasEnded(workers[0]) })
}

func TestAWorkerIsAPartOfItsServer(t *testing.T) {
	t.Parallel()
	file := harness.ConfigFile(t, "admin: {users: [anonymous]}")
	command := harness.Tailgate(t, harness.ServeArguments("--config", file)...)
	s := harness.ServeCommand(t, harness.WithEnv(command, "TRINO_PASSWORD=hunter2"))
	worker := harness.Workers(t, s.Process)[0]
	environment, err := worker.Environ()
	testkit.Must(t, err)
	testkit.Equal(t, strings.Contains(strings.Join(environment, " "), "hunter2"), false)

	query := fmt.Sprint("?worker=", worker.PID)
	_, index := testkit.Get(t, s.AdminURL+"/debug/pprof/")
	testkit.Contains(t, index, query+" (engine local)")
	_, stacks := testkit.Get(t, s.AdminURL+"/debug/pprof/goroutine"+query+"&debug=1")
	testkit.Contains(t, stacks, "child.Serve")
	status, _ := testkit.Get(t, s.AdminURL+"/debug/pprof/goroutine?worker=1")
	testkit.Equal(t, status, http.StatusNotFound)

	// A service manager may signal every process. A result that is being read must still get its drain.
	const rows = 1_000_000
	result := s.Connect().Run(fmt.Sprintf("FROM range(%d)", rows))
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		testkit.Must(t, syscall.Kill(worker.PID, signal))
		s.Signal(t, signal)
		s.Await(t, "configuration reloaded")
	}
	s.Await(t, "draining")
	for read := 0; read < rows; {
		page, err := result.Fetch(t.Context(), 100_000)
		testkit.Must(t, err)
		read += len(page)
	}
	testkit.Must(t, result.Close(t.Context()))
	testkit.Equal(t, s.Wait(t), 0)
	testkit.Equal(t, hasEnded(worker), true)
	testkit.Equal(t, strings.Contains(s.String(), "worker lost"), false)
}
