//go:build interop

package kafka

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// keptView is a materialized view under test.
type keptView struct {
	name, topic, query string
	// summary selects a row for each partition: its number, and three numbers that tell which records the view has.
	summary string
	// newModel returns a function that takes a partition's records in order, and gives those numbers after each.
	newModel func() func(payment) digest
}

var keptViews = []keptView{
	{
		name: "totals", topic: "payments", newModel: modelPayments,
		query: "SELECT part, customer, count(*) AS n, sum(cents) AS cents, count(DISTINCT item) AS items " +
			"FROM payments GROUP BY part, customer",
		summary: "SELECT part, sum(n), sum(cents), sum(items) FROM totals GROUP BY part",
	},
	{
		name: "landed", topic: "payments", newModel: modelPayments,
		query:   "SELECT part, customer, item, cents FROM payments",
		summary: "SELECT part, count(*), sum(cents), count(DISTINCT (customer, item)) FROM landed GROUP BY part",
	},
	{
		name: "balances", topic: "accounts", newModel: modelAccounts,
		query:   "SELECT part, item % 5 AS kind, count(*) AS n, sum(cents) AS cents FROM accounts GROUP BY ALL",
		summary: "SELECT part, sum(n), sum(cents), sum(n * kind) FROM balances GROUP BY part",
	},
}

// trial is a server with keptViews, a writer and a reader, and the faults that happen to them.
type trial struct {
	t      *testing.T
	random *rand.Rand
	server *harness.Server
	flags  []string
	writer *paymentWriter
	reader *viewReader
	// running ends when the writer or the reader has failed.
	running context.Context
}

// viewsCountExactlyOnce kills the server or its worker again and again, adds partitions and restarts the broker, while
// transactions commit and abort. Each read of a view meanwhile must show a prefix of each partition, and at the end
// the views must equal their queries. ONCE_KILLS asks for a longer run, and ONCE_SEED for another one.
func viewsCountExactlyOnce(t *testing.T, kafka *kafkatest.Cluster, broker *servers.Broker) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("ONCE_KILLS"), "16"))
	testkit.Must(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("ONCE_SEED"), "1"), 10, 64)
	testkit.Must(t, err)
	tr := startTrial(t, kafka, seed)

	stop := tr.startTraffic()
	defer stop()
	for kill := range kills {
		switch kill {
		case kills / 4, kills * 3 / 4:
			tr.writer.addPartition(t)
		case kills / 2:
			tr.restart(broker)
		}
		tr.awaitRandomMoment()
		tr.kill()
	}
	tr.awaitProgress()
	stop()

	// A bounded read would end before a transaction whose marker the broker has yet to write.
	tr.writer.awaitMarkers(t)
	for _, view := range keptViews {
		committed, seen := kafka.Committed(t, view.topic), tr.reader.seen[view.name]
		t.Logf("seed %d, %d kills: %s has %d records, and was seen in %d states",
			seed, kills, view.name, len(committed), len(seen))
		checkPrefixes(t, view, committed, seen)
	}
	tr.compareWithQueries()
}

func startTrial(t *testing.T, kafka *kafkatest.Cluster, seed uint64) *trial {
	const columns = "part INT, customer INT, item INT, cents BIGINT"
	address := harness.FreeAddress(t)
	tr := &trial{
		t:      t,
		random: rand.New(rand.NewPCG(seed, 0)),
		flags:  []string{"--listen", address, "--data-dir", t.TempDir(), "--kafka", kafka.Broker},
		writer: newPaymentWriter(t, kafka, seed),
		reader: &viewReader{address: address, seen: map[string][]snapshot{}},
	}
	tr.server = harness.Serve(t, tr.flags...)
	session := tr.server.Connect()
	session.Run(kafka.DDL("payments", "payments", columns))
	session.Run(kafka.LookupDDL("accounts", columns+", PRIMARY KEY (part, customer) NOT ENFORCED"))
	// CREATE waits for a view's first batch.
	testkit.Must(t, tr.writer.transact(t.Context(), true))
	for _, view := range keptViews {
		session.Run("CREATE MATERIALIZED VIEW " + view.name + " AS " + view.query)
	}
	return tr
}

// startTraffic starts the writer and the reader. stop waits for them, and may be called twice.
func (tr *trial) startTraffic() (stop func()) {
	ctx, cancel := context.WithCancel(tr.t.Context())
	group, running := errgroup.WithContext(ctx)
	tr.running = running
	group.Go(func() error { return tr.writer.run(running) })
	group.Go(func() error { return tr.reader.run(running) })
	return func() {
		cancel()
		testkit.Must(tr.t, group.Wait())
	}
}

// await waits for a condition that needs the writer and the reader.
func (tr *trial) await(what string, holds func() bool) {
	tr.t.Helper()
	testkit.Within(tr.t, testkit.ProcessTimeout, what, func() bool {
		testkit.Must(tr.t, context.Cause(tr.running))
		return holds()
	})
}

// awaitRandomMoment mostly lets every view move first. Otherwise the next kill finds some of them starting.
func (tr *trial) awaitRandomMoment() {
	if tr.random.IntN(4) > 0 {
		tr.awaitProgress()
	}
	target := tr.writer.transactions.Load() + tr.random.Int64N(8)
	tr.await("more transactions have ended", func() bool { return tr.writer.transactions.Load() >= target })
}

// awaitProgress waits for two new states of each view, since the first may be from before the last kill.
func (tr *trial) awaitProgress() {
	wanted := map[string]int{}
	for _, view := range keptViews {
		wanted[view.name] = tr.reader.states(view.name) + 2
	}
	for name, count := range wanted {
		tr.await("the view "+name+" moves", func() bool { return tr.reader.states(name) >= count })
	}
}

// kill sends SIGKILL to the server or to its worker, and waits until statements run again.
func (tr *trial) kill() {
	defer tr.reader.excuseErrors()()
	if tr.random.IntN(2) == 0 {
		tr.server.Kill()
		tr.server = harness.Serve(tr.t, tr.flags...)
	} else {
		workers := harness.Workers(tr.t, tr.server.Process)
		testkit.Equal(tr.t, len(workers), 1)
		replaced := strings.Count(tr.server.String(), "worker replaced")
		testkit.Must(tr.t, syscall.Kill(workers[0].PID, syscall.SIGKILL))
		tr.await("the worker is replaced", func() bool {
			return strings.Count(tr.server.String(), "worker replaced") > replaced
		})
	}
	tr.await("the server answers", func() bool { return tr.server.Answer(thrift.Endpoint{}, nil, "SELECT 1") == "1" })
}

// restart restarts the broker under views that are at work. They must go on with no help from a kill.
func (tr *trial) restart(broker *servers.Broker) {
	tr.awaitProgress()
	broker.Signal(tr.t, syscall.SIGTERM)
	broker.Wait(tr.t)
	broker.Start(tr.t)
	tr.awaitProgress()
}

// compareWithQueries waits until each view has the rows that its query gives on the topics as they stand.
func (tr *trial) compareWithQueries() {
	t := tr.t
	session := tr.server.Connect()
	session.Run("SET tailgate.stream.mode=snapshot")
	for _, view := range keptViews {
		session.Run("CREATE TABLE wanted_" + view.name + " AS " + view.query)
		wanted, kept := "FROM wanted_"+view.name, "FROM "+view.name
		differences := "SELECT count(*) FROM ((" + wanted + " EXCEPT ALL " + kept + ") UNION ALL (" +
			kept + " EXCEPT ALL " + wanted + "))"
		testkit.Eventually(t, "the view "+view.name+" equals its query", func() bool {
			return maps.Equal(session.Table(differences), harness.Folded{"0": 1})
		})
	}
	states := strings.Join(session.Table("SHOW MATERIALIZED VIEWS").Lines(), "\n")
	if strings.Count(states, " running ") != len(keptViews) {
		t.Errorf("not all views are running:\n%s", states)
	}
}
