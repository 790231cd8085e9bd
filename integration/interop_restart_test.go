//go:build interop

package integration

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var visitLine = regexp.MustCompile(`(?m)^@(\S+) (\S+) (.*)\n`)

// Each replica gives Spark a name, so that an answer says which process it came through.
func rollingRestartFailsNoConnect(t *testing.T, s sparkStage) {
	addresses := freeAddresses(t, 3)
	z := startZooKeeper(t, addresses[2])
	start := func(name, address string) *server {
		replica := serveConfigured(t, z.section()+fmt.Sprintf("default_engine: spark\nengines: {spark: {type: hive, backends: [%q], properties: {replica.name: %s}}}",
			s.spark.name, name), "--listen", address)
		replica.awaitMetric(registered, 1)
		return replica
	}
	replicas := []*server{start("old0", addresses[0]), start("old1", addresses[1])}

	args := []string{testdataPath(t, "Reconnecting.java"), z.url(";user=ada"), "SELECT concat('${replica.name}:', sum(id)) FROM range(1000)"}
	for _, driver := range discoveringDrivers() {
		args = append(args, driver.name, driver.class, driver.classPath(t))
	}
	java := discoveringJava(t, args...)
	input, err := java.StdinPipe()
	testkit.Must(t, err)
	clients := testkit.Start(t, java)
	awaitEachDriverAt := func(name string) {
		for _, driver := range discoveringDrivers() {
			clients.Await(t, "@"+driver.name+" ok "+name+":499500\n")
		}
	}
	for i, old := range replicas {
		awaitEachDriverAt(fmt.Sprint("old", i))
		testkit.Eventually(t, "the replica runs a query", func() bool { return old.metric("tailgate_running_operations") > 0 })
		signalled := time.Now()
		old.Signal(t, syscall.SIGTERM)
		testkit.Equal(t, old.Wait(t), 0)
		stopped := time.Since(signalled)
		testkit.Equal(t, len(z.nodes(t, "hiveserver2")), 1)
		start(fmt.Sprint("new", i), addresses[i])
		t.Logf("replica %d stopped after %s, and was registered again after %s", i, stopped.Round(10*time.Millisecond), time.Since(signalled).Round(10*time.Millisecond))
		awaitEachDriverAt(fmt.Sprint("new", i))
	}
	testkit.Must(t, input.Close())
	testkit.Equal(t, clients.Wait(t), 0)
	testkit.Equal(t, len(z.nodes(t, "hiveserver2")), 2)

	visits, outcomes := visitLine.FindAllStringSubmatch(clients.String(), -1), map[string]int{}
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
	t.Logf("%d connects, of which %d failed at a replica and %d read a node as it went; %d failed queries, %d failed closes",
		len(visits), outcomes["connect-failed"], outcomes["raced"], outcomes["query-failed"], outcomes["close-failed"])
	testkit.Equal(t, outcomes["raced"] <= len(replicas), true)
}

func sigtermEndsTheStreamAndItsJob(t *testing.T, s flinkStage) {
	j := connectJDBC(t, s.url)
	j.run(ticksDDL)
	j.query("SELECT * FROM ticks")
	j.next(2)
	testkit.Equal(t, len(s.jobs(t)), 1)
	j.send("next", fmt.Sprint(1<<30))
	s.Signal(t, syscall.SIGTERM)
	testkit.Contains(t, j.answer(), "state=57P01", "The server is stopping")
	testkit.Equal(t, s.Wait(t), 0)
	s.awaitNoJob(t)
}
