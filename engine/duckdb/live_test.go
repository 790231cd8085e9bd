package duckdb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// newOrderDesk has the table orders, over a topic of three partitions.
func newOrderDesk(t *testing.T, configuration string) (*user, *kafkatest.Cluster) {
	t.Helper()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "orders", 3)
	u := newUser(t, brokerConfiguration(cluster.Broker)+"\n"+configuration)
	u.run(cluster.DDL("orders", "orders", "customer STRING, amount DECIMAL(20, 2)"))
	return u, cluster
}

// placeOrders takes orders such as "ada=5", and spreads them over the partitions.
func placeOrders(t *testing.T, cluster *kafkatest.Cluster, orders ...string) {
	t.Helper()
	var records []*kgo.Record
	for i, order := range orders {
		customer, amount, _ := strings.Cut(order, "=")
		value := fmt.Appendf(nil, `{"customer": %q, "amount": %s}`, customer, amount)
		records = append(records, &kgo.Record{Topic: "orders", Partition: int32(i % 3), Value: value})
	}
	cluster.ProduceRecords(t, records...)
}

const totalsQuery = "SELECT customer, sum(amount) AS total FROM orders GROUP BY customer"

func TestABacklogGivesItsResultOnce(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	// That is several micro-batches.
	placeOrders(t, cluster, strings.Fields(strings.Repeat("bob=0.01 ada=123456789012.01 ", 30_000))...)
	totals := u.fold(totalsQuery)
	info := totals.result.Info()
	testkit.Equal(t, fmt.Sprint(info.Changelog, info.Unbounded, info.OnDemand), "true true true")
	testkit.Equal(t, info.Schema.Field(1).Name+" "+info.Schema.Field(1).Type.String(), "total decimal(38, 2)")
	totals.expectChanges("+I|ada|3703703670360300 +I|bob|300")

	placeOrders(t, cluster, "bob=1")
	totals.expectChanges("-U|bob|300 +U|bob|301")
}

func TestAStreamThatOutrunsTheEngineStillGivesChanges(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE flood (n INT) WITH ('connector'='datagen', 'rows-per-second'='20000000')")
	all := u.fold("SELECT count(n) FROM flood")
	// Read to its end, each round would take many times as long as the last.
	for range 4 {
		_, err := all.next()
		testkit.Must(t, err)
	}
}

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	placeOrders(t, cluster, "ada=5", "bob=6", "eve=1")
	large := u.fold(totalsQuery + " HAVING total > 4")
	top := u.fold(totalsQuery + " ORDER BY total DESC LIMIT 2")
	large.expectChanges("+I|ada|5 +I|bob|6")
	top.expectChanges("+I|bob|6 +I|ada|5")

	placeOrders(t, cluster, "bob=0", "eve=1")
	cluster.Produce(t, "orders", `{"customer": "ada", "amount": -4}`)
	large.expectChanges("-D|ada|5")
	top.expectRows([]string{"bob|6", "eve|2"})
}

func TestAGlobalAggregateHasARowBeforeAnyRecord(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	all := u.fold("SELECT count(*), sum(amount) FROM orders")
	all.expectChanges("+I|0|(null)")
	cluster.ProduceTransactions(t, "orders", `{"amount": 2}`)
	all.expectRows([]string{"1|2"})
}

func TestThePresentTimeIsNoKeyOfGroupByAll(t *testing.T) {
	u, _ := newOrderDesk(t, "")
	u.fold("SELECT current_timestamp IS NULL, random() < 2, count(*) FROM orders GROUP BY ALL").
		expectChanges("+I|false|true|0")
}

func TestEmitChangesBeatsTheStreamMode(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.mode = engine.SnapshotMode
	filtered := u.open("SELECT customer FROM orders WHERE amount > 1 EMIT CHANGES")
	totals := u.fold(totalsQuery)
	testkit.Equal(t, filtered.Info().Changelog, false)
	placeOrders(t, cluster, "ada=2")
	u.expectNext(filtered, "ada")
	totals.expectChanges("+I|ada|2")
}

func TestEmitChangesOnWhatEndsGivesInserts(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	placeOrders(t, cluster, "ada=2")
	for _, table := range []string{"orders " + boundedHint, "(SELECT 'ada' AS customer)"} {
		ending := u.fold("SELECT first(customer) FROM " + table)
		testkit.Equal(t, ending.result.Info().Changelog, true)
		ending.expectChanges("+I|ada")
		ending.expectFailure("EOF")
	}
	testkit.Equal(t, strings.Count(u.log.String(), "its answer comes once"), 2)
}

func TestALimitAfterEmitChangesEndsTheResult(t *testing.T) {
	u := newUser(t, "")
	u.expect("SELECT symbol FROM demo.ticks GROUP BY symbol EMIT CHANGES LIMIT 3", "APPLE BERRY CHERRY")
	u.expect("SELECT id FROM demo.ticks EMIT CHANGES LIMIT 2", "1 2")
	u.expect("SELECT count(*) FROM demo.ticks EMIT CHANGES LIMIT 0", "")
}

func TestALiveAggregateJoinsALookupTable(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	cluster.CreateTopic(t, "customers", 1)
	moveTo := func(city string) {
		value := fmt.Appendf(nil, `{"name": "ada", "city": %q}`, city)
		cluster.ProduceRecords(t, &kgo.Record{Topic: "customers", Key: []byte(`{"name": "ada"}`), Value: value})
	}
	u.run(cluster.LookupDDL("customers", "name STRING, city STRING, PRIMARY KEY (name) NOT ENFORCED"))
	moveTo("Oslo")
	placeOrders(t, cluster, "ada=1")
	cities := u.fold("SELECT city, sum(amount) FROM orders JOIN customers ON name = customer GROUP BY city")
	cities.expectChanges("+I|Oslo|1")
	moveTo("Rome")
	placeOrders(t, cluster, "ada=2")
	cities.expectChanges("+I|Rome|2")
}

func TestWhatCannotRunLiveIsRefusedBeforeAnyWork(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.run(cluster.LookupDDL("prices", "item STRING, price INT, at_ AS PROCTIME(), PRIMARY KEY (item) NOT ENFORCED"),
		"CREATE VIEW totals AS "+totalsQuery, "CREATE TABLE t AS SELECT 'ada' AS name",
		"CREATE MACRO longest(x) AS max(length(x))", "CREATE MACRO how_many() AS count(*)",
		"CREATE MACRO share(x) AS x / sum(x) OVER ()", "CREATE MACRO wrapped(x) AS to_json(struct_pack(x))")
	for sql, reason := range map[string]string{
		"SELECT list(amount) FROM orders":                                           "the aggregate list",
		"SELECT customer, upper(first(customer)) FROM orders GROUP BY 1":            "the aggregate first",
		"SELECT collect_set(amount) FROM orders":                                    "the aggregate collect_set",
		"SELECT longest(customer) FROM orders GROUP BY amount":                      "the aggregate longest",
		"SELECT longest(customer) FROM orders GROUP BY customer":                    "inside the macro longest",
		"SELECT count(*), how_many() FROM orders":                                   "inside the macro how_many",
		"SELECT share(count(*)) FROM orders GROUP BY customer":                      "inside the macro share",
		"SELECT count(*), amount.sum() FROM orders":                                 "amount.sum()",
		"SELECT customer.upper() FROM orders GROUP BY customer":                     "customer.upper()",
		"SELECT t.rowid FROM orders, t GROUP BY rowid":                              "not spelled as in the GROUP BY",
		"SELECT struct_pack(customer) FROM orders GROUP BY customer":                "named after a column",
		"SELECT wrapped(customer) FROM orders GROUP BY customer":                    "named after a column",
		"SELECT * FROM totals":                                                      "an aggregate in a subquery, a view",
		"SELECT max(total) FROM totals":                                             "an aggregate in a subquery, a view",
		"SELECT count(*) FROM orders GROUP BY ROLLUP (customer)":                    "ROLLUP",
		"SELECT rank() OVER (ORDER BY count(*)) FROM orders":                        "a window function",
		"SELECT count(*) FROM orders HAVING count(*) > (SELECT 1)":                  "a subquery in",
		"SELECT count(*) FROM orders a JOIN orders b USING (customer)":              "a join of two streams",
		"SELECT count(*) FROM (FROM orders LIMIT 5)":                                "a LIMIT or an OFFSET on the stream",
		"SELECT count(*) FROM orders LIMIT 10%":                                     "not a constant number",
		"SELECT DISTINCT * FROM orders":                                             "name the columns",
		"SELECT DISTINCT count(*) FROM orders GROUP BY customer":                    "DISTINCT over an aggregate",
		"SELECT customer FROM orders ORDER BY amount":                               "ORDER BY",
		"SELECT count(*) FROM prices JOIN t ON item = name":                         "a join of a changelog with a table",
		"SELECT count(*) FROM (SELECT at_ AS t FROM prices) WHERE t > '2020-01-01'": "the present time",
		"SELECT count(*) FROM prices GROUP BY age(to_timestamp(price))":             "the present time",
		"SELECT min(now()) FROM prices":                                             "the present time",
		"SELECT max(at_) FROM prices":                                               "the present time",
		"SELECT count(*) FROM prices WHERE price > random()":                        "the present time",
	} {
		u.expectError(sql+" EMIT CHANGES", reason, "Flink")
	}
	u.expectError("INSERT INTO t SELECT customer FROM orders EMIT CHANGES", "only at the end of a SELECT")
	u.expectError("SELECT missing, count(*) FROM orders GROUP BY 1 EMIT CHANGES", `"missing" not found`)
	u.run("BEGIN")
	u.expectError(totalsQuery+" EMIT CHANGES", "inside a transaction")
	u.run("ROLLBACK")
	testkit.Equal(t, len(u.meters), 0)

	// A column that is PROCTIME() does no harm until it is used.
	cluster.CreateTopic(t, "prices", 1)
	u.fold("SELECT count(*) FROM prices WHERE price > 0").expectChanges("+I|0")
}

func TestALiveAggregateNamesABadRecord(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	cluster.Produce(t, "orders", `{"customer": "1"}`, `{"customer": "ada"}`)
	u.fold("SELECT sum(customer::INT) FROM orders").expectFailure("offset 1", "ada")

	cluster.Produce(t, "orders", "{broken")
	all := u.fold("SELECT count(*) FROM orders")
	all.expectChanges("+I|2")
	all.expectFailure("offset 2")
	u.expectError("SELECT count(*) FROM orders EMIT CHANGES LIMIT 1", "offset 2")
}

func TestStatePastItsLimitFailsOnlyItsOwnQuery(t *testing.T) {
	u, cluster := newOrderDesk(t, "state_memory: 1MiB")
	var orders []string
	for i := range 3000 {
		orders = append(orders, fmt.Sprintf("customer%d=1", i))
	}
	placeOrders(t, cluster, orders...)
	small := u.fold("SELECT count(DISTINCT customer) FROM orders")
	for _, sql := range []string{
		"SELECT count(*) FROM orders GROUP BY repeat(customer, 100)",
		"SELECT count(DISTINCT repeat(customer, 100)) FROM orders",
		"SELECT median(amount) FROM orders, range(100)",
		"SELECT max(repeat(customer, 100000)) FROM orders WHERE customer < 'customer1000' GROUP BY customer",
	} {
		u.fold(sql).expectFailure("over the engine's state_memory of 1MiB")
	}
	small.expectChanges("+I|3000")
}

func TestSketchesReachTheLimitOfTheStateBeforeThatOfTheDatabase(t *testing.T) {
	u := newUser(t, "memory: 128MiB\nstate_memory: 8MiB")
	u.run("CREATE TABLE flood (n BIGINT) WITH ('connector'='datagen', 'rows-per-second'='20000000')")
	for _, sketch := range []string{"approx_count_distinct(n)", "approx_quantile(n, 0.5)"} {
		u.fold("SELECT " + sketch + " FROM flood GROUP BY n HAVING count(*) > 9").expectFailure("state_memory of 8MiB")
	}
}

func TestAStateThatIsOftenReplacedDoesNotGrow(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	memory := func() (bytes int) {
		_, err := fmt.Sscan(u.as(admin).run("SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()"), &bytes)
		testkit.Must(t, err)
		return bytes
	}
	latest := u.fold("SELECT i, max(customer || repeat('x', 4000)) FROM orders, range(100) t(i) GROUP BY i")
	var early int
	for round := range 60 {
		placeOrders(t, cluster, fmt.Sprintf("%03d=1", round))
		_, err := latest.next()
		testkit.Must(t, err)
		if round == 10 {
			early = memory()
		}
	}
	// Each round leaves 800 kB behind.
	if growth := memory() - early; growth > 10<<20 {
		t.Errorf("DuckDB's memory has grown by %d bytes", growth)
	}
}

func TestALiveAggregateSharesASessionWithTemporaryObjects(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.run(strings.Replace(cluster.DDL("mine", "orders", "amount INT"), "TABLE", "TEMPORARY TABLE", 1))
	sums, counts := u.fold("SELECT sum(amount) FROM mine"), u.fold("SELECT count(*) FROM mine")
	placeOrders(t, cluster, "ada=2")
	sums.expectRows([]string{"2"})
	counts.expectRows([]string{"1"})
	testkit.Must(t, counts.result.Close(t.Context()))

	u.run("BEGIN")
	placeOrders(t, cluster, "ada=2")
	sums.expectFailure("inside a transaction")
	u.run("ROLLBACK")
	testkit.Must(t, sums.result.Close(t.Context()))
	u.expect("SELECT count(*) FROM system.main.duckdb_tables() WHERE temporary", "0")
}

func TestAReadOnlyUserRunsALiveAggregate(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.run("CREATE SEQUENCE numbers")
	reader := u.another().readOnly()
	totals := reader.fold(totalsQuery)
	for _, want := range []string{"+I|ada|2", "-U|ada|2 +U|ada|4"} {
		placeOrders(t, cluster, "ada=2")
		totals.expectChanges(want)
	}
	reader.expectError("SELECT sum(nextval('numbers')) FROM orders EMIT CHANGES", "may only read")
}

func TestALiveAggregateNeedsTheRightToItsTopics(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	cluster.CreateTopic(t, "prices", 1)
	u.run(cluster.LookupDDL("prices", "item STRING, PRIMARY KEY (item) NOT ENFORCED"))
	eve := u.as(readerOf("eve", "orders"))
	eve.fold("SELECT count(*) FROM orders").expectChanges("+I|0")
	for _, from := range []string{"prices", "kafka.prices", "orders JOIN prices ON item = customer"} {
		eve.expectError("SELECT count(*) FROM "+from+" EMIT CHANGES LIMIT 1", "may not read", "prices")
	}
}

func TestALiveAggregateEndsWhenItsTableIsRedefined(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.run("CREATE VIEW recent AS FROM orders")
	all := u.fold("SELECT count(*) FROM recent")
	all.expectChanges("+I|0")
	u.run("CREATE OR REPLACE VIEW recent AS SELECT DISTINCT * FROM orders")
	placeOrders(t, cluster, "ada=2")
	all.expectFailure("dropped or redefined")
}

func TestALiveAggregateEndsWhenAColumnGetsAnotherType(t *testing.T) {
	u, cluster := newOrderDesk(t, "")
	u.run("CREATE TABLE rates AS SELECT 1 AS rate")
	all := u.fold("SELECT sum(rate) FROM orders, rates")
	all.expectChanges("+I|(null)")
	u.run("ALTER TABLE rates ADD COLUMN unused INT")
	placeOrders(t, cluster, "ada=2")
	all.expectRows([]string{"1"})

	u.run("CREATE OR REPLACE TABLE rates AS SELECT 1.4 AS rate")
	placeOrders(t, cluster, "ada=2")
	all.expectFailure("dropped or redefined")
}
