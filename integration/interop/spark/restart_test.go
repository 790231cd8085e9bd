//go:build interop

package spark

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var visitLine = regexp.MustCompile(`(?m)^@(\S+) (\S+) (.*)\n`)

// Each replica gives Spark a name, so that an answer says which process it came through.
func rollingRestartFailsNoConnect(t *testing.T, s stage) {
	addresses := []string{harness.FreeAddress(t), harness.FreeAddress(t)}
	z := servers.StartZooKeeper(t, harness.FreeAddress(t))
	start := func(name, address string) *harness.Server {
		replica := harness.ServeYAML(t, z.Section()+fmt.Sprintf("default_engine: spark\n"+
			"engines: {spark: {type: hive, backends: [%q], properties: {replica.name: %s}}}",
			s.spark.Name, name), "--listen", address)
		replica.AwaitMetric("tailgate_zookeeper_registered", 1)
		return replica
	}
	replicas := []*harness.Server{start("old0", addresses[0]), start("old1", addresses[1])}

	classes := jvm.Compile(t, harness.Testdata(t, "Reconnecting.java"), "")
	args := append(jvm.QuickStart(), jdbc.DiscoveryOption(t), "-cp", classes, "Reconnecting",
		z.JDBCURL(";user=ada"), "SELECT concat('${replica.name}:', sum(id)) FROM range(1000)")
	for _, driver := range jdbc.DiscoveringDrivers {
		args = append(args, driver.Name, driver.Class, driver.ClassPath(t))
	}
	java := harness.Command(t, "java", args...)
	input, err := java.StdinPipe()
	testkit.Must(t, err)
	clients := testkit.Start(t, java)
	awaitEachDriverAt := func(name string) {
		for _, driver := range jdbc.DiscoveringDrivers {
			clients.Await(t, "@"+driver.Name+" ok "+name+":499500\n")
		}
	}
	for i, old := range replicas {
		awaitEachDriverAt(fmt.Sprint("old", i))
		testkit.Eventually(t, "the replica runs a query", func() bool {
			return old.Metric("tailgate_running_operations") > 0
		})
		signalled := time.Now()
		old.Signal(t, syscall.SIGTERM)
		testkit.Equal(t, old.Wait(t), 0)
		stopped := time.Since(signalled)
		testkit.Equal(t, len(z.Nodes(t, "hiveserver2")), 1)
		start(fmt.Sprint("new", i), addresses[i])
		t.Logf("replica %d stopped after %s, and was registered again after %s", i, stopped.Round(10*time.Millisecond),
			time.Since(signalled).Round(10*time.Millisecond))
		awaitEachDriverAt(fmt.Sprint("new", i))
	}
	testkit.Must(t, input.Close())
	testkit.Equal(t, clients.Wait(t), 0)
	testkit.Equal(t, len(z.Nodes(t, "hiveserver2")), 2)

	visits := visitLine.FindAllStringSubmatch(clients.String(), -1)
	outcomes := map[string]int{}
	for _, visit := range visits {
		outcome, detail := visit[2], visit[3]
		// A driver lists the nodes, reads one, and gives up if that has gone in between. No server can prevent that.
		if outcome == "connect-failed" && strings.Contains(detail, "NoNode for /hiveserver2/serverUri=") {
			outcome = "raced"
		} else if outcome != "ok" || !strings.HasSuffix(detail, ":499500") {
			t.Error(visit[0])
		}
		outcomes[outcome]++
	}
	t.Logf("%d connects, of which %d failed at a replica and %d read a node as it went; %d failed queries, "+
		"%d failed closes",
		len(visits), outcomes["connect-failed"], outcomes["raced"], outcomes["query-failed"], outcomes["close-failed"])
	testkit.Equal(t, outcomes["raced"] <= len(replicas), true)
}
