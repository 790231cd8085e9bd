package duckdb

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Each partition goes at its own pace, and its records are out of order by no more than the watermark allows.
func TestLiveWindowsFoldToTheAnswerWhileTheyClose(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 3)
	u.run(cluster.DDL("s", "t", eventColumns, "'scan.watermark.idle-timeout'='0'"))
	const hops = "HOP(TABLE s, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '10' SECOND, INTERVAL '1' SECOND)"
	var folds []*folded
	for _, sql := range []string{
		"SELECT window_start, n % 2, count(*), count(DISTINCT n), max(n) FROM " + hops + " GROUP BY ALL",
		"SELECT window_end, sum(n) FROM " + hops + " GROUP BY window_end HAVING count(*) % 3 > 0",
		"SELECT window_end, count(*) FROM " + hops + " GROUP BY window_end ORDER BY count(*) % 5, 1 LIMIT 3",
	} {
		folds = append(folds, u.readOnly().fold(sql))
	}
	r := rand.New(rand.NewPCG(1, 2))
	reached := []int64{10, 10, 10}
	for range 5 {
		for partition := range reached {
			var seconds []int64
			for range 1 + r.IntN(8) {
				reached[partition] += r.Int64N(5)
				seconds = append(seconds, reached[partition]-r.Int64N(6))
			}
			produceAt(t, cluster, int32(partition), seconds...)
		}
		for _, f := range folds {
			f.expectAnswerOf(f.sql)
		}
	}
}

func TestABacklogOfMoreWindowsThanTheStateHoldsComesInParts(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	u := newUser(t, brokerConfiguration(cluster.Broker)+"\nstate_memory: 4MiB")
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", eventColumns))
	const records, windowsOfRow = 100_000, 40
	seconds := make([]int64, records)
	for i := range seconds {
		seconds[i] = int64(1 + i)
	}
	produceAt(t, cluster, 0, seconds...)
	query := func(column string) *folded {
		return u.fold(fmt.Sprintf("SELECT epoch(window_start)::INT FROM HOP(TABLE s, DESCRIPTOR(%s), INTERVAL '1' SECOND, "+
			"INTERVAL '%d' SECOND) GROUP BY window_start, window_end HAVING count(*) = %[2]d", column, windowsOfRow))
	}
	closing := query("ts")
	for len(closing.rows) < records-windowsOfRow+1 {
		_, err := closing.next()
		testkit.Must(t, err)
	}
	testkit.Equal(t, u.lateRecords(), 0)
	query("other").expectFailure("state_memory")
}
