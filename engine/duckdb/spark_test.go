package duckdb

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// The answers of single statements are tested in package sparksql. These tests are of what is around them.

// inSpark returns the same session with tailgate.dialect=spark.
func (u *user) inSpark() *user {
	return &user{t: u.t, engine: u.engine, spec: u.spec, session: u.session, isSpark: true}
}

func TestWhatIsStoredKeepsItsDialect(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 5)
	s.run("CREATE VIEW power AS SELECT 5 ^ 2 AS n", "CREATE MACRO squared(x) AS x ^ 2",
		"CREATE MACRO nvl3(x) AS 'mine'")
	s.inSpark().run("CREATE VIEW bits AS SELECT 5 ^ 2 AS n", "CREATE TABLE t (k INT, n INT DEFAULT CAST(1.5 AS INT))",
		"CREATE MATERIALIZED VIEW halves AS SELECT who, sum(CAST(n / 2 AS INT)) ^ 1 AS n FROM sales GROUP BY who")
	s.awaitRows("FROM halves", "a|3")

	s.restart(func() { s.sell("a", 7) })
	s.awaitRows("FROM halves", "a|4")
	s.run("INSERT INTO t (k) VALUES (1)")
	const read = "SELECT power.n, bits.n, t.n, squared(bits.n), nvl3(1) FROM power, bits, t"
	for _, reader := range []*user{s.user, s.inSpark(), s.readOnly(), s.readOnly().inSpark()} {
		reader.expect(read, "25|7|1|49|mine")
	}
}

func TestSparksDialectOnStreams(t *testing.T) {
	t.Parallel()
	plain, cluster := newLongTopic(t, someNoon)
	u := plain.inSpark()
	for sql, want := range map[string]int64{
		"SELECT * FROM s WHERE p IN (0, 2) AND o BETWEEN 10 AND 19":                         20,
		"SELECT * FROM s WHERE p = '1' AND o >= 100 - 2":                                    2,
		"SELECT * FROM s WHERE ts >= '2024-03-31 13:30:00'":                                 30,
		"SELECT * FROM s WHERE ts >= TIMESTAMP '2024-03-31 13:30:00'":                       30,
		"SELECT * FROM s WHERE ts > current_timestamp() - INTERVAL 5 MINUTES":               0,
		"SELECT * FROM s WHERE ltz > TIMESTAMP '2024-03-31 13:34:30'":                       15,
		"SELECT value FROM kafka.t WHERE partition = 1 AND offset = 42":                     1,
		"SELECT * FROM kafka.t " + boundedHint + " WHERE timestamp > '2024-03-31 13:38:30'": 3,
	} {
		if got := u.rowsRead(sql); got != want {
			t.Errorf("%s: read %d rows, want %d", sql, got, want)
		}
	}
	u.expect("SELECT offset FROM kafka_snapshot.t WHERE partition = 0 ORDER BY offset DESC LIMIT 2", "99 98")
	u.expect("SELECT count(*) DIV 7 FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' HOUR)) "+
		"GROUP BY window_start, window_end ORDER BY window_start", "25 17")

	cluster.CreateTopic(t, "n", 1)
	u.run(cluster.DDL("numbers", "n", "n INT, tags ARRAY<STRING>, ts TIMESTAMP(3) METADATA FROM 'timestamp' VIRTUAL, "+
		"WATERMARK FOR ts AS ts"), "INSERT INTO numbers VALUES (1.9, array('a', 'b'))")
	followed := u.open("SELECT n ^ 3, tags[1], t FROM numbers LATERAL VIEW explode(tags) x AS t WHERE t = 'a'")
	u.expectNext(followed, "2|b|a")
	live := u.fold("SELECT tags[0], sum(n), avg(n * 1.5), count(*) FROM numbers GROUP BY tags[0] HAVING sum(n) > 0")
	live.expectRows([]string{"a|1|1.5|1"})
	u.run("INSERT INTO numbers SELECT 5 / 2, array('a', 'c')")
	u.expectNext(followed, "1|c|a")
	live.expectRows([]string{"a|3|2.25|2"})
	u.fold("SELECT sum(n) FROM TABLE(TUMBLE(TABLE numbers, DESCRIPTOR(ts), INTERVAL '1000' DAY)) " +
		"GROUP BY window_start, window_end").expectRows([]string{"3"})

	cluster.CreateTopic(t, "h", 1)
	cluster.ProduceRecords(t, &kgo.Record{Topic: "h", Headers: []kgo.RecordHeader{{Key: "k", Value: []byte("v")}}})
	u.expect("SELECT headers[0].value, h.headers[0].key FROM kafka_snapshot.h", "v|k")
	u.expect("SELECT headers[0].value FROM kafka.h "+boundedHint, "v")
	u.expectError("SELECT * FROM kafka.absent", "absent")
}

func TestSparksDialectAsksNothingThatTheGuardRefuses(t *testing.T) {
	t.Parallel()
	owner := newUser(t, "")
	fill := withThingsToWrite(owner)
	u := owner.inSpark()
	u.expect(fill("SELECT sum(a) DIV 3 FROM read_csv($file, header = true, types = {'a': 'INT'})"), "1")
	u.expect(fill("SELECT max(b) FROM $file"), "4")
	private := filepath.Join(owner.spec.StateDir, "private.csv")
	testkit.Must(t, os.WriteFile(private, []byte("secret\n1\n"), 0o600))
	_, want := owner.try("SELECT x FROM read_csv('" + private + "')")
	u.expectError("SELECT x FROM read_csv('"+private+"')", want.Error())

	owner.run("CREATE SEQUENCE counter", "CREATE MACRO next_one() AS nextval('counter')", "SELECT next_one()")
	before := owner.run("SELECT currval('counter')")
	reader := owner.readOnly().inSpark()
	reader.expectRefusedWrite("SELECT * FROM generate_series(system.main.nextval('counter'))")
	reader.expectRefusedWrite("SELECT next_one()")
	owner.expect("SELECT currval('counter')", before)
}

func TestSparksDialectComputesAnArgumentOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, "").inSpark()
	const depth = 20 // Each cast uses its argument several times.
	u.expect("SELECT "+strings.Repeat("CAST(CAST(", depth)+"id"+strings.Repeat(" AS DOUBLE) AS STRING)", depth)+
		" FROM range(1, 2)", "1.0")
	// If the value were drawn again for the result, a quarter of these would be true.
	u.expect("SELECT count(*) FROM range(1000) WHERE nullif(system.main.random() < 0.5, true)", "0")
}

func TestTheLogNamesWhatSparkMeansDifferently(t *testing.T) {
	t.Parallel()
	owner := newUser(t, "")
	owner.run("CREATE TABLE t AS SELECT 1 AS n, 'a' AS s, [1, 2] AS a")
	logOf := func(u *user, sql string) string {
		u.run(sql)
		return u.log.String()
	}
	for sql, want := range map[string]string{
		"SELECT a[1], a[2] FROM t":                             "an index in [ ]",
		"SELECT split(s, '\\\\|')[(1)] FROM t":                 "split; an index in [ ]",
		"SELECT CAST(1.5 AS INT), 5 ^ 2":                       "a cast of a fraction to a whole number; ^",
		"SELECT current_date - INTERVAL 7 DAY":                 "arithmetic on dates",
		"SELECT to_date('2024-03-01') - to_date('2024-01-01')": "arithmetic on dates",
		"SELECT 1L":       "a number's suffix",
		"SELECT 2.01 / 2": "/ by zero or of decimals",
		"SELECT concat(s, 'b') FROM t ORDER BY n DESC, s":    "concat; the place of NULL in an ascending order",
		"CREATE TABLE c (d DECIMAL, s CHAR(3))":              "DECIMAL without a precision; the length of CHAR and VARCHAR",
		"SELECT extract(dow FROM DATE '2024-01-31')":         "extract",
		"SELECT CAST('2024-01-01 00:00:00+02' AS TIMESTAMP)": "a zone in a TIMESTAMP",
	} {
		log := logOf(owner.another(), sql)
		testkit.Contains(t, log, ": "+want+". ", "SET tailgate.dialect=spark")
		testkit.Equal(t, strings.Count(log, "\n"), 1)
	}
	for _, sql := range []string{
		"SELECT 1", "SELECT 7 / 2, CAST('5' AS INT), concat('a', 1), [1], '[1] ^'", "SELECT upper(s), substr(s, 1, 2) FROM t",
		"SELECT split(s, ','), log(2, n), count(*) FROM t GROUP BY ALL ORDER BY count(*), 1 DESC, 2 NULLS FIRST",
		"CREATE TABLE d (a INT[], v FLOAT[3], d DECIMAL(5, 2))",
	} {
		testkit.Equal(t, logOf(owner.another(), sql), "")
	}
	testkit.Equal(t, logOf(owner.inSpark(), "SELECT 5 ^ 2"), "")
}
