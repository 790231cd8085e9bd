package smoke

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestLateRecordsReachTheMetrics(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"n":70}`)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	session := s.Connect()
	session.Run(cluster.DDL("s", "t", "n INT, ts AS TO_TIMESTAMP_LTZ(n, 0), WATERMARK FOR ts AS ts"))
	live := session.Run("SELECT sum(n)::INT FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) " +
		"GROUP BY window_start, window_end EMIT CHANGES")
	testkit.Equal(t, nextPage(t, live), "+I70")
	cluster.Produce(t, "t", `{"n":1}`, `{"n":2}`, `{"n":130}`)
	testkit.Equal(t, nextPage(t, live), "+I130")
	const late = `tailgate_stream_late_records_total{engine="local",stream="t"}`
	s.AwaitMetric(late, 2)
	testkit.Must(t, live.Close(t.Context()))
	testkit.Equal(t, s.Metric(late), 2)
}
