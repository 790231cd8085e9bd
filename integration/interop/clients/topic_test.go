//go:build interop

package clients

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInteropBeelineReadsHeadersAndDrawsABarForATopic(t *testing.T) {
	cluster := servers.StartKafka(t)
	cluster.CreateTopic(t, "traced", 1)
	headers := []kgo.RecordHeader{{Key: "trace-id", Value: []byte("a")}, {Key: "trace-id", Value: []byte("b")}}
	cluster.ProduceRecords(t, &kgo.Record{Topic: "traced", Headers: headers}, &kgo.Record{Topic: "traced"})
	s := harness.Serve(t, "--kafka", cluster.Broker)

	// The aggregate takes longer than the test, so beeline is sure to ask for its progress.
	const slow = "SELECT count(*) FROM kafka.traced WHERE sleep_ms(600000 + offset) IS NULL"
	p := jdbc.Beeline(t, s.JDBCURL(), "--outputformat=dsv",
		"-e", "SELECT partition, offset, headers FROM kafka.traced LIMIT 2", "-e", slow)
	p.Await(t, `(?s)Kafka +RUNNING +2 .*RECORDS: \d/2 +\[[=>-]+\] +\d+%`)
	testkit.Contains(t, p.String(), "partition|offset|headers\n",
		`0|0|[{"key":"trace-id","value":"a"},{"key":"trace-id","value":"b"}]`+"\n0|1|[]\n")
	p.Kill()
	s.AwaitMetric("tailgate_running_operations", 0)
}
