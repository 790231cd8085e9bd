package kafka

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestBatchesShrinkToWhatTheTopicTakes(t *testing.T) {
	t.Parallel()
	for _, mayDescribe := range []bool{true, false} {
		fake := kafkatest.StartFake(t)
		fake.CreateTopic(t, "t", 1, "max.message.bytes=3000")
		refusal := "beyond the topic's max.message.bytes of 3000"
		if !mayDescribe {
			denyConfigs(fake)
			refusal = "see the topic's max.message.bytes"
		}
		records := slices.Repeat([]Record{{Value: make([]byte, 100)}}, 300)
		records[150].Value = make([]byte, 2900)
		testkit.Must(t, insert(t, clusterAt(fake), records...))
		expectOffsets(t, clusterAt(fake), wholeTopic, 0, 300)

		err := insert(t, clusterAt(fake), records[0], Record{Value: make([]byte, 3000)}, records[0])
		testkit.Fails(t, err, "refused 1 records", refusal)
		expectOffsets(t, clusterAt(fake), wholeTopic, 0, 301)
	}
}

func TestThrottledProducerSendsNothingUntilItsTime(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	var requests atomic.Int64
	fake.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.Fake.KeepControl()
		requests.Add(1)
		reply := request.ResponseKind().(*kmsg.ProduceResponse)
		reply.ThrottleMillis = int32(time.Hour.Milliseconds())
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}}
		return reply, nil, true
	})
	writer, err := clusterAt(fake).OpenWriter(t.Context(), "t")
	testkit.Must(t, err)
	defer writer.Close()
	testkit.Must(t, writer.Write(t.Context(), []Record{{}}))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	testkit.Equal(t, errors.Is(writer.Write(ctx, []Record{{}}), context.DeadlineExceeded), true)
	testkit.Equal(t, requests.Load(), 1)
}

func TestConnectionThatFailsBeforeARequestDoesNotEndAnInsert(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	writer, err := clusterAt(fake).OpenWriter(t.Context(), "t")
	testkit.Must(t, err)
	defer writer.Close()
	fake.Fake.ControlKey(int16(kmsg.ApiVersions), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, errors.New("drop the connection, once"), true
	})
	testkit.Must(t, writer.Write(t.Context(), []Record{{}}))
	expectOffsets(t, clusterAt(fake), wholeTopic, 0, 1)
}

func TestRecordsThatAReplacedLeaderHasAppendedAreNotSentAgain(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	answerAsFormerLeader := func(offset int64) {
		fake.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
			reply := request.ResponseKind().(*kmsg.ProduceResponse)
			reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{
				{ErrorCode: kerr.NotLeaderForPartition.Code, BaseOffset: offset},
			}}}
			return reply, nil, true
		})
	}
	answerAsFormerLeader(-1)
	testkit.Must(t, insert(t, clusterAt(fake), Record{}))
	answerAsFormerLeader(1)
	testkit.Fails(t, insert(t, clusterAt(fake), Record{}), "may or may not be stored", "offset 1")
	expectOffsets(t, clusterAt(fake), wholeTopic, 0, 1)
}
