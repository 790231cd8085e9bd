package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// StartFlink starts a cluster, with no SQL Gateway yet.
// javaOptions go to each of its JVMs, and beat those that make a JVM start soon.
func StartFlink(tb testing.TB, javaOptions ...string) Flink {
	tb.Helper()
	rpc := harness.FreeAddress(tb)
	rest := harness.FreeAddress(tb)
	f := Flink{directory: tb.TempDir(), url: "http://" + rest, javaOptions: javaOptions}
	configuration := fmt.Sprintf(flinkConfiguration, harness.Port(rpc), harness.Port(rest), f.directory)
	harness.WriteFile(tb, f.directory, "config.yaml", configuration)

	f.JobManager = f.startClass(tb, "runtime.entrypoint.StandaloneSessionClusterEntrypoint", "--configDir", f.directory)
	awaitPort(tb, rest)
	f.TaskManager = f.startClass(tb, "runtime.taskexecutor.TaskManagerRunner", "--configDir", f.directory)
	testkit.Within(tb, testkit.ProcessTimeout, "a task manager has joined", func() bool {
		_, overview := testkit.Get(tb, f.url+"/overview")
		return strings.Contains(overview, `"taskmanagers":1`)
	})
	return f
}

// The memory keys stand in for what Flink's start scripts would compute.
const flinkConfiguration = `execution.target: remote
jobmanager: {rpc: {address: 127.0.0.1, port: %s}, bind-host: 127.0.0.1, memory.process.size: 1g}
rest: {address: 127.0.0.1, bind-address: 127.0.0.1, port: %s}
web.submit.enable: false
io.tmp.dirs: %s
slot.request.timeout: 1min
taskmanager:
  host: 127.0.0.1
  bind-host: 127.0.0.1
  numberOfTaskSlots: 8
  cpu.cores: 2
  memory:
    task: {heap.size: 512m, off-heap.size: 0b}
    framework: {heap.size: 128m, off-heap.size: 128m}
    managed.size: 1g
    network: {min: 128m, max: 128m}
    jvm-metaspace.size: 256m
    jvm-overhead: {min: 192m, max: 192m}
sql-gateway.endpoint.rest: {address: 127.0.0.1, bind-address: 127.0.0.1}
`

// Flink is a job manager and a task manager.
type Flink struct {
	JobManager, TaskManager *testkit.Process

	directory, url string
	javaOptions    []string
}

// StartGateway starts a SQL Gateway for this cluster. Each option is -Dkey=value.
func (f Flink) StartGateway(tb testing.TB, address string, options ...string) Backend {
	tb.Helper()
	options = append(options, "-Dsql-gateway.endpoint.rest.port="+harness.Port(address))
	process := f.startClass(tb, "table.gateway.SqlGateway", options...)
	awaitPort(tb, address)
	return Backend{Process: process, Name: "http://" + address}
}

// startClass starts a main class, whose name follows "org.apache.flink.".
func (f Flink) startClass(tb testing.TB, class string, args ...string) *testkit.Process {
	tb.Helper()
	options := []string{"-Xmx1g", "-Duser.timezone=UTC", "-Djava.io.tmpdir=" + f.directory, "-Dlog4j2.level=INFO"}
	options = append(options, f.javaOptions...)
	for _, opened := range []string{
		"java.lang", "java.net", "java.nio", "java.time", "java.util", "java.util.concurrent",
		"java.util.concurrent.atomic", "sun.nio.ch",
	} {
		options = append(options, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	jars := harness.Installed(tb, "INTEROP_FLINK_HOME") + "/lib/*:" + harness.Installed(tb, "INTEROP_FLINK_JARS") + "/*"
	program := jvm.Program{Name: "flink." + class, Jars: jars}
	command := program.Command(tb, slices.Concat(options, []string{"org.apache.flink." + class}, args)...)
	return testkit.Start(tb, harness.WithEnv(command, "FLINK_CONF_DIR="+f.directory))
}

// Jobs returns the ids of the jobs that have not ended, by the job manager's own account.
func (f Flink) Jobs(tb testing.TB) (ids []string) {
	tb.Helper()
	status, body := testkit.Get(tb, f.url+"/jobs")
	testkit.Equal(tb, status, http.StatusOK)
	var list struct{ Jobs []struct{ ID, Status string } }
	testkit.Must(tb, json.Unmarshal([]byte(body), &list))
	for _, job := range list.Jobs {
		if !slices.Contains([]string{"FINISHED", "CANCELED", "FAILED"}, job.Status) {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// AwaitNoJob waits until every job has ended.
func (f Flink) AwaitNoJob(tb testing.TB) {
	tb.Helper()
	testkit.Eventually(tb, "Flink runs no job", func() bool { return len(f.Jobs(tb)) == 0 })
}

// Cancel cancels a job at the job manager, as Flink's own operator would.
func (f Flink) Cancel(tb testing.TB, job string) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodPatch, f.url+"/jobs/"+job, http.NoBody)
	testkit.Must(tb, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testkit.Must(tb, err)
	testkit.Must(tb, response.Body.Close())
	testkit.Equal(tb, response.StatusCode, http.StatusAccepted)
}
