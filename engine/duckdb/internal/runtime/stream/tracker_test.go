package stream

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestARoundEndsBeforeAnOpenTransactionAndAfterItsMarker(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	reader := resume(t, rawSource(t, fake, "'topic'='t'"), nil)
	testkit.Equal(t, readRound(t, reader), nil)

	fake.Produce(t, "t", "a")
	producer := fake.NewClient(t, kgo.TransactionalID("open"))
	testkit.Must(t, producer.BeginTransaction())
	testkit.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte("aborted")}).FirstErr())
	testkit.Equal(t, readRound(t, reader), []string{"a"})
	testkit.Contains(t, asJSON(t, reader.Position()), `{"0":1}`)

	testkit.Must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	testkit.Equal(t, readRound(t, reader), nil)
	testkit.Contains(t, asJSON(t, reader.Position()), `{"0":3}`)
}

func TestARoundEndsWhereTheReadDoes(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 2)
	fake.Produce(t, "t", "a", "b", "c", "d")
	produceTo(t, fake, "t", 1, "e")

	env := trackedEnv(t, nil)
	env.Wanted = ranges.Boxes{{Partition: ranges.Span{}, Offset: ranges.Span{Min: 1, Max: 2}, Millis: ranges.Everything}}
	sought := openTracker(t, rawSource(t, fake, "'topic'='t'"), env)
	testkit.Equal(t, sought.Position().Partitions(), []kafka.Partition{{Topic: "t"}})
	testkit.Equal(t, readRound(t, sought), []string{"b", "c"})
	testkit.Contains(t, asJSON(t, sought.Position()), `{"0":3,"1":0}`)

	// The bound of the second partition is yet to come.
	bounded := resume(t, rawSource(t, fake, "'topic'='t', 'scan.bounded.mode'='specific-offsets'",
		"'scan.bounded.specific-offsets'='partition:0,offset:1;partition:1,offset:2'"), nil)
	testkit.Equal(t, len(readRound(t, bounded)), 2)
	produceTo(t, fake, "t", 1, "f", "g")
	testkit.Equal(t, readRound(t, bounded), []string{"f"})
	_, err := bounded.Read(t.Context())
	testkit.Equal(t, err, io.EOF)
	testkit.Equal(t, asJSON(t, bounded.Position()), asJSON(t, endOf(t, bounded)))
}

func TestKnownEndShowsThePartitionsWithUnreadRecords(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 2)
	fake.Produce(t, "t", strings.Fields(strings.Repeat("x ", maxBatchRows+1))...)
	reader := resume(t, rawSource(t, fake, "'topic'='t'"), nil)
	isBehind := func() (each []bool) {
		for _, partition := range reader.Position().Partitions() {
			each = append(each, reader.Position().IsBehind(reader.KnownEnd(), partition))
		}
		return each
	}
	testkit.Equal(t, isBehind(), []bool{true, false})
	readOnce(t, reader)
	testkit.Equal(t, isBehind(), []bool{true, false})
	readRound(t, reader)
	testkit.Equal(t, isBehind(), []bool{false, false})
}

func TestARoundEndsWhenAPatternsTopicIsDeleted(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t1", 1)
	fake.CreateTopic(t, "t2", 1)
	fake.Produce(t, "t1", "a")
	fake.Produce(t, "t2", "never read")
	fake.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t2", Err: kerr.NotLeaderForPartition, Count: -1})
	source := rawSource(t, fake, "'topic-pattern'='t.'")
	reader := resume(t, source, nil)
	end := endOf(t, reader)
	testkit.Must(t, fake.Fake.DeleteTopic("t2"))
	testkit.Equal(t, readUpTo(t, reader, end), []string{"a"})
	testkit.Equal(t, readRound(t, reader), nil)

	// Since the read has seen the topic go, another of its name is a new one.
	testkit.Must(t, fake.Fake.CreateTopic("t2", 1, nil))
	testkit.Equal(t, len(resume(t, source, new(reader.Position())).Position().Partitions()), 2)
}

func TestEndRidesOutAnOutageAndAMovedLeader(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	var log testkit.Output
	env := trackedEnv(t, nil)
	env.Log = func(line string) { _, _ = fmt.Fprintln(&log, line) }
	reader := openTracker(t, rawSource(t, fake, "'topic'='t'"), env)
	testkit.Equal(t, readRound(t, reader), nil)

	fake.Produce(t, "t", "a")
	fake.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.LeaderNotAvailable, Count: 3})
	testkit.Equal(t, readRound(t, reader), []string{"a"})
	testkit.Contains(t, log.String(), "Waiting for Kafka cluster", "answers again")

	fake.Produce(t, "t", "b")
	testkit.Must(t, fake.Fake.MoveTopicPartition("t", 0, (fake.Fake.LeaderFor("t", 0)+1)%3))
	testkit.Equal(t, readRound(t, reader), []string{"b"})
}
