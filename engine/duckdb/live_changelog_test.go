package duckdb

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	stockColumns = "id INT, shelf STRING, price DECIMAL(10,2), at_offset BIGINT METADATA FROM 'offset' VIRTUAL"
	stockKey     = ", PRIMARY KEY (id) NOT ENFORCED"
)

// stockHistory makes up changes of a table, and writes each to three topics: as Debezium's event with and without
// the whole old row, and as an upsert.
type stockHistory struct {
	random *rand.Rand
	// rows has the JSON of each id's row.
	rows    map[int]string
	records []*kgo.Record
}

func (h *stockHistory) randomRow(id int) string {
	shelf := []string{`"a"`, `"b"`, `"c"`, "null"}[h.random.IntN(4)]
	price := []string{"0.1", "2.25", "4.5", "99.99", "null"}[h.random.IntN(5)]
	return fmt.Sprintf(`{"id":%d,"shelf":%s,"price":%s}`, id, shelf, price)
}

func stockKeyOf(id int) string { return fmt.Sprintf(`{"id":%d}`, id) }

func (h *stockHistory) writeEvent(topic, event string) {
	h.records = append(h.records, &kgo.Record{Topic: topic, Value: []byte(event)})
}

// set gives an id a row, or for "" none.
func (h *stockHistory) set(id int, row string) {
	record := &kgo.Record{Topic: "upserts", Partition: int32(id % 2), Key: []byte(stockKeyOf(id))}
	delete(h.rows, id)
	if row != "" {
		record.Value = []byte(row)
		h.rows[id] = row
	}
	h.records = append(h.records, record)
}

// change inserts, deletes or updates a row. An update may change its key.
func (h *stockHistory) change() {
	const ids = 12
	id, other := h.random.IntN(ids), h.random.IntN(ids)
	old, row := h.rows[id], h.randomRow(id)
	switch choice := h.random.IntN(4); {
	case old == "":
		h.writeEvent("whole", event("c", "null", row))
		h.writeEvent("partial", event("c", "null", row))
	case choice == 0:
		row = ""
		h.writeEvent("whole", event("d", old, "null"))
		h.writeEvent("partial", event("d", stockKeyOf(id), "null"))
	case choice == 1 && h.rows[other] == "":
		moved := h.randomRow(other)
		row = ""
		h.writeEvent("whole", event("u", old, moved))
		h.writeEvent("partial", event("u", stockKeyOf(id), moved))
		h.set(other, moved)
	default:
		h.writeEvent("whole", event("u", old, row))
		h.writeEvent("partial", event("u", "null", row))
	}
	h.set(id, row)
}

// truncate deletes all rows, which upserts can do only one by one.
func (h *stockHistory) truncate() {
	h.writeEvent("whole", truncateEvent)
	h.writeEvent("partial", truncateEvent)
	for _, id := range slices.Sorted(maps.Keys(h.rows)) {
		h.set(id, "")
	}
}

func TestLiveAggregatesOfChangelogsEqualTheBoundedQuery(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("whole", stockColumns, "")
	c.table("partial", stockColumns+stockKey, "")
	c.cluster.CreateTopic(t, "upserts", 2)
	c.run(c.cluster.LookupDDL("upserts", stockColumns+stockKey))

	// A retraction must take away the offset that its row was added with.
	const byShelf = "SELECT shelf, count(*), count(price), sum(price), round(avg(price), 6), max(price), sum(at_offset)"
	queries := []*folded{
		c.fold(byShelf + " FROM whole GROUP BY shelf"),
		c.fold(byShelf + " FROM partial GROUP BY shelf"),
		c.fold(byShelf + " FROM upserts GROUP BY shelf"),
		c.fold("SELECT count(*), sum(price) FILTER (WHERE shelf = 'a') FROM partial WHERE price > 2"),
		c.fold("SELECT price > 4 AS dear, count(DISTINCT shelf) FROM whole GROUP BY dear HAVING count(*) > 2"),
	}

	h := stockHistory{random: rand.New(rand.NewPCG(3, 4)), rows: map[int]string{}}
	// Each step has this many changes, and zero stands for a truncate.
	for _, changes := range []int{40, 3, 0, 5, 200} {
		for range changes {
			h.change()
		}
		if changes == 0 {
			h.truncate()
		}
		c.cluster.ProduceRecords(t, h.records...)
		h.records = nil
		for _, query := range queries {
			query.expectAnswerOf(query.sql)
		}
	}
	testkit.Equal(t, len(queries[0].rows) > 1, true)
}

func TestALiveAggregateFailsOnAPartialOldRowThatItsFilterWouldDrop(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	c.table("t", keylessColumns, "", created(1, 5), updated(1, 5, 6))
	total := c.fold("SELECT sum(n) FROM t WHERE n > 0")
	total.expectChanges("+I|6")
	c.cluster.Produce(t, "t", event("d", `{"id":1}`, "null"))
	total.expectFailure("offset 2", `no row equals its field "before"`, "PRIMARY KEY")
}

func TestViewsOfChangelogsOutlastCompactionButNotRetention(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	upsert := func(id int, value []byte) {
		s.cluster.ProduceRecords(t, &kgo.Record{Topic: "upserts", Key: []byte(stockKeyOf(id)), Value: value})
	}
	s.cluster.CreateTopic(t, "upserts", 1, "cleanup.policy=compact")
	upsert(1, []byte(idAndN(1, 5)))
	upsert(2, []byte(idAndN(2, 7)))
	cdc{s.user, s.cluster}.table("events", keylessColumns, "", created(1, 5), created(2, 7))
	s.run(s.cluster.LookupDDL("upserts", keyedColumns),
		"CREATE MATERIALIZED VIEW total AS SELECT sum(n)::INT AS n FROM upserts",
		"CREATE MATERIALIZED VIEW mirror AS FROM events")
	const readMirror = "FROM mirror ORDER BY id"
	s.awaitRows("FROM total", "12")
	s.awaitRows(readMirror, "1|5 2|7")

	s.restart(func() {
		upsert(1, []byte(idAndN(1, 6)))
		upsert(2, nil)
		upsert(3, []byte(idAndN(3, 10)))
		s.cluster.Fake.Compact()
		s.cluster.Produce(t, "events", updated(1, 5, 6), deleted(2, 7), created(3, 10))
	})
	s.awaitRows("FROM total", "16")
	s.awaitRows(readMirror, "1|6 3|10")

	s.restart(func() { testkit.Must(t, s.cluster.Fake.DeleteRecords("events", 0, 1)) })
	testkit.Contains(t, s.awaitShown("mirror", "|failed|"), "Retention has deleted", "would vanish")
	s.expect(readMirror, "1|6 3|10")
}

func TestTheClockIsRefusedBeneathAChangelogHoweverItIsSpelled(t *testing.T) {
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "visits", 1)
	u.run(cluster.LookupDDL("visits", "id INT, ts TIMESTAMP(3), PRIMARY KEY (id) NOT ENFORCED"),
		"CREATE VIEW recent AS FROM visits WHERE ts > now() - INTERVAL 1 HOUR", "CREATE VIEW every AS FROM visits")
	for _, from := range []string{
		"recent",
		"visits WHERE ts > current_timestamp - INTERVAL 1 HOUR",
		"visits WHERE ts > localtimestamp - INTERVAL 1 HOUR",
		"visits WHERE ts > ago(INTERVAL 1 HOUR)",
		"visits WHERE ts >= date_trunc('month', current_date) - INTERVAL 1 MONTH",
		"visits WHERE unix_timestamp(ts) > unix_timestamp() - 3600",
		"visits, unnest([now()]) AS clock(t) WHERE ts < t",
	} {
		u.expectError("SELECT count(*) FROM "+from+" EMIT CHANGES LIMIT 1", "the present time")
	}
	u.expect("SELECT count(*) FROM system.main.duckdb_functions() WHERE database_name = 'temp'", "0")

	all := u.another().readOnly().fold("SELECT count(*) FROM every")
	all.expectChanges("+I|0")
	u.run("CREATE TABLE unrelated (n INT)", "INSERT INTO visits VALUES (1, NULL)")
	all.expectRows([]string{"1"})
	u.run("CREATE OR REPLACE VIEW every AS FROM recent", "INSERT INTO visits VALUES (2, NULL)")
	all.expectFailure("dropped or redefined")
}
