package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestCompactedTailIsPassedBesideABusyPartitionAndAfterAFailure(t *testing.T) {
	const tail, busy = 1, 0
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 2, "cleanup.policy=compact")
	testkit.Must(t, cluster.Fake.MoveTopicPartition("t", tail, 0))
	testkit.Must(t, cluster.Fake.MoveTopicPartition("t", busy, 0))
	cluster.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, errors.New("drop the connection, once"), true
	})
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		asked := request.(*kmsg.FetchRequest).Topics[0]
		topic := kmsg.FetchResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
		for _, p := range asked.Partitions {
			answer := kmsg.FetchResponseTopicPartition{Partition: p.Partition, LastStableOffset: 3}
			if p.Partition == busy {
				answer.RecordBatches = batchOf(p.FetchOffset, p.FetchOffset)
				answer.LastStableOffset = p.FetchOffset + 1
			}
			topic.Partitions = append(topic.Partitions, answer)
		}
		return &kmsg.FetchResponse{Version: request.GetVersion(), Topics: []kmsg.FetchResponseTopic{topic}}, nil, true
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	wanted := Range{Selection: Selection{Topics: []string{"t"}}}
	extent, err := Cluster{Brokers: []string{cluster.Broker}, Memory: &Memory{}}.Locate(ctx, wanted)
	testkit.Must(t, err)
	var log testkit.Output
	consumer := extent.Consume(ctx, func(line string) { _, _ = log.Write([]byte(line)) }, new(atomic.Int64))
	defer consumer.Close()
	for batch := (Batch{}); batch.Reached[Partition{"t", tail}] != 3; {
		batch, err = consumer.Next(ctx)
		testkit.Must(t, err)
	}
	testkit.Contains(t, log.String(), `Waiting at offset 0 of topic "t" partition 1`)
}

func TestPartitionThatAFullReplyLeftOutIsNoCompactedTail(t *testing.T) {
	first, second := &position{Partition: Partition{"t", 0}}, &position{Partition: Partition{"t", 1}}
	second.latest.Store(3)
	f := &fetcher{positions: []*position{first, second}}
	f.skipCompactedTails(t.Context(), Offsets{first.Partition: 1}, map[Partition]bool{first.Partition: true})
	testkit.Equal(t, second.gap.emptyReplies, 0)
}
