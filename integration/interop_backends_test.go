//go:build interop

package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/trino"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// quickJVM trades peak speed for a short start on few cores.
var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// backend is a real server, under the name that a pool's configuration gives it.
type backend struct {
	*testkit.Process
	name string
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func awaitPort(tb testing.TB, address string) {
	tb.Helper()
	testkit.Eventually(tb, address+" listens", func() bool {
		conn, err := new(net.Dialer).DialContext(tb.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func getJSON(tb testing.TB, method, url string, into any) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), method, url, http.NoBody)
	testkit.Must(tb, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testkit.Must(tb, err)
	defer func() { _ = response.Body.Close() }()
	testkit.Must(tb, json.NewDecoder(response.Body).Decode(into))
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

// flinkCluster is a job manager and a task manager.
type flinkCluster struct {
	directory, url string
}

func (c flinkCluster) java(tb testing.TB, class string, args ...string) *testkit.Process {
	tb.Helper()
	options := []string{"-Xmx1g", "-Duser.timezone=UTC", "-Djava.io.tmpdir=" + c.directory, "-Dlog4j2.level=INFO",
		"-cp", installed(tb, "INTEROP_FLINK_HOME") + "/lib/*:" + installed(tb, "INTEROP_FLINK_JARS") + "/*"}
	for name := range strings.FieldsSeq("java.lang java.net java.nio java.time java.util java.util.concurrent java.util.concurrent.atomic sun.nio.ch") {
		options = append(options, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	process := command(tb, "java", slices.Concat(quickJVM, options, []string{class}, args)...)
	process.Env = append(process.Env, "FLINK_CONF_DIR="+c.directory)
	return testkit.Start(tb, process)
}

func startFlink(tb testing.TB) flinkCluster {
	tb.Helper()
	addresses := freeAddresses(tb, 2)
	c := flinkCluster{directory: tb.TempDir(), url: "http://" + addresses[1]}
	writeFile(tb, c.directory, "config.yaml", fmt.Sprintf(flinkConfiguration, portOf(addresses[0]), portOf(addresses[1]), c.directory))
	c.java(tb, "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint", "--configDir", c.directory)
	awaitPort(tb, addresses[1])
	c.java(tb, "org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", c.directory)
	testkit.Eventually(tb, "a task manager has joined", func() bool {
		_, overview := testkit.Get(tb, c.url+"/overview")
		return strings.Contains(overview, `"taskmanagers":1`)
	})
	return c
}

func (c flinkCluster) startGateway(tb testing.TB, address string, options ...string) backend {
	tb.Helper()
	process := c.java(tb, "org.apache.flink.table.gateway.SqlGateway", append(options, "-Dsql-gateway.endpoint.rest.port="+portOf(address))...)
	awaitPort(tb, address)
	return backend{process, "http://" + address}
}

// jobs lists those that have not ended, by the job manager's own account.
func (c flinkCluster) jobs(tb testing.TB) (ids []string) {
	tb.Helper()
	var list struct{ Jobs []struct{ ID, Status string } }
	getJSON(tb, http.MethodGet, c.url+"/jobs", &list)
	for _, job := range list.Jobs {
		if !slices.Contains([]string{"FINISHED", "CANCELED", "FAILED"}, job.Status) {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

func (c flinkCluster) awaitNoJob(tb testing.TB) {
	tb.Helper()
	testkit.Eventually(tb, "Flink runs no job", func() bool { return len(c.jobs(tb)) == 0 })
}

func (c flinkCluster) cancel(tb testing.TB, job string) {
	tb.Helper()
	getJSON(tb, http.MethodPatch, c.url+"/jobs/"+job, &struct{}{})
}

func startSpark(tb testing.TB, address string) backend {
	tb.Helper()
	return startSparkWith(tb, address, nil)
}

// startSparkWith takes more options of spark-submit, and Hive's settings without their prefix.
func startSparkWith(tb testing.TB, address string, options []string, hiveSettings ...string) backend {
	tb.Helper()
	home, directory := installed(tb, "INTEROP_SPARK_HOME"), tb.TempDir()
	args := []string{"--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "--master", "local[2]", "--driver-memory", "1g",
		"--driver-java-options", strings.Join(quickJVM, " ") + " -Djava.io.tmpdir=" + directory}
	for _, setting := range []string{"ui.enabled=false", "driver.host=127.0.0.1", "driver.bindAddress=127.0.0.1", "sql.session.timeZone=UTC",
		"local.dir=" + directory, "interop.port=" + portOf(address)} {
		args = append(args, "--conf", "spark."+setting)
	}
	args = append(append(args, options...), "spark-internal")
	for _, setting := range append([]string{"server2.thrift.bind.host=127.0.0.1", "server2.thrift.port=" + portOf(address),
		"server2.logging.operation.level=VERBOSE", "exec.scratchdir=" + directory + "/scratch"}, hiveSettings...) {
		args = append(args, "--hiveconf", "hive."+setting)
	}
	process := command(tb, filepath.Join(home, "bin", "spark-submit"), args...)
	process.Env = append(process.Env, "SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1")
	started := backend{testkit.Start(tb, process), address}
	awaitPort(tb, address)
	return started
}

func startTrino(tb testing.TB, address string) backend {
	tb.Helper()
	return startTrinoWith(tb, address, "")
}

func startTrinoWith(tb testing.TB, address, properties string) backend {
	tb.Helper()
	home := installed(tb, "INTEROP_TRINO_HOME")
	process := command(tb, "java", slices.Concat(quickJVM, []string{"-Xmx2g", "-Duser.timezone=UTC", "-Djdk.attach.allowAttachSelf=true",
		"-Dconfig=config.properties", "-cp", home + "/lib/*", "io.trino.server.TrinoServer"})...)
	catalogs := filepath.Join(process.Dir, "etc", "catalog")
	testkit.Must(tb, os.MkdirAll(catalogs, 0o700))
	for _, connector := range []string{"tpch", "memory", "blackhole"} {
		writeFile(tb, catalogs, connector+".properties", "connector.name="+connector)
	}
	writeFile(tb, process.Dir, "config.properties", fmt.Sprintf(`node.environment=test
node.id=%[1]s
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
coordinator=true
node-scheduler.include-coordinator=true
http-server.http.port=%[1]s
discovery.uri=http://%[2]s
plugin.dir=%[3]s/plugin
query.client.timeout=15s
`, portOf(address), address, home)+properties)
	started := backend{testkit.Start(tb, process), "http://" + address}
	started.Await(tb, "SERVER STARTED")
	// For some seconds more it has no node to run on.
	user := enginekit.Open(tb, enginekit.Use(tb, trino.Factory, "backends: ["+started.name+"]"), engine.SessionInfo{})
	testkit.Eventually(tb, "Trino runs a query", func() bool {
		_, err := user.Try("SELECT name FROM tpch.tiny.region")
		return err == nil
	})
	return started
}
