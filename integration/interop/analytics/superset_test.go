//go:build interop

package analytics

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestInteropSuperset(t *testing.T) {
	// Superset does not quote this name when it describes the topic. Its preview asks for more records than there are.
	const topic = "web-shop.orders"
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, topic, 1)
	leapDay := time.Date(2024, time.February, 29, 0, 0, 0, 0, time.UTC)
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: topic, Timestamp: leapDay.Add(-time.Second), Value: []byte(`{"city":"Oslo","amount":2}`)},
		&kgo.Record{Topic: topic, Timestamp: leapDay, Value: []byte(`{"city":"Paris","amount":5}`)},
		&kgo.Record{Topic: topic, Timestamp: leapDay.Add(time.Hour), Value: []byte(`{"city":"Oslo","amount":7}`)})

	s := harness.Serve(t, "--kafka", cluster.Broker)
	s.SQL(harness.ReadFile(t, harness.Testdata(t, "superset.sql")))
	s.SQL("CREATE DATABASE live;" + cluster.DDL("live.orders", topic, "city STRING, amount INT") +
		"; CREATE MATERIALIZED VIEW live.totals AS SELECT city, sum(amount) AS amount FROM live.orders GROUP BY city")
	testkit.Eventually(t, "the view has every record", func() bool {
		return s.Answer(thrift.Endpoint{}, nil, "SELECT sum(amount) FROM live.totals") == "14"
	})

	output := runTool(t, s, "INTEROP_SUPERSET", "run_superset.py")
	expectOutcomes(t, output, "superset_on_spark.txt", "superset_worked_out.txt")
}
