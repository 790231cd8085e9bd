//go:build interop

package kafka

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// basicStage is a real broker and a JDBC client that the scenarios share, and a server of the scenario's own.
type basicStage struct {
	*harness.Server
	kafka  *kafkatest.Cluster
	client *jdbc.Client
	// files is a directory that the server may read.
	files string
}

func TestInterop(t *testing.T) {
	kafka, broker := servers.StartBroker(t)
	client := jdbc.StartClient(t)
	run := func(name string, scenario func(*testing.T, basicStage)) {
		t.Run(name, func(t *testing.T) {
			files := t.TempDir()
			server := harness.Serve(t, "--kafka", kafka.Broker, "--allow-dir", files)
			scenario(t, basicStage{Server: server, kafka: kafka, client: client, files: files})
		})
	}
	run("EmptyTopicTimesOutAndResumes", emptyTopicTimesOutAndResumes)
	run("TenRecordsArriveInOneFetch", tenRecordsArriveInOneFetch)
	run("MillionRecordsEachOnce", millionRecordsEachOnce)
	run("CancelAndKillLeaveNothing", cancelAndKillLeaveNothing)
	run("BadMessagesAndMissingTopics", badMessagesAndMissingTopics)
	run("StartModesAndTransactions", startModesAndTransactions)
	run("JDBCOnTables", jdbcOnTables)
	run("JDBCRewinds", jdbcRewinds)
	run("BeelineOnTablesAndFiles", beelineOnTablesAndFiles)
	run("BeelineOnALiveTopic", beelineOnALiveTopic)
	run("ClientsOnALiveAggregate", clientsOnALiveAggregate)
	run("ClientsOnAMaterializedView", clientsOnAMaterializedView)
	t.Run("ViewsCountExactlyOnce", func(t *testing.T) { viewsCountExactlyOnce(t, kafka, broker) })
}

func emptyTopicTimesOutAndResumes(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "empty", 1)
	j := s.client.Connect(t, s.JDBCURL()+"?tailgate.fetch.timeout=2s")
	j.Query("SELECT `offset`, value FROM kafka.empty")
	for offset := 0; offset < 4; offset += 2 {
		asked := time.Now()
		testkit.Contains(t, j.Next(1), "state=HYT00 code=50001 cause=java.sql.SQLTimeoutException Fetch timed out")
		testkit.Equal(t, time.Since(asked) >= 2*time.Second, true)
		s.kafka.Produce(t, "empty", "a", "b")
		testkit.Equal(t, j.Next(2), fmt.Sprintf("%d|a\n%d|b", offset, offset+1))
	}
}

func tenRecordsArriveInOneFetch(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "ten", 1)
	values := strings.Fields("0 1 2 3 4 5 6 7 8 9")
	s.kafka.Produce(t, "ten", values...)
	j := s.client.Connect(t, s.JDBCURL())
	j.Do("showFetches")
	j.Query("SELECT value FROM kafka.ten")
	testkit.Equal(t, j.Next(10), "fetched 10 hasMoreRows=true\n"+strings.Join(values, "\n"))
}

func millionRecordsEachOnce(t *testing.T, s basicStage) {
	const count, partitions = 1_000_000, 6
	s.kafka.CreateTopic(t, "million", partitions)
	for start := 0; start < count; start += 10_000 {
		records := make([]*kgo.Record, 10_000)
		for i := range records {
			id := start + i
			value := fmt.Appendf(nil, `{"id":%d,"note":"order number %d"}`, id, id)
			records[i] = &kgo.Record{Topic: "million", Partition: int32(id % partitions), Value: value}
		}
		s.kafka.ProduceRecords(t, records...)
	}
	j := s.client.Connect(t, s.JDBCURL()+"#kyuubi.session.engine.flink.fetch.timeout=PT5S")
	testkit.Equal(t, j.Execute(s.kafka.DDL("million", "million", "id BIGINT, note STRING")), "updated 0")
	started := time.Now()
	j.Query("SELECT id FROM million WHERE note = 'order number ' || id")
	// A million status calls would take most of the time. TestInteropClients reads a large result with them.
	j.Do("noStatusPerRow")
	rows := strings.Split(j.Next(count), "\n")
	t.Logf("%d rows in %s; the server's RSS is %.0f MiB", len(rows), time.Since(started).Round(time.Millisecond),
		s.Metric("process_resident_memory_bytes")/(1<<20))

	// Within a partition the ids rise by a fixed step, so this shows each once and in order.
	expected := []int{0, 1, 2, 3, 4, 5}
	for _, row := range rows {
		id, err := strconv.Atoi(row)
		testkit.Must(t, err)
		testkit.Equal(t, id, expected[id%partitions])
		expected[id%partitions] += partitions
	}
	testkit.Equal(t, len(rows), count)
	testkit.Contains(t, j.Next(1), "state=HYT00")
}

func cancelAndKillLeaveNothing(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "quiet", 3)
	s.SQL("SELECT * FROM kafka.quiet LIMIT 0")
	s.AwaitMetric("tailgate_connections", 0)
	awaitNoClient := s.WatchSockets()
	doomedClient := jdbc.StartClient(t)
	j := doomedClient.Connect(t, s.JDBCURL())
	awaitIdleClient := s.WatchSockets()
	blockInFetch := func() {
		j.Query("SELECT * FROM kafka.quiet")
		j.Send("next", "1")
		s.AwaitMetric("tailgate_active_fetches", 1)
	}

	blockInFetch()
	j.Send("cancel")
	testkit.Contains(t, j.Receive(), "state=HY008", "The query was cancelled")
	awaitIdleClient()

	blockInFetch()
	doomedClient.Kill()
	killed := time.Now()
	awaitNoClient()
	t.Logf("the work and its sockets were gone %s after the client had died",
		time.Since(killed).Round(time.Millisecond))
	s.QuitWithNoGoroutineLeft()
}

func badMessagesAndMissingTopics(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "bad", 1)
	s.kafka.Produce(t, "bad", `{"n":1}`, `{"n":2}`, `{"n":"three"}`, `{"n":4}`)
	j := s.client.Connect(t, s.JDBCURL())
	j.Run(s.kafka.DDL("strict", "bad", "n INT"))
	j.Query("SELECT * FROM strict")
	testkit.Contains(t, j.Next(4), "1\n2\nerror", `topic "bad", partition 0, offset 2: field "n"`)
	j.Run(s.kafka.DDL("lax", "bad", "n INT", "'json.ignore-parse-errors'='true'"))
	j.Query("SELECT * FROM lax LIMIT 4")
	testkit.Equal(t, j.Next(5), "1\n2\nnull\n4\nend")
	j.Run("SET tailgate.stream.mode=follow")
	testkit.Contains(t, j.Execute("SELECT count(*) FROM lax"), "state=0A000", "scan.bounded.mode")

	j.Run(s.kafka.DDL("absent", "absent", "n INT"))
	for _, table := range []string{"absent", "kafka.absent"} {
		testkit.Contains(t, j.Execute("SELECT * FROM "+table), `Topic "absent" does not exist`)
	}
	topics, err := s.kafka.Admin.ListTopics(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, topics.Has("bad") && !topics.Has("absent"), true)
}

func startModesAndTransactions(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "modes", 2)
	future := time.Now().Add(10 * time.Minute)
	s.kafka.ProduceTransactions(t, "modes", `{"n":1}`, `{"n":-1}`, `{"n":2}`, `{"n":-2}`)
	s.kafka.ProduceRecords(t, &kgo.Record{Topic: "modes", Timestamp: future, Value: []byte(`{"n":3}`)})
	// The broker writes the last marker after it has acknowledged the abort.
	testkit.Eventually(t, "all transactions have ended", func() bool {
		offsets, err := s.kafka.Admin.ListCommittedOffsets(t.Context(), "modes")
		return err == nil && offsets["modes"][0].Offset == 9
	})
	j := s.client.Connect(t, s.JDBCURL())
	for i, c := range [][2]string{
		{"'earliest-offset'", "[1,2,3]"},
		{"'specific-offsets', 'scan.startup.specific-offsets'='partition:0,offset:3'", "[2,3]"},
		{fmt.Sprintf("'timestamp', 'scan.startup.timestamp-millis'='%d'", future.UnixMilli()), "[3]"},
		{"'latest-offset'", "null"},
	} {
		j.Run(s.kafka.DDL(fmt.Sprint("t", i), "modes", "n INT", "'scan.bounded.mode'='latest-offset'",
			"'scan.startup.mode'="+c[0]))
		j.Query(fmt.Sprintf("SELECT list(n ORDER BY n) FROM t%d", i))
		testkit.Equal(t, j.Next(2), c[1]+"\nend")
	}
	j.Run(s.kafka.DDL("live", "modes", "n INT", "'scan.startup.mode'='latest-offset'"))
	j.Query("SELECT * FROM live")
	s.kafka.Produce(t, "modes", `{"n":4}`)
	testkit.Equal(t, j.Next(1), "4")
}
