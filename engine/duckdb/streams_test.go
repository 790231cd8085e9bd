package duckdb

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const bounded = "'scan.bounded.mode'='latest-offset'"

func TestLimitAndOffsetCountAcrossBatches(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	limited := u.open("SELECT value FROM kafka.t LIMIT 3")
	skipping := u.open("SELECT t.value AS `offset` FROM kafka.t LIMIT 2 OFFSET 1")
	nested := u.open("WITH x AS (SELECT * FROM kafka.t LIMIT 3) SELECT upper(value) FROM x LIMIT 5")
	cluster.Produce(t, "t", "a", "b")
	u.expectNext(limited, "a b")
	u.expectNext(skipping, "b")
	u.expectNext(nested, "A B")
	cluster.Produce(t, "t", "c", "d")
	for result, want := range map[engine.Result]string{limited: "c", skipping: "c", nested: "C"} {
		rows, err := u.read(result, toTheEnd)
		testkit.Must(t, err)
		testkit.Equal(t, rows, []string{want})
	}
	u.expect("SELECT * FROM kafka.t LIMIT 0", "")
}

// Each query runs over a stream that arrives in several batches, and over a table with the same rows.
func TestAdmittedQueriesEqualTheSameQueryOnATable(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.run(
		"CREATE TABLE c AS SELECT range AS k, 'name' || range AS name FROM range(0, 20, 2)",
		"INSERT INTO c VALUES (2, 'again')",
		"CREATE MACRO twice(x) AS 2 * x",
	)
	for i, query := range []string{
		"SELECT twice(id), k FROM $s WHERE k > 3 OR id % 7 = 0",
		"SELECT id, name FROM $s s JOIN c USING (k)",
		"SELECT id, name FROM c JOIN $s s USING (k)",
		"SELECT id, name FROM $s s LEFT JOIN c USING (k)",
		"SELECT id, name FROM c RIGHT JOIN $s s USING (k)",
		"SELECT id, name FROM $s s LEFT JOIN c ON s.k + c.k = 9 OR s.k = 0",
		"SELECT id, c.k FROM $s s ASOF JOIN (SELECT DISTINCT k FROM c) c ON s.k >= c.k",
		"SELECT id FROM $s s ANTI JOIN c USING (k)",
		"SELECT id, k IN (SELECT k FROM c) FROM $s",
		"SELECT id FROM $s s WHERE NOT EXISTS (SELECT 1 FROM c WHERE c.k = s.k + 1)",
		"SELECT id, (SELECT count(*) FROM c WHERE c.k < s.k), (SELECT max(k) FROM c) FROM $s s",
		"SELECT id, n FROM $s JOIN (SELECT k, count(*) AS n FROM c GROUP BY k ORDER BY k LIMIT 4) USING (k)",
		"WITH x AS (SELECT id, [k, id] AS l FROM $s) SELECT id, e FROM x, unnest(l) u(e)",
		"WITH x AS (SELECT * FROM $s) SELECT id, e FROM x, unnest([k, id]) u(e)",
		"SELECT unnest([id, k]) FROM $s",
		"SELECT id, n FROM $s LEFT JOIN (VALUES (1, 'a'), (2, 'b')) v(k, n) USING (k)",
		"SELECT id, e FROM $s, LATERAL (VALUES (id), (k)) v(e)",
	} {
		topic := fmt.Sprint("s", i)
		cluster.CreateTopic(t, topic, 1)
		u.run(cluster.DDL(topic, topic, "id INT, k INT"), "CREATE OR REPLACE TABLE copy (id INT, k INT)")
		stream := u.open(strings.ReplaceAll(query, "$s", topic))
		testkit.Equal(t, stream.Info().Unbounded, true)
		r := rand.New(rand.NewPCG(uint64(i), 0))
		var got []string
		for batch := range 4 {
			var messages, values []string
			for id := batch * 10; id < batch*10+10; id++ {
				k := r.IntN(20)
				messages = append(messages, fmt.Sprintf(`{"id":%d,"k":%d}`, id, k))
				values = append(values, fmt.Sprintf("(%d,%d)", id, k))
			}
			cluster.Produce(t, topic, messages...)
			u.run("INSERT INTO copy VALUES " + strings.Join(values, ","))
			want := strings.Fields(u.run(strings.ReplaceAll(query, "$s", "copy")))
			rows, err := u.read(stream, len(want)-len(got))
			testkit.Must(t, err)
			got = append(got, rows...)
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("%s:\n got %v\nwant %v", query, got, want)
			}
		}
		testkit.Equal(t, len(got) > 0, true)
		testkit.Must(t, stream.Close(t.Context()))
	}
}

func TestWhatWouldBeWrongPerBatchReadsTheTopicAsItStandsOrIsRefused(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"k":2}`, `{"k":1}`, `{"k":2}`)
	file := filepath.Join(u.spec.FilesDir, "c.csv")
	testkit.Must(t, os.WriteFile(file, []byte("k\n1\n"), 0o600))
	u.run(
		cluster.DDL("endless", "t", "k INT"),
		cluster.DDL("finite", "t", "k INT", bounded),
		"CREATE TABLE c AS SELECT 9 AS k",
		"CREATE VIEW endless_sum AS SELECT sum(k) FROM endless",
		"CREATE VIEW finite_sum AS SELECT sum(k) FROM finite",
	)
	u = u.as(admin) // For query().
	for _, c := range [][3]string{
		{"SELECT count(*) FROM $s", "an aggregate", "3"},
		{"SELECT round(geomean(k)) FROM $s", "an aggregate", "2"},
		{"SELECT * FROM $s_sum", "an aggregate", "5"},
		{"SELECT * FROM query('SELECT max(k) FROM $s')", "an aggregate", "2"},
		{"SELECT k FROM $s ORDER BY k LIMIT 2", "ORDER BY", "1 2"},
		{"SELECT DISTINCT k > 0 FROM $s", "DISTINCT", "true"},
		{"SELECT row_number() OVER () FROM $s", "a window", "1 2 3"},
		{
			"SELECT row_number() OVER () AS limit_rownum, (SELECT max(k) FROM c WHERE c.k > s.k) > 0 FROM $s s LIMIT 0",
			"a window",
			"",
		},
		{"SELECT c.k FROM c LEFT JOIN $s USING (k)", "unmatched rows", "9"},
		{"SELECT c.k FROM $s s RIGHT JOIN c ON s.k + c.k = 0 OR s.k = 0", "unmatched rows", "9"},
		{"SELECT k FROM $s FULL JOIN c USING (k) WHERE k = 9", "unmatched rows", "9"},
		{"SELECT k FROM c WHERE k NOT IN (SELECT k FROM $s)", "whole stream", "9"},
		{"SELECT k FROM $s a JOIN $s b USING (k) WHERE k = 1", "two streams", "1"},
		{"SELECT k FROM $s s JOIN finite USING (k) WHERE k = 1", "two streams", "1"},
		{"WITH x AS (FROM $s) SELECT k FROM x a JOIN x b USING (k) WHERE k = 1", "two streams", "1"},
		{"SELECT k FROM $s WHERE k = 1 UNION ALL SELECT 1", "UNION", "1 1"},
		{"SELECT k FROM c EXCEPT SELECT k FROM $s", "EXCEPT", "9"},
		{"SELECT k FROM (SELECT k FROM $s LIMIT 2) WHERE k = 2", "subquery's LIMIT", "2"},
		{"SELECT k + 1 FROM (SELECT k FROM $s OFFSET 2)", "OFFSET", "3"},
		{"SELECT k FROM $s LIMIT 100%", "not a constant", "2 1 2"},
		{"SELECT k > 0 FROM $s USING SAMPLE 1", "SAMPLE", "true"},
		{"SELECT k FROM $s JOIN '" + file + "' USING (k)", "a join with a file", "1"},
		{"WITH w AS (INSERT INTO c VALUES (8)) SELECT k FROM $s", "also writes", "2 1 2"},
		{"INSERT INTO c SELECT * FROM $s", "all of its input", ""},
	} {
		endless := strings.ReplaceAll(c[0], "$s", "endless")
		u.mode = engine.FollowMode
		u.expectError(endless, c[1], `topic "t"`, "SET tailgate.stream.mode=auto", bounded, "Flink engine")
		u.expect(strings.ReplaceAll(c[0], "$s", "finite"), c[2])
		u.mode = engine.AutoMode
		u.expect(endless, c[2])
	}
	u.expect("SELECT count(*) FROM c", "9")
}

func TestLookupJoinKeepsTheStreamsOrderAndSeesNewRows(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	r := rand.New(rand.NewPCG(3, 4))
	messages, ids := make([]string, 3000), make([]string, 3000)
	for i := range messages {
		messages[i], ids[i] = fmt.Sprintf(`{"id":%d,"k":%d}`, i, r.IntN(100_000)), strconv.Itoa(i)
	}
	cluster.Produce(t, "t", messages...)
	u.run(cluster.DDL("s", "t", "id INT, k INT"),
		"CREATE TABLE c AS SELECT range AS k, range % 2 AS odd FROM range(100000)")
	leftJoined := u.open("SELECT id FROM s LEFT JOIN (FROM c WHERE odd = 1) c USING (k) " +
		"WHERE odd IS DISTINCT FROM id + 5")
	u.expectNext(leftJoined, strings.Join(ids, " "))
	joined := u.open("SELECT id FROM c JOIN s USING (k)")
	u.expectNext(joined, strings.Join(ids, " "))
	u.run("INSERT INTO c VALUES (-1, 0)")
	cluster.Produce(t, "t", `{"id":-2,"k":-2}`, `{"id":-1,"k":-1}`)
	u.expectNext(joined, "-1")
}

func TestRedefinedTableFailsARunningQuery(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", "a INT"))
	stream := u.open("SELECT * FROM s")
	u.run("DROP TABLE s", cluster.DDL("s", "t", "a STRING"))
	cluster.Produce(t, "t", `{"a":1}`)
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, "redefined")
}

func TestReplacedViewCannotSlipPastTheAllowList(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run("CREATE VIEW v AS SELECT `offset` AS n FROM kafka.t")
	stream := u.open("FROM v")
	other := u.another()
	other.run("CREATE TABLE unrelated (a INT)")
	cluster.Produce(t, "t", "a")
	u.expectNext(stream, "0")
	other.run("CREATE OR REPLACE VIEW v AS SELECT count(*) AS n FROM kafka.t")
	cluster.Produce(t, "t", "b")
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, "redefined")
}

func TestBoundedReadIsOneQuery(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", append(strings.Fields(strings.Repeat(`{"n":1} `, 60_000)), "bad")...)
	u.run(cluster.DDL("s", "t", "n INT", bounded), "CREATE TABLE one AS SELECT 1 AS n")
	result := u.open("SELECT n, (SELECT random()) FROM s JOIN one USING (n)")
	u.another().run("DELETE FROM one")
	rows, err := u.read(result, toTheEnd)
	testkit.Fails(t, err, "offset 60000")
	testkit.Equal(t, []int{len(rows), len(slices.Compact(rows))}, []int{60_000, 1})
	u.expect("FROM s LIMIT 1 OFFSET 59999", "1")
	u.expectError("FROM s LIMIT 2 OFFSET 59999", "offset 60000")
}

func TestTransactionThatAStreamAbortedCanBeRolledBack(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run("CREATE TABLE w (a INT)", "BEGIN", "FROM w")
	u.expectError("FROM kafka.t", "not visible in a transaction")
	u.run("ROLLBACK", "BEGIN")
	stream := u.open("SELECT value::INT FROM kafka.t")
	u.run("USE demo")
	cluster.Produce(t, "t", "x")
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, "Conversion")
	u.run("ROLLBACK")
	u.expect("SELECT current_schema()", "demo")
}

func TestDropTableTakesTheTemporaryTableThatHidesAStream(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.run(cluster.DDL("s", "t", "a INT"), "CREATE TEMP TABLE s (b INT)", "DROP TABLE s")
	u.expect("SHOW COLUMNS FROM s", "a")
}

func TestAComputedColumnMayEscapeALikePattern(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"s":"a_b"}`, `{"s":"axb"}`)
	u.run(cluster.DDL("s", "t", `s STRING, m AS s LIKE 'a\_%'`, bounded))
	u.expect("FROM s", "a_b|true axb|false")
}

func TestDeclaredTablesActLikeTables(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"a":1}`)
	ddl := cluster.DDL("`my stream`", "t", "a INT COMMENT 'it''s \\'a\\''")
	u.run(ddl, strings.Replace(ddl, "TABLE", "TABLE IF NOT EXISTS", 1), "CREATE VIEW v AS FROM `my stream`",
		strings.Replace(cluster.DDL("mine", "t", "a INT"), "TABLE", "TEMPORARY TABLE", 1))
	u.expectError(ddl, "already exists")
	u.expect("SHOW TABLES", "mine my stream v")
	u.expect("SELECT * FROM v LIMIT 1", "1")
	u.expect("SELECT * FROM mine LIMIT 1", "1")
	u.another().expect("SHOW TABLES LIKE 'm*'", "my stream")
	u.expectError("DROP TABLE v", "View")
	u.run("DROP VIEW v", "DROP TABLE IF EXISTS default.`MY STREAM`", "DROP TABLE mine")
	u.expect("SHOW TABLES", "")
}

func TestBadDDLNamesTheCause(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	good := cluster.DDL("s", "t", "a INT")
	for ddl, want := range map[string]string{
		cluster.DDL("s", "t", "a INT", "'scan.startup.mod'='x'"):              "'scan.startup.mode'",
		cluster.DDL("s", "t", "a INT", "'scan.startup.mode'='group-offsets'"): "needs 'properties.group.id'",
		cluster.DDL("s", "t", "a INT", "'scan.startup.mode'='timestamp'"):     "need each other",
		cluster.DDL("s", "t", "a INT", "'topic'='u'"):                         "given twice",
		cluster.DDL("s", "t,u", "a INT"):                                      "not the name of a topic",
		cluster.DDL("s", "t", "a INT, A INT"):                                 "declared twice",
		cluster.DDL("s", "t", "a INT b INT"):                                  `but found "b"`,
		cluster.DDL("s", "t", "a MULTISET<INT>"):                              "MULTISET",
		cluster.DDL("s", "t", "a MAP<INT, INT>"):                              "must be STRING",
		cluster.DDL("s", "t", "a DECIMAL(39,2)"):                              "precision",
		cluster.DDL("s", "t", "a INT, b AS c + 1"):                            `"c" not found`,
		cluster.DDL("s", "t", "a INT, PRIMARY KEY (a)"):                       "NOT ENFORCED",
		cluster.DDL("s", "t", "a INT METADATA"):                               "metadata key 'a'",
		cluster.DDL("s", "t", "a INT METADATA FROM 'timestamp'"):              "must be TIMESTAMP",
		cluster.DDL("s", "t", "a "+strings.Repeat("ARRAY<", 100)):             "nested",
		strings.Replace(good, "'json'", "'avro'", 1):                          "'avro' is not supported",
		strings.Replace(good, "'kafka'", "'jdbc'", 1):                         "'jdbc' is not supported",
		strings.Replace(good, ", 'format'='json'", "", 1):                     "'format' is missing",
		strings.Replace(good, cluster.Broker, "127.0.0.1:1", 1):               "not a configured Kafka cluster",
	} {
		u.expectError(ddl, want)
	}
	u.expect("SHOW TABLES", "")
	u.run(strings.Replace(good, "127.0.0.1", "localhost", 1))
}
