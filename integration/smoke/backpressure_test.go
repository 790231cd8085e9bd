package smoke

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestClientThatStopsFetchingStopsTheFetchesFromTheBroker(t *testing.T) {
	t.Parallel()
	const count = 4000
	cluster := kafkatest.StartFake(t)
	producer := cluster.NewClient(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	for _, topic := range []string{"stalled", "drained"} {
		cluster.CreateTopic(t, topic, 1)
		records := make([]*kgo.Record, count)
		for i := range records {
			records[i] = &kgo.Record{Topic: topic, Value: []byte(strings.Repeat("x", 10_000))}
		}
		testkit.Must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	var stalledAt atomic.Int64
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if topic := request.(*kmsg.FetchRequest).Topics[0]; topic.Topic == "stalled" {
			stalledAt.Store(topic.Partitions[0].FetchOffset)
		}
		return nil, nil, false
	})
	readAll := func(stream *thrift.Operation) {
		for seen := 0; seen < count; {
			rows, err := stream.Fetch(t.Context(), 1000)
			testkit.Must(t, err)
			testkit.Equal(t, rows[0][0], any(int64(seen)))
			seen += len(rows)
		}
	}

	session := harness.Serve(t, "--kafka", cluster.Broker).Connect()
	stalled := session.Run("SELECT `offset`, value FROM kafka.stalled")
	// In the time that this takes, the first stream could have read its whole topic too.
	readAll(session.Run("SELECT `offset`, value FROM kafka.drained"))
	if offset := stalledAt.Load(); offset == 0 || offset > count/4 {
		t.Fatalf("the stalled stream has fetched up to offset %d of %d", offset, count)
	}
	readAll(stalled)
}
