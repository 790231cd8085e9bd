package duckdb

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func valuesIn(t *testing.T, cluster *kafkatest.Cluster) (values []string) {
	t.Helper()
	for _, record := range cluster.Committed(t, "t") {
		values = append(values, string(record.Value))
	}
	return values
}

func TestInsertWritesWhatOtherConsumersRead(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", "id BIGINT, note STRING, amount DECIMAL(30,2), "+
		"twice AS id * 2, `offset` BIGINT METADATA VIRTUAL, "+
		"ts TIMESTAMP(3) METADATA FROM 'timestamp', headers MAP<STRING, STRING> METADATA",
		bounded, "'key.format'='raw', 'key.fields'='id'"))
	result := u.open(`INSERT INTO s VALUES ` +
		`(1, 1, 1234567890123456789012345678.9, '2024-01-01 00:00:00.5', map('h', 'v')), ` +
		`('2', 2.5, 1e2, NULL, NULL)`)
	testkit.Equal(t, result.Info().RowsAffected, 2)
	u.run(`INSERT INTO TABLE default.s (NOTE, id) VALUES ('é"\\', 3)`,
		"WITH x AS (SELECT 4 AS n) INSERT INTO s (id) SELECT n FROM x")
	testkit.Equal(t, valuesIn(t, cluster), []string{
		`{"id":1,"note":"1","amount":1234567890123456789012345678.90}`, `{"id":2,"note":"2.5","amount":100.00}`,
		`{"id":3,"note":"é\"\\","amount":null}`, `{"id":4,"note":null,"amount":null}`,
	})
	first := cluster.Committed(t, "t")[0]
	testkit.Equal(t, first.Key, []byte{0, 0, 0, 0, 0, 0, 0, 1})
	testkit.Equal(t, first.Timestamp.UnixMilli(), 1704067200500)
	testkit.Equal(t, first.Headers, []kgo.RecordHeader{{Key: "h", Value: []byte("v")}})
}

func TestInsertFromQueries(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.run(cluster.DDL("s", "new", "n INT", bounded))
	for _, c := range []struct {
		query string
		count int64
	}{
		{"FROM range(50000)", 50_000},
		{"SELECT n + 1 FROM s", 50_000},
		{"SELECT id FROM demo.ticks LIMIT 2", 2},
		{"(SELECT 1 WHERE false)", 0},
	} {
		testkit.Equal(t, u.open("INSERT INTO s "+c.query).Info().RowsAffected, c.count)
	}
	u.run("CREATE TABLE snapshot AS SELECT * FROM s")
	u.expect("SELECT count(*), sum(n)::BIGINT FROM snapshot", "100002|2500000003")
}

func TestKeysGoWhereJavaWouldPutThem(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 7)
	u.run("INSERT INTO kafka.t SELECT 'key' || range, range FROM range(200)",
		"INSERT INTO kafka.t (key) VALUES ('tombstone')")
	java := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	records := cluster.Committed(t, "t")
	for _, record := range records {
		testkit.Equal(t, int(record.Partition), java.Partition(record, 7))
		testkit.Equal(t, record.Value == nil, string(record.Key) == "tombstone")
	}
	testkit.Equal(t, len(records), 201)
}

func TestRefusedInsertWritesNothing(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(
		cluster.DDL("s", "t", "a INT NOT NULL, b STRING, c AS a + 1"),
		"CREATE VIEW v AS FROM s",
		cluster.DDL("many", "t;u", "a INT"),
	)
	for sql, want := range map[string]string{
		"INSERT INTO s VALUES (1), (2)":                   "1 values for the 2 columns a, b",
		"INSERT INTO s SELECT 1, 2, 3":                    "3 values for the 2 columns",
		"INSERT INTO s VALUES (1, 'x'), ('one', 'y')":     "Could not convert",
		"INSERT INTO s VALUES (1, 'x'), (NULL, 'y')":      "Row 2 cannot be written: a is NOT NULL",
		"INSERT INTO s (b) VALUES ('x')":                  "a needs a value",
		"INSERT INTO s (a, c) VALUES (1, 2)":              "column c",
		"INSERT INTO s VALUES (1, 'x') RETURNING a":       "RETURNING",
		"INSERT INTO s BY NAME SELECT 1 AS a":             "BY NAME",
		"INSERT INTO s SELECT id, symbol FROM demo.ticks": "without a LIMIT",
		"INSERT INTO v VALUES (1, 'x', 2)":                "not an table",
		"INSERT INTO many VALUES (1)":                     "several topics",
		"INSERT INTO demo.ticks (id) VALUES (1)":          "no rows",
		"INSERT INTO kafka.typo VALUES ('k', 'v')":        `Topic "typo" does not exist`,
		"INSERT OVERWRITE s VALUES (1, 'x', 2)":           "base table",
		"EXPLAIN INSERT INTO s VALUES (1, 'x')":           "not an table",
	} {
		u.expectError(sql, want)
	}
	u.run("BEGIN")
	u.expectError("INSERT INTO s VALUES (1, 'x')", "cannot be rolled back")
	u.run("ROLLBACK", "CREATE TEMP TABLE s (a INT)", "INSERT INTO s VALUES (1)")
	readOnly := newUser(t, fmt.Sprintf("kafka_clusters: {kafka: {brokers: [%q], read_only: true}}", cluster.Broker))
	readOnly.expectError("INSERT INTO kafka.t VALUES ('k', 'v')", "read_only")
	testkit.Equal(t, valuesIn(t, cluster), nil)
}

func TestInsertThatFailsHalfwaySaysWhatWasWritten(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", "n INT NOT NULL"))
	_, err := u.try("INSERT INTO s SELECT nullif(range, 5000) FROM range(6000)")
	testkit.Fails(t, err, "Row 5001", fmt.Sprintf("%d rows had been written", len(valuesIn(t, cluster))))
}

func TestInsertRepeatsOnlyWhatWasTurnedAway(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.ProduceResponse)
		refused := []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotLeaderForPartition.Code}}
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: refused}}
		return reply, nil, true
	})
	u.run("INSERT INTO kafka.t VALUES (NULL, 'once')")
	cluster.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, errors.New("drop the connection"), true
	})
	u.expectError("INSERT INTO kafka.t VALUES (NULL, 'lost')", "may or may not be stored")
	testkit.Equal(t, strings.Join(valuesIn(t, cluster), " "), "once")
}

func TestEverySpellingOfAnInsertFindsItsStream(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	declare := func(name string) string { return cluster.DDL(name, "t", "n INT") }
	u.run("CREATE DATABASE shop", declare("s"), declare("shop.orders"), declare("`a.b ``c`"), declare("main.m"),
		strings.Replace(declare("passing"), "TABLE", "TEMPORARY TABLE", 1))
	var want []string
	for n, sql := range []string{
		"insert into S values (%d)",
		"/* first */ INSERT\nINTO TABLE `s`(`N`) SELECT %d;",
		"WITH w AS (SELECT %d), `insert` AS (FROM w) INSERT INTO s (n) FROM `insert`",
		"INSERT INTO s (SELECT %d)",
		"INSERT INTO default.s VALUES (%d)",
		"INSERT INTO tailgate.s VALUES (%d)",
		"INSERT INTO Tailgate . `shop` . ORDERS VALUES (%d)",
		"INSERT INTO `a.b ``c` VALUES (%d)",
		"INSERT INTO m VALUES (%d)",
		"INSERT INTO passing VALUES (%d)",
		"INSERT INTO temp.passing VALUES (%d)",
		"INSERT INTO main.passing VALUES (%d)",
		"INSERT INTO temp.main.passing VALUES (%d)",
		`INSERT INTO KAFKA.T (value) VALUES ('{"n":%d}')`,
	} {
		u.run(fmt.Sprintf(sql, n))
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	u.dialect = engine.NativeDialect
	u.run(`INSERT INTO "shop"."orders" ("n") VALUES (-1)`)
	testkit.Equal(t, valuesIn(t, cluster), append(want, `{"n":-1}`))
}

// A session remembers which names mean tables, so each step here follows an INSERT under the same name.
func TestInsertFollowsWhatItsTargetMeansAtTheMoment(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	other := u.another()
	declare, create := cluster.DDL("s", "t", "n INT"), "CREATE TABLE s (n INT)"
	inTopic := 0
	insert := func(wantInTopic bool) {
		t.Helper()
		u.run("INSERT INTO s VALUES (1)")
		if wantInTopic {
			inTopic++
		}
		testkit.Equal(t, len(valuesIn(t, cluster)), inTopic)
	}
	toTable, toTopic := func() { t.Helper(); insert(false) }, func() { t.Helper(); insert(true) }

	u.run(create, "CREATE DATABASE shop", cluster.DDL("shop.s", "t", "n INT"))
	toTable()
	u.run("USE shop")
	toTopic()
	u.run("CREATE TEMP TABLE s (n INT)")
	toTable()
	u.run("DROP TABLE s")
	toTopic()
	u.run("USE default")

	// Another session's DDL counts from its COMMIT.
	other.run("BEGIN", "DROP TABLE s", declare)
	u.run("INSERT INTO s SELECT 1 WHERE false")
	other.run("COMMIT")
	toTopic()

	// A ROLLBACK brings the stream back.
	u.run("BEGIN", "DROP TABLE s", create)
	toTable()
	u.run("ROLLBACK")
	toTopic()

	// A transaction does not see what is committed meanwhile, and the statements after it do.
	u.run("DROP TABLE s", create, "BEGIN", "FROM s")
	other.run("DROP TABLE s", declare)
	u.expectError("INSERT INTO s VALUES (1)", "dropped by a different transaction")
	u.run("ROLLBACK")
	toTopic()

	u.run("DROP TABLE s", create, "ALTER VIEW shop.s RENAME TO renamed", "USE shop", create)
	toTable()
	other.run("DROP TABLE shop.s")
	u.expectError("INSERT INTO s VALUES (1)", "does not exist")
	other.run("EXPLAIN ANALYZE ALTER VIEW shop.renamed RENAME TO s")
	toTopic()
}

func TestInsertFindsATopicThatWasMissingBefore(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.expectError("INSERT INTO kafka.t VALUES ('k', 'early')", `Topic "t" does not exist`)
	cluster.CreateTopic(t, "t", 1)
	u.run("INSERT INTO kafka.t VALUES ('k', 'late')")
	testkit.Equal(t, valuesIn(t, cluster), []string{"late"})
}

func TestInsertIntoAViewAbortsItsTransaction(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run("CREATE TABLE kept (n INT)")
	for _, declare := range []string{cluster.DDL("s", "t", "n INT"), "CREATE TEMP VIEW s AS FROM kept"} {
		u.run("BEGIN", "INSERT INTO kept VALUES (1)", declare)
		u.expectError("WITH w AS (SELECT 1) INSERT INTO s FROM w", "s is a view or a Kafka table")
		u.expectError("COMMIT", "rolled back")
	}
	u.expect("SELECT count(*) FROM kept", "0")
	testkit.Equal(t, valuesIn(t, cluster), nil)
}

// Both sources would be valid between the brackets of the query that computes the rows.
func TestInsertIntoAStreamMustBeValidAsWritten(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", "n INT"), "CREATE TABLE a AS SELECT 1 AS n")
	u.expectError("INSERT INTO s SELECT 1) UNION (SELECT 2", "Parser Error")
	u.expectError("INSERT INTO s a JOIN a b USING (n)", "Parser Error")
	testkit.Equal(t, valuesIn(t, cluster), nil)
}
