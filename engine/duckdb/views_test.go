package duckdb

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	createTotals = "CREATE MATERIALIZED VIEW totals AS SELECT who, sum(n)::INT AS total FROM sales GROUP BY who"
	readTotals   = "FROM totals ORDER BY who"
)

// viewServer is an engine with the Kafka table sales, which can be started again on its directory.
type viewServer struct {
	*user
	cluster *kafkatest.Cluster
	stop    func()
}

// newViewServer takes more keys of the Kafka cluster.
func newViewServer(t *testing.T, keys ...string) *viewServer {
	t.Helper()
	s := &viewServer{cluster: kafkatest.StartFake(t)}
	s.cluster.CreateTopic(t, "sales", 1)
	keys = append(keys, fmt.Sprintf("brokers: [%q]", s.cluster.Broker))
	s.start(t, testSpec(t, "kafka_clusters: {kafka: {"+strings.Join(keys, ", ")+"}}"))
	s.run(s.cluster.DDL("sales", "sales", "who STRING, n INT"))
	return s
}

func (s *viewServer) start(t *testing.T, spec engine.Spec) {
	e := startEngine(t, spec)
	s.stop = sync.OnceFunc(func() { testkit.Must(t, e.Close(context.Background())) })
	t.Cleanup(s.stop)
	s.user = (&user{t: t, engine: e, spec: spec}).as(engine.SessionInfo{User: "ada"})
}

// restart closes the engine, calls whileDown, and opens it again. Any other session must have been closed.
func (s *viewServer) restart(whileDown func()) {
	s.leave()
	s.stop()
	whileDown()
	s.start(s.t, s.spec)
}

func (s *viewServer) sell(who string, n int) {
	s.cluster.Produce(s.t, "sales", fmt.Sprintf(`{"who": %q, "n": %d}`, who, n))
}

// awaitRows waits until a query gives these rows.
func (u *user) awaitRows(sql, want string) {
	u.t.Helper()
	var got string
	defer func() {
		if got != want {
			u.t.Logf("%s gave %s; the views are %s", sql, got, u.run("SHOW MATERIALIZED VIEWS"))
		}
	}()
	testkit.Eventually(u.t, sql+" gives "+want, func() bool {
		got = u.run(sql)
		return got == want
	})
}

// awaitShown waits until a view's row of SHOW MATERIALIZED VIEWS has this text, and returns that row.
func (u *user) awaitShown(name, part string) (row string) {
	u.t.Helper()
	defer func() {
		if !strings.Contains(row, part) {
			u.t.Logf("the view is %s", row)
		}
	}()
	testkit.Eventually(u.t, name+" shows "+part, func() bool {
		row = u.run("SHOW MATERIALIZED VIEWS LIKE '" + name + "'")
		return strings.Contains(row, part)
	})
	return row
}

// viewStore returns the name of the schema with the views' tables, or "".
func (u *user) viewStore() string {
	return u.run("SELECT schema_name FROM system.main.duckdb_sequences() WHERE schema_name LIKE 'tailgate%'")
}

func TestViewFollowsItsTopicAcrossRestarts(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.sell("a", 2)
	testkit.Equal(t, s.viewStore(), "")
	s.run(createTotals+" EMIT CHANGES", "CREATE MATERIALIZED VIEW landed (buyer) AS FROM sales WHERE n > 1")
	s.awaitRows(readTotals, "a|3")
	s.sell("b", 4)
	s.awaitRows(readTotals, "a|3 b|4")
	s.awaitShown("totals", "totals|default|ada|running|0|2|20")

	s.restart(func() { s.sell("a", 10) })
	s.awaitRows(readTotals, "a|13 b|4")
	s.awaitRows("SELECT buyer, n FROM landed ORDER BY n", "a|2 b|4 a|10")

	s.run("ALTER MATERIALIZED VIEW totals SUSPEND")
	s.restart(func() { s.sell("b", 100) })
	s.awaitRows("SELECT count(*) FROM landed", "4")
	s.awaitShown("totals", "|suspended|(null)|2|20")
	s.expect(readTotals, "a|13 b|4")
	s.run("ALTER MATERIALIZED VIEW totals RESUME")
	s.awaitRows(readTotals, "a|13 b|104")

	s.run("DROP MATERIALIZED VIEW landed", "DROP MATERIALIZED VIEW IF EXISTS landed", "DROP MATERIALIZED VIEW totals")
	s.expect("SHOW MATERIALIZED VIEWS", "")
	testkit.Equal(t, s.viewStore(), "")
	s.expect("SELECT count(*) FROM system.main.duckdb_functions() WHERE macro_definition LIKE '%tailgate_views%'", "0")
	s.run(createTotals)
	s.awaitRows(readTotals, "a|13 b|104")
}

func TestViewCountsEachRecordOnceThroughStops(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run(createTotals)
	// Each statement is cancelled a little later than the last, so that views are stopped at all stages of a step.
	for delay := range 30 {
		s.sell("a", 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(delay)*2*time.Millisecond)
		action := []string{"RESUME", "RESUME", "SUSPEND", "RESUME", "REBUILD"}[delay%5]
		request := engine.Request{SQL: "ALTER MATERIALIZED VIEW totals " + action, Log: func(string) {}}
		_, err := s.session.Execute(ctx, request)
		if ctx.Err() == nil {
			testkit.Must(t, err)
		}
		cancel()
	}
	s.sell("z", 1)
	s.run("ALTER MATERIALIZED VIEW totals RESUME")
	s.awaitRows(readTotals, "a|30 z|1")
}

func TestViewIsRebuiltAndReplaced(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	const create = "MATERIALIZED VIEW paid AS SELECT who, sum(n * rate)::INT AS paid FROM sales, rates GROUP BY who"
	s.run("CREATE TABLE rates AS SELECT 2 AS rate", "CREATE "+create, "COMMENT ON VIEW paid IS 'by buyer'")
	s.awaitRows("FROM paid", "a|2")
	s.run("UPDATE rates SET rate = 5")
	s.sell("a", 1)
	s.awaitRows("FROM paid", "a|7")
	s.run("ALTER MATERIALIZED VIEW paid REBUILD")
	s.awaitRows("FROM paid", "a|10")
	testkit.Contains(t, s.run("DESCRIBE EXTENDED paid"), "Type|MATERIALIZED_VIEW", "Comment|by buyer")

	s.expectError("CREATE "+create, "default.paid already exists")
	s.run("CREATE MATERIALIZED VIEW IF NOT EXISTS paid AS FROM sales")
	s.expectError("CREATE OR REPLACE MATERIALIZED VIEW paid (a, b, c) AS FROM sales", "aliases")
	s.expectError("CREATE OR REPLACE MATERIALIZED VIEW paid AS FROM sales JOIN paid USING (who)", "uses that same name")
	s.sell("b", 1)
	s.awaitRows("FROM paid ORDER BY who", "a|10 b|5")
	tables := s.run("SELECT count(*) FROM system.main.duckdb_tables()")
	s.run("CREATE OR REPLACE MATERIALIZED VIEW paid AS SELECT count(*) AS n FROM sales")
	s.awaitRows("FROM paid", "3")
	s.expect("SELECT count(*) FROM system.main.duckdb_tables()", tables)
}

func TestViewKeepsTheMeaningOfItsSession(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run("CREATE DATABASE shop", "USE shop", "CREATE VIEW big AS FROM default.sales WHERE n > 1",
		"SET TimeZone = 'Asia/Tokyo'", "SET least=3")
	s.dialect = engine.NativeDialect
	s.run(`CREATE MATERIALIZED VIEW "it's" AS SELECT "who" || '\' AS w, /* a /* b */ c */ current_user() AS owner,
		hour(to_timestamp(n)) AS h FROM big WHERE n >= ${least} -- at least`)
	s.run("CREATE MATERIALIZED VIEW raw AS SELECT len(headers) AS n FROM kafka.sales " +
		"/*+ OPTIONS('scan.startup.mode'='latest-offset') */")
	s.restart(func() {
		s.sell("a", 2)
		s.sell("b", 3)
	})
	s.awaitRows("FROM shop.`it's`", `b\|ada|9`)
	s.awaitRows("FROM shop.raw", "0 0")

	created := s.run("SHOW CREATE TABLE shop.`it's`")
	testkit.Contains(t, created, "CREATE MATERIALIZED VIEW `shop`.`it's` AS", "n >= 3")
	s.run("USE shop", "DROP MATERIALIZED VIEW `it's`", created)
	s.awaitRows("SELECT w FROM `it's`", `b\`)
}

func TestViewIsATableInListings(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run(createTotals)
	s.restart(func() {})
	listings := s.session.(engine.Catalog)
	filter := engine.Filter{Table: "tot%"}
	tables, err := listings.Tables(t.Context(), filter)
	testkit.Must(t, err)
	testkit.Equal(t, fmt.Sprint(tables), "[{{tailgate default totals} false }]")
	columns, err := listings.Columns(t.Context(), filter)
	testkit.Must(t, err)
	testkit.Equal(t, len(columns), 2)
	s.expect("SHOW TABLES", "sales totals")
	s.expect("SHOW VIEWS", "")
	s.expect("DESCRIBE totals", "who|string|(null) total|int|(null)")
	s.expect("SHOW CREATE MATERIALIZED VIEW totals", s.run("SHOW CREATE TABLE totals"))
	s.expect("SHOW MATERIALIZED VIEWS IN demo", "")
	s.expectError("SHOW MATERIALIZED VIEWS IN nowhere", "does not exist")
}

func TestViewStatementsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run("CREATE TABLE plain (a INT)", "CREATE TEMP TABLE mine (who STRING)", "CREATE TEMP MACRO twice(x) AS 2 * x",
		"CREATE VIEW chosen AS FROM sales WHERE who = getvariable('who')")
	const create = "CREATE MATERIALIZED VIEW v AS "
	for sql, reason := range map[string]string{
		create + "FROM plain":                                 "needs a stream",
		create + "FROM kafka_snapshot.sales":                  "needs a stream",
		create + "FROM sales JOIN mine USING (who)":           "temporary table mine",
		create + "SELECT twice(n) FROM sales":                 "temporary macro twice",
		create + "FROM sales EMIT CHANGES LIMIT 1":            "no LIMIT after",
		"REFRESH MATERIALIZED VIEW v":                         "needs no REFRESH",
		create + "FROM chosen":                                "getvariable",
		create + "FROM kafka.absent":                          `Topic "absent" does not exist`,
		create + "SELECT nothing FROM sales":                  "nothing",
		create + "SELECT rank() OVER (ORDER BY n) FROM sales": "window function",
		create + "DELETE FROM plain":                          "Unexpected 'DELETE'",
		create:                                                "ends too early",
		"CREATE TEMP MATERIALIZED VIEW v AS FROM sales":       "cannot be temporary",
		"CREATE MATERIALIZED VIEW v (a INT) AS FROM sales":    "Unexpected 'INT'",
		"CREATE MATERIALIZED VIEW plain AS FROM sales":        "default.plain already exists",
		"CREATE MATERIALIZED VIEW nowhere.v AS FROM sales":    `"nowhere" does not exist`,
		"CREATE MATERIALIZED VIEW kafka.v AS FROM sales":      "take it for a topic",
		"CREATE MATERIALIZED VIEW x.default.v AS FROM sales":  `Catalog "x" does not exist`,
		"ALTER MATERIALIZED VIEW v PAUSE":                     "SUSPEND | RESUME",
		"ALTER MATERIALIZED VIEW v RESUME":                    "v does not exist",
		"DROP MATERIALIZED VIEW v":                            "v does not exist",
		"DROP MATERIALIZED VIEW IF EXISTS plain":              "no materialized view",
	} {
		s.expectError(sql, reason)
	}
	s.expectError(create+"SELECT who FROM sales UNION ALL SELECT value FROM kafka_snapshot.sales", "up to an end")
	s.run("BEGIN")
	s.expectError(createTotals, "in a transaction")
	s.run("COMMIT")
	testkit.Equal(t, s.viewStore(), "")
}

func TestViewOfAChangelogOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.cluster.CreateTopic(t, "customers", 3, "cleanup.policy=compact")
	s.cluster.ProduceRecords(t, customer(1, "ada"), customer(2, "ada"), customer(3, "bob"))
	s.run(s.cluster.LookupDDL("customers", "id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED"),
		"CREATE MATERIALIZED VIEW names AS SELECT name, count(*) FROM customers GROUP BY name",
		"CREATE MATERIALIZED VIEW mirror AS FROM customers")
	s.awaitRows("FROM names ORDER BY name", "ada|2 bob|1")
	s.restart(func() { s.cluster.ProduceRecords(t, customer(1, "eve"), customer(3, "")) })
	s.awaitRows("FROM names ORDER BY name", "ada|1 eve|1")
	s.cluster.ProduceRecords(t, customer(2, "eve"))
	s.awaitRows("FROM names", "eve|2")
	s.awaitRows("FROM mirror ORDER BY id", "1|eve 2|eve")
}

func TestListingsLeaveOutTheStateOfALiveAggregate(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TEMP TABLE mine (a INT)")
	_, err := u.read(u.open("SELECT count(*) FROM demo.ticks EMIT CHANGES"), 1)
	testkit.Must(t, err)
	u.expect("SELECT count(*) > 1 FROM duckdb_tables() WHERE temporary", "true")
	u.expect("SHOW TABLES", "mine")
}

func TestViewWhoseConditionsEndItsStreamIsComplete(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.cluster.Produce(t, "sales", "a", "b", "c")
	s.run("CREATE MATERIALIZED VIEW first AS SELECT value FROM kafka.sales WHERE offset < 2")
	s.awaitRows("FROM first", "a b")
	s.restart(func() {})
	// The second view takes a few steps, in which time the first would have failed.
	s.run("CREATE MATERIALIZED VIEW clock AS SELECT count(*) AS n FROM demo.ticks")
	s.awaitRows("SELECT n > 5 FROM clock", "true")
	s.awaitShown("first", "|running|0|2|")
	s.run("DROP MATERIALIZED VIEW first")
}
