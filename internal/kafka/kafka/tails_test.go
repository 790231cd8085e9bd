package kafka

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// compactedTopic returns a cluster whose topic "t" has ten batches of one record, all with the same timestamp.
func compactedTopic(t *testing.T, options ...kfake.Opt) *kafkatest.Cluster {
	fake := kafkatest.StartFake(t, options...)
	fake.CreateTopic(t, "t", 1, "cleanup.policy=compact")
	now := time.Now()
	for i := range 10 {
		fake.ProduceRecords(t, &kgo.Record{Topic: "t", Key: fmt.Append(nil, i), Value: []byte("v"), Timestamp: now})
	}
	return fake
}

// answerFetches answers each fetch for which edit returns true. The reply starts out with no records, and says that
// the partition ends at offset 10.
func answerFetches(fake *kafkatest.Cluster, edit func(offset int64, reply *kmsg.FetchResponse) bool) {
	fake.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.Fake.KeepControl()
		asked := request.(*kmsg.FetchRequest).Topics[0]
		answer := kmsg.NewFetchResponseTopicPartition()
		answer.HighWatermark, answer.LastStableOffset = 10, 10
		reply := &kmsg.FetchResponse{Version: request.GetVersion(), Topics: []kmsg.FetchResponseTopic{
			{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{answer}},
		}}
		return reply, nil, edit(asked.Partitions[0].FetchOffset, reply)
	})
}

// denyConfigs answers as a broker does to a login without DescribeConfigs.
func denyConfigs(fake *kafkatest.Cluster) {
	fake.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.Fake.KeepControl()
		reply := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		reply.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return reply, nil, true
	})
}

func TestRepliesWithoutRecordsLoseNoRow(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(*kmsg.FetchResponse){
		"empty":     func(*kmsg.FetchResponse) {},
		"left out":  func(reply *kmsg.FetchResponse) { reply.Topics = nil },
		"throttled": func(reply *kmsg.FetchResponse) { reply.ThrottleMillis = 1 },
		"cut short": func(reply *kmsg.FetchResponse) {
			reply.Topics[0].Partitions[0].RecordBatches = batchOf(0, 0, 0)[:30]
		},
	} {
		t.Run(name, func(t *testing.T) {
			fake := compactedTopic(t)
			var fetches atomic.Int64
			answerFetches(fake, func(_ int64, reply *kmsg.FetchResponse) bool {
				edit(reply)
				return fetches.Add(1) <= 8
			})
			expectOffsets(t, clusterAt(fake), wholeTopic, 0, 10)
		})
	}
}

// Each case leaves only one sign that the offsets from 5 on are still there.
func TestAnySignOfARecordKeepsAGapOpen(t *testing.T) {
	t.Parallel()
	lastBeforeGap := batchOf(4, 4, 4)
	for name, c := range map[string]struct {
		served      map[int64][]byte
		newerRecord bool
		doubt       string
	}{
		"the last offset":    {served: map[int64][]byte{4: lastBeforeGap, 9: batchOf(9, 9, 9)}, doubt: "has records"},
		"the time index":     {served: map[int64][]byte{4: lastBeforeGap}, newerRecord: true, doubt: "has records"},
		"the batch before":   {served: map[int64][]byte{4: batchOf(4, 5, 4, 5)}, doubt: "has records"},
		"nothing is served":  {doubt: "does not send the records before"},
		"no search was made": {served: map[int64][]byte{4: lastBeforeGap}, doubt: "without looking"},
	} {
		t.Run(name, func(t *testing.T) {
			fake := kafkatest.StartFake(t)
			fake.CreateTopic(t, "t", 1, "cleanup.policy=compact")
			fake.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte("k"), Timestamp: time.UnixMilli(1)})
			for i := 0; c.newerRecord && i < 6; i++ {
				fake.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte("k"), Timestamp: time.Unix(int64(i), 0)})
			}
			answerFetches(fake, func(offset int64, reply *kmsg.FetchResponse) bool {
				reply.Topics[0].Partitions[0].RecordBatches = c.served[offset]
				return true
			})
			cluster := clusterAt(fake)
			f := &fetcher{
				consumer: &Consumer{cluster: cluster}, client: newClient(cluster), leader: fake.Fake.LeaderFor("t", 0),
			}
			defer f.client.close()
			tail := emptyRange{fetcher: f, position: &position{Partition: Partition{"t", 0}}, start: 5, end: 10}
			// Only a busy machine makes an answer that is given at once seem to have been held.
			var doubt error
			testkit.Eventually(t, "there is a doubt", func() bool {
				doubt = tail.confirmGone(t.Context())
				return doubt != nil || name != "no search was made"
			})
			testkit.Fails(t, doubt, c.doubt)
		})
	}
}

func TestReadThatGetsNothingSaysSoAndFails(t *testing.T) {
	t.Parallel()
	fake := compactedTopic(t)
	answerFetches(fake, func(int64, *kmsg.FetchResponse) bool { return true })
	cluster := clusterAt(fake)
	cluster.OutageTimeout = time.Millisecond
	consumer, log := startReading(t, cluster, wholeTopic)
	_, err := drain(t, consumer)
	testkit.Fails(t, err, `Gave up at offset 0 of topic "t" partition 0`, "outage_timeout", "has records there")
	testkit.Contains(t, log.String(), "Waiting at offset 0")
}

// compactTailAway leaves a partition with the offset 0, and nothing of the offsets 1 and 2.
func compactTailAway(t *testing.T, fake *kafkatest.Cluster, partition int32) {
	plain := fake.NewClient(t, kgo.DisableIdempotentWrite())
	longAgo := time.Now().Add(-48 * time.Hour)
	for _, record := range []*kgo.Record{
		{Key: []byte("kept"), Value: []byte("v")}, {Key: []byte("gone"), Value: []byte("v")}, {Key: []byte("gone")},
	} {
		record.Topic, record.Partition, record.Timestamp = "t", partition, longAgo
		testkit.Must(t, plain.ProduceSync(t.Context(), record).FirstErr())
	}
	// The fake never removes its last batch, as brokers do once its segment is closed.
	fake.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.Fake.KeepControl()
		fetch := request.(*kmsg.FetchRequest)
		asked := fetch.Topics[0].Partitions
		for i := range asked {
			if asked[i].Partition != partition {
				continue
			}
			asked[i].PartitionMaxBytes = 1
			if asked[i].FetchOffset > 0 {
				asked[i].FetchOffset = 3
			}
		}
		return nil, nil, false
	})
}

func TestReadOfATailThatIsCompactedAwayEnds(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"usual", "without DescribeConfigs", "Kafka 2.7"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var options []kfake.Opt
			if name == "Kafka 2.7" {
				options = append(options, kfake.MaxVersions(kversion.V2_7_0()))
			}
			fake := kafkatest.StartFake(t, options...)
			fake.CreateTopic(t, "t", 1, "cleanup.policy=compact")
			compactTailAway(t, fake, 0)
			if name == "without DescribeConfigs" {
				denyConfigs(fake)
			}
			expectOffsets(t, clusterAt(fake), wholeTopic, 0, 1)
		})
	}
}

func TestCompactedTailIsPassedBesideABusyPartitionAndAfterAFailure(t *testing.T) {
	t.Parallel()
	const tail, busy = 1, 0
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 2, "cleanup.policy=compact")
	testkit.Must(t, fake.Fake.MoveTopicPartition("t", tail, 0))
	testkit.Must(t, fake.Fake.MoveTopicPartition("t", busy, 0))
	compactTailAway(t, fake, tail)
	fake.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, errors.New("drop the connection, once"), true
	})
	consumer, _ := startReading(t, clusterAt(fake), Range{Selection: wholeTopic.Selection})
	testkit.Eventually(t, "the tail is passed", func() bool {
		fake.ProduceRecords(t, &kgo.Record{Topic: "t", Partition: busy, Key: []byte("k")})
		batch, err := consumer.Next(t.Context())
		testkit.Must(t, err)
		return batch.Reached[Partition{"t", tail}] == 3
	})
}

func TestPartitionThatAFullReplyLeftOutIsNoCompactedTail(t *testing.T) {
	first, second := &position{Partition: Partition{"t", 0}}, &position{Partition: Partition{"t", 1}}
	second.latest.Store(3)
	f := &fetcher{positions: []*position{first, second}}
	reached := Offsets{first.Partition: 1}
	testkit.Must(t, f.skipCompactedTails(t.Context(), reached, map[Partition]bool{first.Partition: true}))
	testkit.Equal(t, reached, Offsets{first.Partition: 1})
}
