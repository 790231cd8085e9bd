//go:build interop

package flink

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// The average is of doubles, because Flink's average of integers is an integer.
const (
	salesAggregates = "count(*) AS n, count(amount) AS priced, sum(amount) AS total, min(amount) AS least_amount, " +
		"max(ts) AS latest, avg(CAST(quantity AS DOUBLE)) AS mean, count(DISTINCT quantity) AS sizes"
	stockAggregates = "count(*) AS n, sum(price) AS total, avg(CAST(units AS DOUBLE)) AS mean"

	// Both leave out the records that only push the watermark on, since Flink never sends their open windows.
	tumbling = "SELECT window_start, window_end, customer, " + salesAggregates +
		" FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) WHERE quantity > 0 " +
		"GROUP BY window_start, window_end, customer"
	hopping = "SELECT window_start, window_end, " + salesAggregates +
		" FROM TABLE(HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '20' SECOND, INTERVAL '1' MINUTE)) WHERE quantity > 0 " +
		"GROUP BY window_start, window_end"
)

// liveQueries each give another table after the second wave of records than after the first.
var liveQueries = []string{
	"SELECT customer, " + salesAggregates + ", count(*) FILTER (WHERE quantity > 5) AS bulk, " +
		"round(var_pop(CAST(quantity AS DOUBLE)), 4) AS spread FROM sales GROUP BY customer",
	"SELECT customer, quantity, count(*) AS n FROM sales GROUP BY customer, quantity HAVING MOD(count(*), 3) = 0",
	"SELECT customer, sum(amount) AS total FROM sales WHERE quantity > 0 GROUP BY customer ORDER BY total DESC LIMIT 3",
	tumbling,
	hopping,
	"SELECT shelf, " + stockAggregates + " FROM stock_events GROUP BY shelf",
	"SELECT shelf, " + stockAggregates + " FROM stock_rows GROUP BY shelf",
}

// liveAggregatesOnBothEngines runs the same texts with EMIT CHANGES on Flink and on the embedded engine. After a
// backlog, and again after a second wave of records, both changelogs must fold to the table of the one-shot query.
func liveAggregatesOnBothEngines(t *testing.T, s stage) {
	shop := newShop(t, s.kafka)
	shop.produceWave(t)
	engines := map[string]harness.Session{"local": s.Server.Connect(), "flink": s.Server.Connect()}
	for name, session := range engines {
		session.Run("SET tailgate.engine=" + name)
		for _, ddl := range shop.tables() {
			session.Run(ddl)
		}
	}
	oneShot := s.Server.Connect()
	oneShot.Run("SET tailgate.stream.mode=snapshot")
	oneShot.Run("CREATE VIEW punctual_sales AS SELECT * FROM sales WHERE NOT is_late")

	for _, query := range []string{tumbling, hopping} {
		bounded := strings.Replace(query, "TABLE sales", "TABLE sales_so_far", 1)
		want := engines["flink"].Table(bounded + " EMIT CHANGES").Lines()
		testkit.Equal(t, len(want) > 10, true)
		testkit.Equal(t, engines["local"].Table(bounded+" EMIT CHANGES").Lines(), want)
		testkit.Equal(t, engines["local"].Table(bounded).Lines(), want)
	}

	followers := map[string][]*follower{}
	for _, query := range liveQueries {
		for name, session := range engines {
			followers[query] = append(followers[query], follow(t, name, session, query+" EMIT CHANGES"))
		}
	}
	compare := func() {
		for _, query := range liveQueries {
			// A one-shot query has no watermark, so it must not see the records that the live windows drop.
			want := oneShot.Table(strings.Replace(query, "TABLE sales", "TABLE punctual_sales", 1))
			for _, f := range followers[query] {
				f.foldUntil(t, want)
			}
		}
	}
	compare()
	shop.produceWave(t)
	compare()

	for _, query := range liveQueries {
		for _, f := range followers[query] {
			testkit.Must(t, f.operation.Close(t.Context()))
		}
	}
}

// follower folds a result that does not end.
type follower struct {
	engine, query string
	operation     *thrift.Operation
	table         harness.Folded
}

func follow(t *testing.T, engine string, session harness.Session, query string) *follower {
	operation, err := session.Submit(t.Context(), query)
	testkit.Must(t, err)
	return &follower{engine: engine, query: query, operation: operation, table: harness.Folded{}}
}

// foldUntil fetches until the table is the wanted one, which it must not be yet.
func (f *follower) foldUntil(t *testing.T, want harness.Folded) {
	t.Helper()
	if maps.Equal(f.table, want) {
		t.Fatalf("the records change nothing in %s", f.query)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.ProcessTimeout)
	defer cancel()
	outcome, err := f.operation.Wait(ctx)
	for err == nil && !maps.Equal(f.table, want) {
		var page [][]any
		page, err = f.operation.Fetch(ctx, 10_000)
		if err == nil {
			err = f.table.Apply(page, outcome.Changelog)
		}
	}
	if err != nil {
		t.Fatalf("%s on %s: %v\n got:\n%s\nwant:\n%s",
			f.query, f.engine, err, strings.Join(f.table.Lines(), "\n"), strings.Join(want.Lines(), "\n"))
	}
}
