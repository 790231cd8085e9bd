package duckdb

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// newLongTopic has a record a minute in each of three partitions, a hundred from noon on.
func newLongTopic(t *testing.T, noon time.Time) (*user, *kafkatest.Cluster) {
	t.Helper()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 3)
	for minute := range 100 {
		var records []*kgo.Record
		for partition := range int32(3) {
			at := noon.Add(time.Duration(minute) * time.Minute)
			records = append(records, &kgo.Record{Topic: "t", Partition: partition, Timestamp: at, Value: []byte("{}")})
		}
		cluster.ProduceRecords(t, records...)
	}
	u.run(cluster.DDL("s", "t", "p INT METADATA FROM 'partition', o BIGINT METADATA FROM 'offset', "+
		"ts TIMESTAMP(3) METADATA FROM 'timestamp', "+
		"ltz TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', n INT", bounded), "CREATE TABLE copy AS FROM s")
	return u, cluster
}

// rowsRead runs a statement, and returns how many rows it took from its streams.
func (u *user) rowsRead(sql string) (count int64) {
	u.t.Helper()
	u.meters = nil
	u.run(sql)
	for _, meter := range u.meters {
		count += meter.Rows.Load()
	}
	return count
}

var someNoon = time.Date(2024, 3, 31, 12, 0, 0, 0, time.UTC)

func TestConditionsBecomeSeeks(t *testing.T) {
	t.Parallel()
	u, _ := newLongTopic(t, someNoon)
	u.run("CREATE VIEW late AS SELECT o AS place, p FROM s WHERE ts >= '2024-03-31 13:30:00'",
		"CREATE TABLE target AS FROM copy LIMIT 0")
	for sql, want := range map[string]int64{
		"FROM s WHERE p = 1": 100,
		"FROM s WHERE p IN (0, 2) AND o BETWEEN 10 AND 19":                         20,
		"FROM s WHERE p = 0 AND o >= 98 OR p = 2 AND o = 5":                        3,
		"FROM s WHERE 95 < o AND n IS NULL":                                        12,
		"FROM s WHERE p = 7":                                                       0,
		"FROM s WHERE o > 1000":                                                    0,
		"SELECT count(*) FROM s WHERE ltz > '2024-03-31 15:34:30+02'":              15,
		"FROM late WHERE p = 0":                                                    10,
		"FROM s JOIN copy c USING (n) WHERE s.o < 2 OR s.o = 2":                    9,
		"SELECT s.o FROM s JOIN copy c USING (p) WHERE s.o < 2":                    6,
		"CREATE TABLE snapshot AS FROM s WHERE o >= 90":                            30,
		"INSERT INTO target FROM s WHERE o >= 90":                                  30,
		"FROM kafka.t " + boundedHint + " WHERE `partition` = 1 AND `offset` > 89": 10,
		"FROM kafka.t WHERE `partition` = 1 AND `offset` = 42":                     1,
		"FROM s WHERE o = 1 OR n IS NULL":                                          300,
	} {
		if got := u.rowsRead(sql); got != want {
			t.Errorf("%s: read %d rows, want %d", sql, got, want)
		}
	}
}

func TestLastFiveMinutes(t *testing.T) {
	t.Parallel()
	u, cluster := newLongTopic(t, time.Now().Add(-99*time.Minute))
	const recent = " FROM kafka.t WHERE `timestamp` > now() - INTERVAL 270 SECOND"
	for _, zone := range []string{"UTC", "America/New_York", "Europe/Berlin"} {
		u.run("SET TIME ZONE '" + zone + "'")
		sql := "SELECT count(*)" + strings.Replace(recent, "WHERE", boundedHint+" WHERE", 1)
		u.expect(sql, "15")
		testkit.Equal(t, u.rowsRead(sql), 15)
	}
	testkit.Equal(t, u.rowsRead("SELECT 1"+recent+" LIMIT 15"), 15)
	stream := u.open("SELECT value" + recent + " AND value <> '{}'")
	cluster.Produce(t, "t", "live")
	u.expectNext(stream, "live")
}

func TestSeeksNeverChangeAResult(t *testing.T) {
	t.Parallel()
	u, cluster := newLongTopic(t, someNoon)
	// Producers' clocks disagree, so a later record may have an earlier time.
	cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Timestamp: someNoon.Add(time.Millisecond), Value: []byte("{}")})
	u.run("CREATE OR REPLACE TABLE copy AS FROM s")
	r := rand.New(rand.NewPCG(5, 6))
	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var condition func(depth int) string
	condition = func(depth int) string {
		comparison := oneOf(" = ", " < ", " <= ", " > ", " >= ", " <> ")
		moment := someNoon.Add(time.Duration(r.IntN(500)-200) * time.Minute).Format(time.DateTime)
		switch r.IntN(4 + 3*depth) {
		case 0:
			return oneOf("p", "p + 1", "p::BIGINT", "-p") + comparison + oneOf("0", "1", "2", "1.5", "NULL")
		case 1:
			return fmt.Sprint(oneOf("o", "o::INT", "o // 2", "o::DOUBLE"), comparison, r.IntN(110)-5)
		case 2:
			return fmt.Sprint(oneOf("o", "p"), oneOf(" ", " NOT "), oneOf("IN (1, 2, 70)", "BETWEEN 1 AND 50"))
		case 3:
			column := oneOf("ts", "ltz", "ts::DATE", "ltz::TIMESTAMP", "ts::TIMESTAMP_S")
			return column + comparison + oneOf("", "TIMESTAMP ", "TIMESTAMPTZ ") + "'" + moment + "'"
		}
		return oneOf("", "", "NOT ") + "(" + condition(depth-1) + oneOf(" AND ", " OR ") + condition(depth-1) + ")"
	}
	narrowed := 0
	for range 150 {
		u.run("SET TIME ZONE '" + oneOf("UTC", "Europe/Berlin", "America/Sao_Paulo") + "'")
		sql := "SELECT count(*), sum(p * 1000 + o) FROM $s WHERE " + condition(2)
		u.expect(strings.Replace(sql, "$s", "s", 1), u.run(strings.Replace(sql, "$s", "copy", 1)))
		if len(u.meters) > 0 && u.meters[len(u.meters)-1].Rows.Load() < 301 {
			narrowed++
		}
	}
	testkit.Equal(t, narrowed > 20, true)
}

func TestViewThatIsWidenedFailsAQueryThatHasSought(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 2)
	u.run("CREATE VIEW v AS SELECT value FROM kafka.t WHERE `partition` = 0")
	stream := u.open("FROM v")
	u.run("CREATE TABLE unrelated (a INT)")
	cluster.Produce(t, "t", "a")
	u.expectNext(stream, "a")
	u.run("CREATE OR REPLACE VIEW v AS SELECT value FROM kafka.t WHERE `partition` >= 0")
	cluster.Produce(t, "t", "b")
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, "redefined")
}

func TestOptionsHint(t *testing.T) {
	t.Parallel()
	u, cluster := newLongTopic(t, someNoon)
	millis := func(minute int) int64 { return someNoon.Add(time.Duration(minute) * time.Minute).UnixMilli() }
	between := fmt.Sprintf("/*+ OPTIONS('scan.startup.mode'='timestamp', 'scan.startup.timestamp-millis'='%d',\n"+
		"'scan.bounded.mode'='timestamp', 'scan.bounded.timestamp-millis'='%d') */", millis(10), millis(12))
	for sql, want := range map[string]string{
		"SELECT min(o), max(o), count(*) FROM s " + between:                                          "10|11|6",
		"SELECT max(t.`offset`) FROM kafka.t" + between + ";":                                        "11",
		"SELECT count(x.key) FROM tailgate.kafka.`t` " + between + " AS x":                           "0",
		"SELECT count(*) FROM s " + between + " a, default.s " + between + " JOIN copy USING (p, o)": "36",
		"SELECT count(*) FROM s /*+ BROADCAST(s), options('scan.startup.mode'='latest-offset') */":   "0",
		"SELECT /*+ BROADCAST(s) */ count(*) FROM s /* OPTIONS('a'='b') */ /*+ REPARTITION(2) */":    "300",
	} {
		u.expect(sql, want)
	}
	u.run("CREATE VIEW v AS FROM kafka.t " + between)
	u.expect("SELECT count(*) FROM v", "6")
	testkit.Contains(t, u.run("DESCRIBE EXTENDED v"), "Type|VIEW")
	stream := u.open("SELECT n FROM s " +
		"/*+ OPTIONS('scan.startup.mode'='latest-offset', 'scan.bounded.mode'='unbounded') */")
	cluster.Produce(t, "t", `{"n":5}`)
	u.expectNext(stream, "5")
	for sql, want := range map[string]string{
		"FROM s a " + between:                                   "before its alias",
		"FROM copy " + between:                                  "a topic or a Kafka table",
		"WITH s AS (SELECT 1) FROM s " + between:                "a topic or a Kafka table",
		"INSERT INTO s " + between + " (n) VALUES (1)":          "in FROM or JOIN",
		"FROM absent " + between:                                "does not exist",
		"FROM s /*+ OPTIONS('scan.startup.mod'='x') */":         "'scan.startup.mode'",
		"FROM s /*+ OPTIONS('scan.startup.mode') */":            `expected "="`,
		"FROM s /*+ OPTIONS( */":                                "not of the form",
		"FROM kafka.t /*+ OPTIONS('format'='json') */":          "needs a CREATE TABLE",
		"FROM demo.ticks " + boundedHint:                        "takes no options",
		"FROM s /*+ OPTIONS('scan.startup.mode'='timestamp')*/": "need each other",
	} {
		u.expectError(sql, want)
	}
}
