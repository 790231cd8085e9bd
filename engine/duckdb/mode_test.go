package duckdb

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func newSmallTopic(t *testing.T, values ...string) (*user, *kafkatest.Cluster) {
	t.Helper()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 3)
	cluster.Produce(t, "t", values...)
	return u, cluster
}

// timesLogged runs a statement in a new session, and counts a text in its log.
func (u *user) timesLogged(sql, text string) int {
	u.t.Helper()
	other := u.another()
	other.mode = u.mode
	other.run(sql)
	return strings.Count(other.log.String(), text)
}

func TestAutoModeSaysWhenItReadsATopicAsItStands(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t, "a", "b", "a")
	cluster.CreateTopic(t, "copy", 1)
	for _, sql := range []string{
		"SELECT value, count(*) FROM kafka.t GROUP BY value",
		"FROM kafka.t a JOIN kafka.t b USING (value)",
		"SELECT count(*) FROM kafka.t WHERE `offset` BETWEEN 1 AND 1000",
		"SELECT count(*) FROM (FROM kafka.t LIMIT 200)",
		"SELECT count(*) FROM kafka.t /*+ OPTIONS('scan.startup.mode'='earliest-offset') */",
		"PIVOT (SELECT value FROM kafka.t) ON value",
		"SUMMARIZE kafka.t",
		"CREATE TABLE local AS FROM kafka.t",
		"INSERT INTO local FROM kafka.t LIMIT 200",
		"INSERT INTO kafka.copy SELECT key, value FROM kafka.t",
	} {
		if got := u.timesLogged(sql, `reads topic "t" as it stands`); got != 1 {
			t.Errorf("%s: logged %d times", sql, got)
		}
	}
	u.expect("SELECT (SELECT count(*) FROM local), count(*) FROM kafka.copy", "6|3")
	u.expect("SELECT count(*) FROM kafka.t WHERE `offset` BETWEEN 1 AND 1000", "2")
	u.expect("SELECT count(*) FROM (FROM kafka.t LIMIT 2)", "2")
	for _, sql := range []string{
		"FROM kafka.t LIMIT 1",
		"SELECT count(*) FROM kafka.t " + boundedHint,
		"EXPLAIN SELECT count(*) FROM kafka.t",
		"CREATE VIEW v AS SELECT count(*) FROM kafka.t",
	} {
		testkit.Equal(t, u.timesLogged(sql, "as it stands"), 0)
	}
}

func TestAutoModeFixesAllEndsAtTheStart(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t, "old")
	result := u.open("SELECT '' FROM range(500000) UNION ALL SELECT value FROM kafka.t")
	cluster.Produce(t, "t", "new")
	rows, err := u.read(result, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, rows[500000:], []string{"old"})
	u.run("INSERT INTO kafka.t SELECT key, value FROM kafka.t")
	u.expect("SELECT count(*) FROM kafka.t", "4")
}

func TestSnapshotModeEndsEveryReadButAHintedOne(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t, "a", "b")
	u.run(cluster.Table("s", "v STRING", "'connector'='kafka', 'topic'='t', 'format'='raw'",
		"'scan.bounded.mode'='unbounded'"),
		"CREATE VIEW v AS SELECT value FROM kafka.t")
	u.mode = engine.SnapshotMode
	for _, sql := range []string{"SELECT value FROM kafka.t LIMIT 200", "FROM v", "FROM s"} {
		u.expect(sql, "a b")
		testkit.Equal(t, u.open(sql).Info().Unbounded, false)
	}
	testkit.Equal(t, u.timesLogged("SELECT count(*) FROM v", "as it stands"), 0)
	testkit.Equal(t, u.open("FROM demo.ticks").Info().Unbounded, true)

	const following = "kafka.t /*+ OPTIONS('scan.bounded.mode'='unbounded') */"
	stream := u.open("SELECT value FROM " + following)
	cluster.Produce(t, "t", "c")
	u.expectNext(stream, "a b c")
	u.expectError("SELECT count(*) FROM "+following, "endless", "LIMIT")
	u.mode = engine.FollowMode
	u.expect("SELECT count(*) FROM kafka.t "+boundedHint, "3")
	u.expectError("SELECT count(*) FROM (FROM kafka.t LIMIT 1)", "tailgate.stream.mode", "kafka_snapshot.t")
}

func TestAnEmptyReadFromTheLatestOffsetIsExplained(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t, "{}")
	u.run(cluster.DDL("s", "t", "n INT", "'scan.startup.mode'='latest-offset'"))
	u.expect("SELECT count(*) FROM s", "0")
	testkit.Contains(t, u.log.String(), "starts at its latest offset", "earliest-offset")
}

func TestAnAggregateOverTicksNeedsALimit(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect("SELECT sum(id) FROM (FROM demo.ticks LIMIT 3)", "6")
	u.expect("SELECT sum(id) FROM (FROM demo.ticks WHERE id % 2 = 0 LIMIT 2)", "6")
	u.expect("WITH few AS (FROM demo.ticks LIMIT 2) SELECT count(*) FROM few a, few b", "4")
	u.expect("WITH every AS (FROM demo.ticks) SELECT count(*) FROM (FROM every LIMIT 2)", "2")
	u.expect("WITH every AS (FROM demo.ticks) SELECT count(*) FROM (FROM every LIMIT 2), (FROM every LIMIT 1)", "2")
	u.expect("WITH every AS MATERIALIZED (FROM demo.ticks) SELECT count(*) FROM (FROM every LIMIT 2)", "2")
	u.expect("SELECT count(*) FROM (FROM demo.ticks JOIN range(100) r(id) USING (id) LIMIT 2)", "2")
	u.run("CREATE TABLE few AS FROM demo.ticks LIMIT 2")
	u.expect("SELECT count(*) FROM few", "2")
	for _, sql := range []string{
		"SELECT count(*) FROM demo.ticks LIMIT 1",
		"SELECT count(*) FROM (FROM demo.ticks ORDER BY price LIMIT 3)",
		"SELECT count(*) FROM (FROM demo.ticks LIMIT 3), demo.ticks",
		"INSERT INTO few FROM demo.ticks",
	} {
		u.expectError(sql, "demo.ticks, which is endless", "LIMIT")
	}
}

func TestAFollowingQuerySaysOnceThatItHasCaughtUp(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t, "a", "b")
	testkit.Equal(t, u.timesLogged("FROM kafka.t LIMIT 2", "topic"), 0)
	testkit.Equal(t, u.timesLogged("FROM kafka.t WHERE `partition` = 1 LIMIT 0", "topic"), 0)
	testkit.Equal(t, u.timesLogged("FROM kafka.t WHERE `partition` = 0 AND `offset` < 2", "topic"), 0)

	stream := u.open("SELECT value FROM kafka.t LIMIT 4")
	testkit.Contains(t, u.log.String(), "The LIMIT is more than the 2 records", "kafka_snapshot.t")
	u.expectNext(stream, "a b")
	rest := make(chan string)
	go func() {
		rows, err := u.read(stream, toTheEnd)
		rest <- fmt.Sprint(rows, err)
	}()
	testkit.Eventually(t, "it has caught up", func() bool { return strings.Contains(u.log.String(), "Caught up") })
	testkit.Eventually(t, "it has no lag", func() bool {
		last := u.progress.Load()
		return last != nil && last.Summary == "LAG: 0"
	})
	cluster.Produce(t, "t", "c")
	cluster.Produce(t, "t", "d")
	testkit.Equal(t, <-rest, "[c d] <nil>")
	testkit.Equal(t, strings.Count(u.log.String(), "Caught up"), 1)
	testkit.Contains(t, u.log.String(), "SET tailgate.stream.mode=snapshot, read kafka_snapshot.t, or put "+boundedHint)
}

func TestABoundedReadReportsItsProgress(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t)
	for range 6 {
		// Each of these fills a fetch.
		cluster.Produce(t, "t", noise(900<<10))
	}
	result := u.open("SELECT `offset` FROM kafka.t " + boundedHint)
	u.expectNext(result, "0")
	testkit.Eventually(t, "a part has been reported", func() bool {
		last := u.progress.Load()
		return last != nil && last.Fraction > 0 && last.Fraction < 1
	})
	testkit.Equal(t, len(u.progress.Load().Rows[0]), 9)
	_, err := u.read(result, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, u.progress.Load().Summary, "RECORDS: 6/6")
}

// noise returns text that compresses badly.
func noise(size int) string {
	r := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, size)
	for i := range text {
		text[i] = byte('!' + r.IntN(90))
	}
	return string(text)
}
