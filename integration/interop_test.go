//go:build interop

package integration

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// stage is a real broker, and a server of the scenario's own.
type stage struct {
	*server
	kafka      *kafkatest.Cluster
	url, files string
}

func TestInterop(t *testing.T) {
	kafka := startKafka(t)
	for _, scenario := range []struct {
		name string
		play func(*testing.T, stage)
	}{
		{"EmptyTopicTimesOutAndResumes", emptyTopicTimesOutAndResumes},
		{"TenRecordsArriveInOneFetch", tenRecordsArriveInOneFetch},
		{"MillionRecordsEachOnce", millionRecordsEachOnce},
		{"CancelAndKillLeaveNothing", cancelAndKillLeaveNothing},
		{"BadMessagesAndMissingTopics", badMessagesAndMissingTopics},
		{"StartModesAndTransactions", startModesAndTransactions},
		{"JDBCOnTables", jdbcOnTables},
		{"JDBCRewinds", jdbcRewinds},
		{"BeelineOnTablesAndFiles", beelineOnTablesAndFiles},
		{"BeelineOnALiveTopic", beelineOnALiveTopic},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			files := t.TempDir()
			s := serve(t, "--kafka", kafka.Broker, "--allow-dir", files)
			scenario.play(t, stage{server: s, kafka: kafka, url: "jdbc:hive2://" + s.address + "/default", files: files})
		})
	}
}

func emptyTopicTimesOutAndResumes(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "empty", 1)
	j := connectJDBC(t, s.url+"?tailgate.fetch.timeout=2s")
	j.query("SELECT `offset`, value FROM kafka.empty")
	for offset := 0; offset < 4; offset += 2 {
		asked := time.Now()
		testkit.Contains(t, j.next(1), "state=HYT00 code=50001 cause=java.sql.SQLTimeoutException Fetch timed out")
		testkit.Equal(t, time.Since(asked) >= 2*time.Second, true)
		s.kafka.Produce(t, "empty", "a", "b")
		testkit.Equal(t, j.next(2), fmt.Sprintf("%d|a\n%d|b", offset, offset+1))
	}
}

func tenRecordsArriveInOneFetch(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "ten", 1)
	values := strings.Fields("0 1 2 3 4 5 6 7 8 9")
	s.kafka.Produce(t, "ten", values...)
	j := connectJDBC(t, s.url)
	j.ask("showFetches")
	j.query("SELECT value FROM kafka.ten")
	testkit.Equal(t, j.next(10), "fetched 10 hasMoreRows=true\n"+strings.Join(values, "\n"))
}

func millionRecordsEachOnce(t *testing.T, s stage) {
	const count, partitions = 1_000_000, 6
	s.kafka.CreateTopic(t, "million", partitions)
	for start := 0; start < count; start += 10_000 {
		records := make([]*kgo.Record, 10_000)
		for i := range records {
			id := start + i
			records[i] = &kgo.Record{Topic: "million", Partition: int32(id % partitions), Value: fmt.Appendf(nil, `{"id":%d,"note":"order number %d"}`, id, id)}
		}
		s.kafka.ProduceRecords(t, records...)
	}
	j := connectJDBC(t, s.url+"#kyuubi.session.engine.flink.fetch.timeout=PT5S")
	testkit.Equal(t, j.execute(s.kafka.DDL("million", "million", "id BIGINT, note STRING")), "updated 0")
	started := time.Now()
	j.query("SELECT id FROM million WHERE note = 'order number ' || id")
	rows := strings.Split(j.next(count), "\n")
	t.Logf("%d rows in %s; the server's RSS is %.0f MiB", len(rows), time.Since(started).Round(time.Millisecond), s.metric("process_resident_memory_bytes")/(1<<20))

	// Within a partition the ids rise by a fixed step, so this shows each once and in order.
	expected := []int{0, 1, 2, 3, 4, 5}
	for _, row := range rows {
		id, err := strconv.Atoi(row)
		testkit.Must(t, err)
		testkit.Equal(t, id, expected[id%partitions])
		expected[id%partitions] += partitions
	}
	testkit.Equal(t, len(rows), count)
	testkit.Contains(t, j.next(1), "state=HYT00")
}

func cancelAndKillLeaveNothing(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "quiet", 3)
	s.sql("SELECT * FROM kafka.quiet LIMIT 0")
	s.awaitMetric("tailgate_connections", 0)
	awaitNoClient := s.watchSockets()
	j := connectJDBC(t, s.url)
	awaitIdleClient := s.watchSockets()
	blockInFetch := func() {
		j.query("SELECT * FROM kafka.quiet")
		j.send("next", "1")
		s.awaitMetric("tailgate_active_fetches", 1)
	}

	blockInFetch()
	j.send("cancel")
	testkit.Contains(t, j.answer(), "state=HY008", "The query was cancelled")
	awaitIdleClient()

	blockInFetch()
	j.Kill()
	killed := time.Now()
	awaitNoClient()
	t.Logf("the work and its sockets were gone %s after the client had died", time.Since(killed).Round(time.Millisecond))
	s.quitWithNoGoroutineLeft()
}

func badMessagesAndMissingTopics(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "bad", 1)
	s.kafka.Produce(t, "bad", `{"n":1}`, `{"n":2}`, `{"n":"three"}`, `{"n":4}`)
	j := connectJDBC(t, s.url)
	j.execute(s.kafka.DDL("strict", "bad", "n INT"))
	j.query("SELECT * FROM strict")
	testkit.Contains(t, j.next(4), "1\n2\nerror", `topic "bad", partition 0, offset 2: field "n"`)
	j.execute(s.kafka.DDL("lax", "bad", "n INT", "'json.ignore-parse-errors'='true'"))
	j.query("SELECT * FROM lax LIMIT 3")
	testkit.Equal(t, j.next(4), "1\n2\n4\nend")
	testkit.Contains(t, j.execute("SELECT count(*) FROM lax"), "state=0A000", "scan.bounded.mode")

	j.execute(s.kafka.DDL("absent", "absent", "n INT"))
	for _, table := range []string{"absent", "kafka.absent"} {
		testkit.Contains(t, j.execute("SELECT * FROM "+table), `Topic "absent" does not exist`)
	}
	topics, err := s.kafka.Admin.ListTopics(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, topics.Has("bad") && !topics.Has("absent"), true)
}

func startModesAndTransactions(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "modes", 2)
	future := time.Now().Add(10 * time.Minute)
	s.kafka.ProduceTransactions(t, "modes", `{"n":1}`, `{"n":-1}`, `{"n":2}`, `{"n":-2}`)
	s.kafka.ProduceRecords(t, &kgo.Record{Topic: "modes", Timestamp: future, Value: []byte(`{"n":3}`)})
	// The broker writes the last marker after it has acknowledged the abort.
	testkit.Eventually(t, "all transactions have ended", func() bool {
		offsets, err := s.kafka.Admin.ListCommittedOffsets(t.Context(), "modes")
		return err == nil && offsets["modes"][0].Offset == 9
	})
	j := connectJDBC(t, s.url)
	for i, c := range [][2]string{
		{"'earliest-offset'", "[1,2,3]"},
		{"'specific-offsets', 'scan.startup.specific-offsets'='partition:0,offset:3'", "[2,3]"},
		{fmt.Sprintf("'timestamp', 'scan.startup.timestamp-millis'='%d'", future.UnixMilli()), "[3]"},
		{"'latest-offset'", "null"},
	} {
		j.execute(s.kafka.DDL(fmt.Sprint("t", i), "modes", "n INT", "'scan.bounded.mode'='latest-offset'", "'scan.startup.mode'="+c[0]))
		j.query(fmt.Sprintf("SELECT list(n ORDER BY n) FROM t%d", i))
		testkit.Equal(t, j.next(2), c[1]+"\nend")
	}
	j.execute(s.kafka.DDL("live", "modes", "n INT", "'scan.startup.mode'='latest-offset'"))
	j.query("SELECT * FROM live")
	s.kafka.Produce(t, "modes", `{"n":4}`)
	testkit.Equal(t, j.next(1), "4")
}

func jdbcOnTables(t *testing.T, s stage) {
	j := connectJDBC(t, s.url+";auth=noSasl")
	j.execute("CREATE TABLE t (id INT, name STRING, price DECIMAL(6,2), seen TIMESTAMP, day DATE, f FLOAT, tags STRING[])")
	testkit.Equal(t, j.execute("INSERT INTO t VALUES (1, 'O\\'Hara é', 1.5, '2024-02-29 01:02:03.12', '2024-02-29', 0.1, ['a'])"), "updated 1")
	for parameter, want := range map[string]string{
		"O'Hara é":     `1|O'Hara é|1.50|2024-02-29 01:02:03.12|2024-02-29|0.1|["a"]|null` + "\nend",
		"x' OR 1=1 --": "end",
	} {
		j.ask("prepare", "SELECT *, NULL FROM t WHERE name = ?", parameter)
		testkit.Equal(t, j.next(2), want)
	}
	j.ask("tables", "demo")
	testkit.Contains(t, j.next(2), "tailgate|demo|ticks|TABLE")
	j.ask("columns", "t")
	testkit.Contains(t, j.next(3), "|t|price|3|DECIMAL(6,2)|6|")
	j.query("SELECT * FROM range(10000000000)")
	testkit.Equal(t, j.next(2), "0\n1")
	testkit.Contains(t, j.ask("execute", "1000", "1", "SELECT sum(hash(range)) FROM range(1000000000000)"), "error SQLTimeoutException")
}

func beelineOnTablesAndFiles(t *testing.T, s stage) {
	file := writeFile(t, s.files, "people.csv", "id,name\n1,Ada\n2,Grace\n")
	b := beeline(t, s.url, "--outputformat=csv2",
		"-e", "CREATE TABLE people AS SELECT * FROM '"+file+"'", "-e", "SELECT upper(name) AS `who` FROM people ORDER BY id", "-e", "!tables")
	testkit.Equal(t, b.Wait(t), 0)
	testkit.Contains(t, b.String(), "Connected to: Tailgate", "who\nADA\nGRACE\n", "tailgate,default,people,TABLE")
}

// This uses the flags that the README and the server's banner give.
func beelineOnALiveTopic(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "orders", 2)
	s.sql("CREATE TABLE customers (id STRING, name STRING); INSERT INTO customers VALUES ('c1', 'Ada'), ('c2', 'Grace');" +
		s.kafka.DDL("orders", "orders", "id BIGINT, customer STRING, amount DECIMAL(10,2), at_ts TIMESTAMP(3) METADATA FROM 'timestamp'"))
	b := beeline(t, s.url+"?tailgate.fetch.timeout=10s", "--incremental=true", "--incrementalBufferRows=1",
		"-e", "SELECT o.id, c.name FROM orders o JOIN customers c ON o.customer = c.id WHERE o.amount > 100")
	s.awaitMetric("tailgate_active_fetches", 1)
	s.kafka.Produce(t, "orders", `{"id":1,"customer":"c2","amount":5}`, `{"id":2,"customer":"c1","amount":100.01}`)
	b.Await(t, `\| 2 +\| Ada`)
	testkit.Equal(t, strings.Contains(b.String(), "Grace"), false)
	s.kafka.Produce(t, "orders", `{"id":3,"customer":"c2","amount":250}`)
	b.Await(t, `\| 3 +\| Grace`)

	s.awaitMetric("tailgate_active_fetches", 1)
	b.Signal(t, os.Interrupt)
	b.Await(t, `(?s)Interrupting.*Fetch timed out`)
	s.awaitMetric("tailgate_running_operations", 0)
}

func jdbcRewinds(t *testing.T, s stage) {
	const query = "SELECT range, repeat('x', 1000) FROM range(8000)"
	j := connectJDBC(t, s.url)
	small := j.all("SELECT * FROM range(3)")
	j.ask("rewind")
	testkit.Equal(t, j.rest(), small)

	large := j.all(query)
	j.ask("rewind")
	testkit.Contains(t, j.next(1), "Cannot rewind to row 1", "tailgate.result.rewind")

	j.run("SET tailgate.result.spool=true")
	j.query(query)
	s.awaitMetric("tailgate_running_operations", 0)
	for range 2 {
		testkit.Equal(t, j.rest(), large)
		j.ask("rewind")
	}
	testkit.Equal(t, s.metric("tailgate_spill_bytes") > 8e6, true)
	j.ask("close")
	testkit.Equal(t, s.metric("tailgate_spill_bytes"), 0)
}
