package duckdb

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// eventColumns give a record's time as ts, which has a watermark, and as other, which has none.
const eventColumns = "n INT, ts TIMESTAMP(3) METADATA FROM 'timestamp', " +
	"other TIMESTAMP(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS ts - INTERVAL '5' SECOND(1)"

// produceAt writes to the topic t a record for each number of seconds since 1970, which is also its n.
func produceAt(t *testing.T, cluster *kafkatest.Cluster, partition int32, seconds ...int64) {
	t.Helper()
	var records []*kgo.Record
	for _, second := range seconds {
		records = append(records, &kgo.Record{
			Topic: "t", Partition: partition, Timestamp: time.Unix(second, 0), Value: fmt.Appendf(nil, `{"n":%d}`, second),
		})
	}
	cluster.ProduceRecords(t, records...)
}

func minutesOf(table string) string {
	return "TUMBLE(" + table + ", DESCRIPTOR(ts), INTERVAL '1' MINUTE)"
}

func countsByMinute(from string) string {
	return "SELECT minute(window_start), count(*) FROM " + from + " GROUP BY window_start ORDER BY 1"
}

func (u *user) lateRecords() (count int64) {
	u.metersMu.Lock()
	defer u.metersMu.Unlock()
	for _, meter := range u.meters {
		count += meter.Late.Load()
	}
	return count
}

func TestWhichLiveWindowsClose(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.CreateTopic(t, "empty", 1)
	u.run(cluster.DDL("s", "t", eventColumns), cluster.DDL("silent", "empty", eventColumns),
		cluster.DDL("computed", "t", "ts AS TO_TIMESTAMP_LTZ(n, 0), n INT, WATERMARK FOR TS AS `ts`"),
		cluster.DDL("plain", "t", "n INT, ts TIMESTAMP(3) METADATA FROM 'timestamp'"),
		"CREATE TABLE one AS SELECT 1 AS a, TIMESTAMP '2000-01-01' AS b", "CREATE VIEW v AS FROM "+minutesOf("TABLE s"))
	produceAt(t, cluster, 0, 130, 10)

	const closes, holds = "closes", "is held"
	// Any other outcome is the reason in the log.
	outcomes := map[string]string{
		"WITH c AS MATERIALIZED (FROM s) " + countsByMinute(minutesOf("TABLE c")): closes,
		"SELECT minute(window_end) - 1, count(*) FROM v GROUP BY 'x', window_end": closes,
		"SELECT minute(window_start), count(*) FROM v GROUP BY 1 ORDER BY 1":      "does not group by window_start",
	}
	const otherSize = "TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '2' MINUTE)"
	for _, c := range [][2]string{
		{minutesOf("TABLE s"), closes},
		{minutesOf("TABLE computed"), closes},
		{"one JOIN v ON n > a AND b > ts", closes},
		{"(SELECT unnest([1]), * FROM v) WHERE n NOT IN (SELECT 0)", closes},
		{"v WHERE EXISTS (FROM one WHERE a < n)", closes},
		{minutesOf("(SELECT n AS x, ts AS y, y AS ts FROM (FROM s) WHERE n > 0)"), closes},
		{"(FROM v WHERE n < 100 UNION ALL FROM v WHERE n > 100)", closes},
		{minutesOf("(SELECT ts FROM s UNION ALL SELECT ts FROM silent)"), holds},
		{minutesOf("TABLE plain"), "has no WATERMARK FOR ts"},
		{minutesOf("(SELECT other AS ts FROM s)"), "has no WATERMARK FOR other"},
		{minutesOf("(SELECT ts - INTERVAL 1 HOUR AS ts FROM s)"), "nor a stream's own column"},
		{"(SELECT window_start - INTERVAL 1 HOUR AS window_start FROM v)", "does not group by"},
		{minutesOf("(SELECT ts FROM s WHERE n < 100 UNION ALL SELECT ts FROM plain WHERE n > 100)"), "no WATERMARK"},
		{"(FROM v WHERE n < 100 UNION ALL FROM " + otherSize + " WHERE n > 100)", "does not group by"},
	} {
		outcomes[countsByMinute(c[0])] = c[1]
	}
	users, results := map[string]*user{}, map[string]engine.Result{}
	for sql := range outcomes {
		users[sql] = u.another()
		results[sql] = users[sql].open(sql + " EMIT CHANGES")
		users[sql].expectNext(results[sql], "0|1 2|1")
	}
	produceAt(t, cluster, 0, 20, 131)
	for sql, outcome := range outcomes {
		t.Log(sql)
		client := users[sql]
		if outcome == closes {
			client.expectNext(results[sql], "2|1 2|2")
			testkit.Equal(t, client.lateRecords(), 1)
			testkit.Contains(t, client.log.String(), `(1 so far). The last at topic "t", partition 0, offset 2`)
			continue
		}
		client.expectNext(results[sql], "0|1 0|2 2|1 2|2")
		testkit.Equal(t, client.lateRecords(), 0)
		if outcome != holds {
			testkit.Contains(t, client.log.String(), outcome)
			testkit.Equal(t, strings.Count(client.log.String(), "The windows stay open"), 1)
		}
	}
}

func TestALateRecordOfAHopCountsOnceAndKeepsItsOpenWindows(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run("SET TimeZone=Asia/Tokyo",
		cluster.DDL("s", "t", "n INT, ts AS TO_TIMESTAMP_LTZ(nullif(n, 0), 0), WATERMARK FOR ts AS ts"))
	produceAt(t, cluster, 0, 780)
	result := u.open(countsByMinute("HOP(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '3' MINUTE)") +
		" EMIT CHANGES")
	u.expectNext(result, "11|1 12|1 13|1")
	produceAt(t, cluster, 0, 660, 0)
	u.expectNext(result, "11|1 11|2 (null)|1")
	testkit.Equal(t, u.lateRecords(), 1)
}

func TestABacklogMakesNoRecordLateAndAQuietPartitionLetsGo(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 3)
	u.run(cluster.DDL("s", "t", eventColumns))
	produceAt(t, cluster, 0, 10, 130)
	produceAt(t, cluster, 1, 11)
	patient := u.another().fold(countsByMinute(minutesOf("TABLE s")))
	patient.expectChanges("+I|0|2 +I|2|1")
	// With this timeout a partition is idle whenever it has no unread records.
	eager := u.fold(countsByMinute(minutesOf("TABLE s /*+ OPTIONS('scan.watermark.idle-timeout'='1 ms') */")))
	eager.expectChanges("+I|0|2 +I|2|1")
	seen := time.Now()
	testkit.Eventually(t, "the timeout has passed", func() bool { return time.Since(seen) > time.Millisecond })

	// The client has not fetched, so its reader does not know of these yet.
	produceAt(t, cluster, 0, 250)
	produceAt(t, cluster, 1, 12)
	eager.expectRows([]string{"0|3", "2|1", "4|1"})
	testkit.Equal(t, u.lateRecords(), 0)

	seen = time.Now()
	testkit.Eventually(t, "the timeout has passed", func() bool { return time.Since(seen) > time.Millisecond })
	produceAt(t, cluster, 0, 13, 251)
	eager.expectRows([]string{"0|3", "2|1", "4|2"})
	testkit.Equal(t, u.lateRecords(), 1)
	patient.expectRows([]string{"0|4", "2|1", "4|2"})
}

func TestClosedWindowsLeaveTheState(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	u := newUser(t, brokerConfiguration(cluster.Broker)+"\nstate_memory: 1MiB")
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", eventColumns))
	const query = "SELECT count(*) FROM TUMBLE(TABLE s, DESCRIPTOR(%s), INTERVAL '1' SECOND) " +
		"GROUP BY window_start, window_end EMIT CHANGES"
	const rounds, windows = 10, 3000
	closing, open := u.open(fmt.Sprintf(query, "ts")), u.open(fmt.Sprintf(query, "other"))
	seconds := make([]int64, windows)
	for round := range rounds {
		for i := range seconds {
			seconds[i] = int64(1 + round*windows + i)
		}
		produceAt(t, cluster, 0, seconds...)
		rows, err := u.read(closing, windows)
		testkit.Must(t, err)
		testkit.Equal(t, len(rows), windows)
	}
	_, err := u.read(open, rounds*windows)
	testkit.Fails(t, err, "state_memory")
}

func TestWindowsOnProcessingTimeNeedNoWatermark(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"n":1}`)
	u.run(cluster.DDL("s", "t", "n INT, ts AS PROCTIME()"))
	for _, table := range []string{"TABLE s", "(SELECT PROCTIME() AS ts FROM kafka.t)", "TABLE demo.ticks"} {
		result := u.open("SELECT count(*) > 0 FROM " + minutesOf(table) + " GROUP BY window_end EMIT CHANGES")
		rows, err := u.read(result, 1)
		testkit.Must(t, err)
		testkit.Equal(t, rows[0], "true")
	}
	testkit.Equal(t, strings.Contains(u.log.String(), "stay open"), false)
}

func TestAWatermarkIsCheckedOnlyForALiveWindow(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	produceAt(t, cluster, 0, 1)
	query := countsByMinute(minutesOf("TABLE s"))
	for _, c := range [][2]string{
		{"nope AS ts", "nope, which is no column"},
		{"ts", "not of the form"},
		{"ts AS ts, WATERMARK FOR ts AS ts", "more than once"},
		{"ts AS n", "must be a TIMESTAMP"},
		{"ts AS SOURCE_WATERMARK()", "source_watermark"},
		{"ts AS (SELECT max(ts) FROM demo.ticks)", "reads a stream"},
		{"ts AS (FROM query('SELECT now()'))", "admin"},
	} {
		u.run("DROP TABLE IF EXISTS s",
			cluster.DDL("s", "t", "n INT, ts TIMESTAMP(3) METADATA FROM 'timestamp', WATERMARK FOR "+c[0]))
		u.expect(query, "0|1")
		u.expectNext(u.open("SELECT count(*) FROM s EMIT CHANGES"), "1")
		u.expectError(query+" EMIT CHANGES", "The WATERMARK of", c[1])
	}
	u.run("CREATE SEQUENCE q", cluster.DDL("writes", "t",
		"ts TIMESTAMP(3), WATERMARK FOR ts AS ts - to_seconds((SELECT count(*) FROM range(nextval('q'))))"))
	u.readOnly().expectRefusedWrite(countsByMinute(minutesOf("TABLE writes")) + " EMIT CHANGES")
	u.expect("SELECT nextval('q')", "1")
	u.run(cluster.DDL("soon", "t", eventColumns, "'scan.watermark.idle-timeout'='soon'"))
	u.expectError(countsByMinute(minutesOf("TABLE soon"))+" EMIT CHANGES", "must be a duration")
}

func TestALiveWindowFailsOnceItsViewIsRedefined(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", eventColumns), "CREATE VIEW v AS FROM "+minutesOf("TABLE s"))
	produceAt(t, cluster, 0, 130)
	result := u.open(countsByMinute("v") + " EMIT CHANGES")
	u.expectNext(result, "2|1")
	u.run("CREATE OR REPLACE VIEW v AS FROM TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' HOUR)")
	produceAt(t, cluster, 0, 131)
	_, err := u.read(result, 1)
	testkit.Fails(t, err, "redefined")
}

func TestAViewKeepsClosedWindowsClosedAcrossARestart(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.cluster.CreateTopic(t, "t", 1)
	s.run(s.cluster.DDL("s", "t", eventColumns),
		s.cluster.DDL("faulty", "t", "n INT, ts TIMESTAMP, WATERMARK FOR ts AS 1"))
	const create = "CREATE MATERIALIZED VIEW m AS SELECT minute(window_start) AS at_minute, count(DISTINCT n) AS n " +
		"FROM %s GROUP BY window_start, window_end"
	const read = "FROM m ORDER BY at_minute"
	s.expectError(fmt.Sprintf(create, minutesOf("TABLE faulty")), "The WATERMARK of")

	produceAt(t, s.cluster, 0, 10, 70, 130)
	s.run(fmt.Sprintf(create, minutesOf("TABLE s")))
	s.awaitRows(read, "0|1 1|1 2|1")
	s.restart(func() { produceAt(t, s.cluster, 0, 11, 119, 120) })
	s.awaitRows(read, "0|1 1|1 2|2")

	// To a new start, all of it is one backlog.
	s.run("ALTER MATERIALIZED VIEW m REBUILD")
	s.awaitRows(read, "0|2 1|2 2|2")
}
