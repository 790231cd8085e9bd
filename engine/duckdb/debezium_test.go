package duckdb

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	keylessColumns = "id INT, n INT"
	keyedColumns   = "id INT, n INT, PRIMARY KEY (id) NOT ENFORCED"
	truncateEvent  = `{"source":{},"op":"t"}`
)

// cdc is a user with a broker for topics of Debezium's events.
type cdc struct {
	*user
	cluster *kafkatest.Cluster
}

func newCDC(t *testing.T) cdc {
	u, cluster := newKafkaUser(t)
	return cdc{u, cluster}
}

// table makes a topic with the events, and a table of the same name. options is empty or starts with a comma.
func (c cdc) table(name, columns, options string, events ...string) {
	c.t.Helper()
	c.cluster.CreateTopic(c.t, name, 1)
	c.cluster.Produce(c.t, name, events...)
	c.declare(name, name, columns, options)
}

func (c cdc) declare(name, topic, columns, options string) {
	c.t.Helper()
	c.run(c.cluster.Table(name, columns, "'connector'='kafka', 'topic'='"+topic+"', 'format'='debezium-json'"+options))
}

// event takes each row as the text of JSON.
func event(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"op":%q}`, before, after, op)
}

func idAndN(id, n int) string { return fmt.Sprintf(`{"id":%d,"n":%d}`, id, n) }

func created(id, n int) string { return event("c", "null", idAndN(id, n)) }

func updated(id, from, to int) string { return event("u", idAndN(id, from), idAndN(id, to)) }

func deleted(id, n int) string { return event("d", idAndN(id, n), "null") }

// readChanges stops once it has the wanted number of rows. Each starts with its change.
func (u *user) readChanges(result engine.Result, wanted int) (rows []string, _ error) {
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	testkit.Equal(u.t, result.Info().Changelog, true)
	for len(rows) < wanted {
		batch, err := result.Next(ctx)
		if err != nil {
			return rows, err
		}
		testkit.Equal(u.t, len(batch.Changes), int(batch.Rows.NumRows()))
		for i, change := range batch.Changes {
			cells := []string{string(change)}
			for _, values := range batch.Rows.Columns() {
				cells = append(cells, values.ValueStr(i))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		batch.Rows.Release()
	}
	return rows, nil
}

func (u *user) expectChanges(result engine.Result, want string) {
	u.t.Helper()
	rows, err := u.readChanges(result, len(strings.Fields(want)))
	testkit.Must(u.t, err)
	testkit.Equal(u.t, strings.Join(rows, " "), want)
}

func TestDebeziumIsFollowedAsChangesAndBoundedAsRows(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	for name, columns := range map[string]string{"keyless": keylessColumns, "keyed": keyedColumns} {
		c.table(name, columns, "", event("r", "null", idAndN(1, 5)), created(2, 7), updated(1, 5, 6), deleted(2, 7))
		c.cluster.ProduceRecords(t, &kgo.Record{Topic: name, Key: []byte(`{"id":2}`)})
		c.cluster.Produce(t, name, `{"op":"m","message":{"prefix":"a"}}`, "null", "")

		c.expect("SELECT * FROM "+name+" "+boundedHint, "1|6")
		c.expect("SELECT count(*), sum(n) FROM "+name, "1|6")
		c.expect("SELECT count(*) FROM (SELECT * FROM "+name+" LIMIT 3)", "1")
		c.expect("SELECT * FROM "+name+" "+boundedHint+" WHERE n = 5", "")
		c.run("CREATE OR REPLACE TABLE copied AS SELECT * FROM " + name)
		c.expect("FROM copied", "1|6")
		c.mode = engine.SnapshotMode
		testkit.Equal(t, c.open("FROM "+name).Info().Changelog, false)
		c.expect("FROM "+name, "1|6")
		c.mode = engine.FollowMode
		c.expectError("SELECT count(*) FROM "+name, "an aggregate")
		c.mode = engine.AutoMode

		followed := c.open("FROM " + name)
		c.expectChanges(followed, "+I|1|5 +I|2|7 -U|1|5 +U|1|6 -D|2|7")
		c.cluster.Produce(t, name, updated(1, 6, 8))
		c.expectChanges(followed, "-U|1|6 +U|1|8")
		c.expectChanges(c.open("FROM "+name+" LIMIT 2 OFFSET 1"), "+I|2|7 -U|1|5")
	}
}

// history is random events, with the changes and the rows that they must give.
type history struct {
	events  []string
	changes []historyChange
	rows    map[int]int
}

type historyChange struct {
	change engine.Change
	id, n  int
}

func randomHistory(steps, keys int) history {
	r := rand.New(rand.NewPCG(1, 2))
	h := history{rows: map[int]int{}}
	for range steps {
		id, n := r.IntN(keys), r.IntN(4)
		switch old, exists := h.rows[id]; {
		case !exists:
			h.events = append(h.events, created(id, n))
			h.changes = append(h.changes, historyChange{engine.Insert, id, n})
			h.rows[id] = n
		case r.IntN(8) == 0:
			h.events = append(h.events, deleted(id, old))
			h.changes = append(h.changes, historyChange{engine.Delete, id, old})
			delete(h.rows, id)
		default:
			h.events = append(h.events, updated(id, old, n))
			h.changes = append(h.changes, historyChange{engine.UpdateBefore, id, old}, historyChange{engine.UpdateAfter, id, n})
			h.rows[id] = n
		}
	}
	return h
}

func TestEachChangeKeepsItsKindAndOrderThroughAnyQuery(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	h := randomHistory(40, 6)
	c.table("t", keyedColumns, "", h.events...)
	c.run("CREATE TABLE copies AS FROM (VALUES (1), (1), (2)) v(m)")
	evenOnce := func(n int) int { return 1 - n%2 }
	for sql, copiesOf := range map[string]func(n int) int{
		"FROM t":                   func(int) int { return 1 },
		"FROM t WHERE n % 2 = 0":   evenOnce,
		"FROM t WHERE even(n) = n": evenOnce,
		"WITH a AS MATERIALIZED (FROM t) FROM a WHERE n IN (0, 2)":       evenOnce,
		"FROM t WHERE n = 0 UNION ALL FROM t WHERE n = 0":                func(n int) int { return []int{2, 0, 0, 0}[n] },
		"SELECT id, n FROM t JOIN copies ON n = m":                       func(n int) int { return []int{0, 2, 1, 0}[n] },
		"SELECT id, n FROM (SELECT id, n, unnest(range(n)) AS i FROM t)": func(n int) int { return n },
		"SELECT id, n FROM t WHERE n NOT IN (SELECT m FROM copies)":      func(n int) int { return []int{1, 0, 0, 1}[n] },
	} {
		var want []string
		for _, row := range h.changes {
			want = append(want, slices.Repeat([]string{fmt.Sprintf("%s|%d|%d", row.change, row.id, row.n)}, copiesOf(row.n))...)
		}
		got, err := c.readChanges(c.open(sql), len(want))
		testkit.Must(t, err)
		if got, want := sortedInRuns(got), sortedInRuns(want); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", sql, got, want)
		}
	}
}

// sortedInRuns sorts neighbours of the same change, which a join or a union may give in any order.
func sortedInRuns(rows []string) []string {
	for start, end := 0, 1; end <= len(rows); end++ {
		if end == len(rows) || rows[end][:2] != rows[start][:2] {
			slices.Sort(rows[start:end])
			start = end
		}
	}
	return rows
}

func TestCurrentRowsOfALongHistory(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	h := randomHistory(12_000, 300)
	c.table("keyed", keyedColumns, "", h.events...)
	c.declare("keyless", "keyed", keylessColumns, "")
	c.declare("repeated", "keyed", "n INT", "")
	var want []string
	sum := 0
	for _, id := range slices.Sorted(maps.Keys(h.rows)) {
		want = append(want, fmt.Sprint(id, "|", h.rows[id]))
		sum += h.rows[id]
	}
	c.expect("FROM keyed ORDER BY id", strings.Join(want, " "))
	c.expect("FROM keyless ORDER BY id", strings.Join(want, " "))
	c.expect("SELECT count(*), sum(n) FROM repeated", fmt.Sprint(len(want), "|", sum))
}

// TestFilteredBacklogOfUpdates also shows the speed, with -v.
func TestFilteredBacklogOfUpdates(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	h := randomHistory(30_000, 300)
	c.table("t", keyedColumns, "", h.events...)
	var want []string
	for _, row := range h.changes {
		if row.n < 2 {
			want = append(want, fmt.Sprintf("%s|%d|%d", row.change, row.id, row.n))
		}
	}
	started := time.Now()
	c.expectChanges(c.open("FROM t WHERE n < 2"), strings.Join(want, " "))
	t.Logf("%d changes in %v", len(h.changes), time.Since(started))
}

func TestPrimaryKeyMakesUpForMissingOldRows(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("t", "id INT, n INT NOT NULL, PRIMARY KEY (id) NOT ENFORCED", "",
		created(1, 5), created(2, 7), created(3, 9),
		event("u", "null", idAndN(1, 6)),
		event("d", `{"id":2,"n":null}`, "null"),
		event("r", "null", idAndN(1, 7)),
		event("u", `{"id":3}`, idAndN(1, 9)),
		event("u", "null", idAndN(4, 1)))
	c.expectChanges(c.open("FROM t"),
		"+I|1|5 +I|2|7 +I|3|9 -U|1|5 +U|1|6 -D|2|7 -U|1|6 +U|1|7 -U|3|9 -D|1|7 +U|1|9 +U|4|1")
	c.expect("FROM t ORDER BY id", "1|9 4|1")

	c.declare("keyless", "t", keylessColumns, "")
	c.expectError("FROM keyless", "offset 3", `"before" has no row`, "PRIMARY KEY", "REPLICA IDENTITY FULL")
	c.table("partial", keylessColumns, "", created(1, 5), event("d", `{"id":1}`, "null"))
	c.expectError("SELECT count(*) FROM partial", "offset 1", "no row equals", "PRIMARY KEY")
	c.table("nokey", keyedColumns, "", created(1, 5), event("d", "null", "null"))
	c.expectError("SELECT count(*) FROM nokey", "offset 1", "lacks the primary key")
	c.declare("lenient", "nokey", keyedColumns, ", 'debezium-json.ignore-parse-errors'='true'")
	c.expect("SELECT count(*) FROM lenient", "1")
	testkit.Contains(t, c.log.String(), "Skipped a change (1 so far)")
}

func TestRetractionMayComeBeforeItsRowInAnotherPartition(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.cluster.CreateTopic(t, "t", 2)
	record := func(partition int32, value string) *kgo.Record {
		return &kgo.Record{Topic: "t", Partition: partition, Value: []byte(value)}
	}
	c.cluster.ProduceRecords(t, record(0, created(1, 1)), record(1, updated(1, 1, 2)),
		record(1, created(2, 1)), record(0, updated(2, 1, 2)))
	c.declare("t", "t", keylessColumns, "")
	c.expect("FROM t ORDER BY id", "1|2 2|2")
	c.cluster.ProduceRecords(t, record(0, truncateEvent))
	c.expectError("FROM t ORDER BY id", "truncate", "other partitions", "skipped.operations")
}

func TestTruncateDeletesEveryRow(t *testing.T) {
	t.Parallel()
	const count = 20_000
	c := newCDC(t)
	var events []string
	for id := range count {
		events = append(events, created(id, 0))
	}
	c.table("t", keyedColumns, "", append(events, deleted(1, 0), truncateEvent, created(1, 1))...)
	c.declare("keyless", "t", keylessColumns, "")
	c.expect("FROM t ORDER BY id", "1|1")
	c.expect("FROM keyless ORDER BY id", "1|1")
	c.expectChanges(c.open("FROM t WHERE id IN (1, 19999)"), "+I|1|0 +I|19999|0 -D|1|0 -D|19999|0 +I|1|1")
	c.expectError("FROM keyless WHERE id < 0", "truncate", "PRIMARY KEY")
}

func TestUnchangedLargeValuesAreRestored(t *testing.T) {
	t.Parallel()
	const (
		columns = "id INT, body STRING, data BYTES, tags ARRAY<STRING>, counts ARRAY<INT>, extra MAP<STRING, STRING>"
		whole   = `{"id":1,"body":"long","data":"AQ==","tags":["a","b"],"counts":[1],"extra":{"k":"v"}}`
		partial = `{"id":1,"body":"__debezium_unavailable_value","data":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",` +
			`"tags":["__debezium_unavailable_value"],"counts":[95,95,100,101,98,101,122,105,117,109,95,117,110,97,` +
			`118,97,105,108,97,98,108,101,95,118,97,108,117,101],` +
			`"extra":{"__debezium_unavailable_value":"__debezium_unavailable_value"}}`
		query = "SELECT body, hex(data), tags[2], counts[1], extra['k'] FROM "
	)
	c := newCDC(t)
	c.table("t", columns+", PRIMARY KEY (id) NOT ENFORCED", "", event("c", "null", whole), event("u", "null", partial))
	c.expectChanges(c.open(query+"t"), "+I|long|01|b|1|v -U|long|01|b|1|v +U|long|01|b|1|v")
	c.table("keyless", columns, "", event("c", "null", whole), event("u", whole, partial))
	c.expect(query+"keyless ORDER BY id", "long|01|b|1|v")
	c.expectError("FROM t /*+ OPTIONS('scan.startup.mode'='specific-offsets', "+
		"'scan.startup.specific-offsets'='partition:0,offset:1') */", "column body", "TOAST", "REPLICA IDENTITY FULL")
}

func TestCurrentRowsDependOnTheWholeTopic(t *testing.T) {
	t.Parallel()
	const position = "at_offset BIGINT METADATA FROM 'offset', "
	c := newCDC(t)
	c.table("keyless", position+keylessColumns, "", created(1, 5), created(2, 7), updated(1, 5, 6), deleted(2, 7))
	c.declare("keyed", "keyless", position+keyedColumns, "")
	for _, table := range []string{"keyless", "keyed"} {
		c.expect("SELECT count(*) FROM "+table+" WHERE at_offset < 2", "0")
		c.expect("SELECT max(at_offset) FROM "+table, "2")
		c.expect("SELECT id FROM "+table+" ORDER BY at_offset DESC LIMIT 1", "1")
		c.expect("SELECT sum(n) FROM "+table+" /*+ OPTIONS('scan.startup.mode'='latest-offset') */", "6")
		c.expect("SELECT sum(n) FROM "+table+" /*+ OPTIONS('scan.bounded.mode'='specific-offsets', "+
			"'scan.bounded.specific-offsets'='partition:0,offset:2') */", "12")
		c.expectChanges(c.open("FROM "+table+" WHERE at_offset >= 2"), "-U|2|1|5 +U|2|1|6 -D|3|2|7")
	}
	testkit.Contains(t, c.log.String(), "so it is read from its earliest record")
	latest := c.open("SELECT id, n FROM keyed /*+ OPTIONS('scan.startup.mode'='latest-offset') */")
	c.cluster.Produce(t, "keyless", deleted(1, 6))
	c.expectChanges(latest, "-D|1|6")
}

func TestChangelogServesAsALookupTable(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("prices", keyedColumns, "", created(1, 5), created(2, 7), created(3, 9), updated(1, 5, 6))
	c.cluster.CreateTopic(t, "orders", 1)
	c.cluster.Produce(t, "orders", `{"item":3}`, `{"item":1}`, `{"item":2}`, `{"item":3}`)
	c.run(c.cluster.DDL("orders", "orders", "item INT"))
	joined := c.open("SELECT n FROM prices JOIN orders ON id = item WHERE item > 0")
	testkit.Equal(t, joined.Info().Changelog, false)
	c.expectNext(joined, "9 6 7 9")
	c.cluster.Produce(t, "prices", updated(2, 7, 8), deleted(1, 6))
	c.cluster.Produce(t, "orders", `{"item":1}`, `{"item":2}`)
	c.expectNext(joined, "8")
	c.expectNext(c.open("SELECT n FROM orders JOIN prices "+boundedHint+" ON id = item"), "9 8 9 8")
	c.expect("SELECT sum(n) FROM orders JOIN prices ON id = item", "34")

	c.table("lines", "seen AS PROCTIME(), "+keyedColumns, "", created(7, 2), updated(7, 2, 3))
	c.expectChanges(c.open("SELECT l.id, p.n FROM lines l JOIN prices FOR SYSTEM_TIME AS OF l.seen AS p ON l.n = p.id"),
		"+I|7|8 -U|7|8 +U|7|9")
	c.expect("SELECT l.id, p.n FROM lines l JOIN prices p ON l.n = p.id", "7|9")

	rows, err := c.readChanges(c.open("SELECT n FROM lines UNION ALL SELECT item FROM orders WHERE item = 1"), 5)
	testkit.Must(t, err)
	testkit.Equal(t, slices.Sorted(slices.Values(rows)), []string{"+I|1", "+I|1", "+I|2", "+U|3", "-U|2"})
}

func TestChangesBeforeABadRecordArriveAndItIsNamed(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("t", keyedColumns, "", created(1, 1), updated(1, 1, 2), created(2, 3), created(3, 999), deleted(1, 2))
	rows, err := c.readChanges(c.open("SELECT n::TINYINT FROM t"), 10)
	testkit.Equal(t, rows, []string{"+I|1", "-U|1", "+U|2", "+I|3"})
	testkit.Fails(t, err, "offset 3 cannot be computed")
}

func TestCurrentRowsAreWithinLookupMemory(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	c := cdc{newUser(t, "lookup_memory: 64KiB\n"+brokerConfiguration(cluster.Broker)), cluster}
	c.table("t", keyedColumns, "", randomHistory(3000, 1_000_000).events...)
	c.expectError("SELECT count(*) FROM t", "lookup_memory")
	c.expectError("FROM t WHERE id < 0", "lookup_memory", "without a PRIMARY KEY")
	c.table("small", keyedColumns, "", randomHistory(3000, 1).events...)
	c.expect("SELECT count(*) < 2 FROM small", "true")
}

func TestInsertTakesAChangelogsRowsAndGivesItNone(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("t", keyedColumns, "", created(1, 5), updated(1, 5, 6))
	c.expectError("INSERT INTO t VALUES (1, 2)", "'debezium-json' takes no rows")
	c.cluster.CreateTopic(t, "sink", 1)
	c.run(c.cluster.DDL("sink", "sink", keylessColumns), "INSERT INTO sink SELECT * FROM t LIMIT 2")
	c.expect("FROM sink "+boundedHint, "1|6")
	c.expectError("SELECT count(*) FROM (FROM t /*+ OPTIONS('scan.bounded.mode'='unbounded') */ LIMIT 2)", "Cannot run")
}

func TestTombstoneDeletesARowWhoseDeleteWasCompactedAway(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("t", keyedColumns, "")
	produce := func(key, event string) {
		c.cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte(key), Value: []byte(event)})
	}
	tombstone := func(key string) { c.cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte(key)}) }
	produce("one", created(1, 5))
	produce("one", updated(1, 5, 6))
	tombstone("unknown")
	tombstone("one")
	tombstone("one")
	// With message.key.columns, several rows may share a record's key.
	produce("shared", created(2, 7))
	produce("shared", created(3, 8))
	produce("shared", deleted(2, 7))
	tombstone("shared")
	produce("four", created(4, 9))

	c.expect("FROM t "+boundedHint+" ORDER BY id", "3|8 4|9")
	c.expectChanges(c.open("FROM t"), "+I|1|5 -U|1|5 +U|1|6 -D|1|6 +I|2|7 +I|3|8 -D|2|7 +I|4|9")
}
