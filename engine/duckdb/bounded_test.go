package duckdb

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestEveryScanEndsWhereTheTopicStoodAtTheStart(t *testing.T) {
	t.Parallel()
	u, cluster := newShop(t, "")
	cluster.Produce(t, "orders", `{"customer":1}`)
	cluster.ProduceRecords(t, customer(1, "ada"))
	// The first branch is too large for DuckDB's buffer, so the scans start only once it has been read.
	result := u.open("SELECT 0 FROM range(500000) UNION ALL SELECT customer FROM orders" + boundedHint +
		" UNION ALL SELECT -id FROM customers")
	cluster.Produce(t, "orders", `{"customer":2}`)
	cluster.ProduceRecords(t, customer(2, "bob"))
	rows, err := u.read(result, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, rows[500000:], []string{"1", "-1"})
}

func TestInsertDoesNotReadItsOwnRows(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("j", "t", "n BIGINT", bounded), "INSERT INTO j VALUES (1)",
		"INSERT INTO j SELECT n FROM j, range(200000) UNION ALL SELECT -n FROM j")
	u.expect("SELECT count(*) FROM j WHERE n < 0", "1")
}

func TestBoundedReadSaysThatAnOpenTransactionEndsIt(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "before")
	u.expect("SELECT value FROM kafka.t"+boundedHint, "before")
	producer := cluster.NewClient(t, kgo.TransactionalID("x"))
	testkit.Must(t, producer.BeginTransaction())
	testkit.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte("open")}).FirstErr())
	cluster.Produce(t, "t", "behind")
	u.expect("SELECT value FROM kafka.t"+boundedHint+" WHERE `offset` = 0", "before")
	testkit.Equal(t, strings.Contains(u.log.String(), "transaction"), false)
	u.expect("SELECT value FROM kafka.t"+boundedHint, "before")
	testkit.Contains(t, u.log.String(), `A transaction is open at offset 1 of topic "t" partition 0`, "2 offsets")
}
