package stream

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestResumingAnywhereGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	const seed, partitions = 7, 4
	random := rand.New(rand.NewPCG(seed, 0))
	fake := kafkatest.StartFake(t)
	topics := []string{"a", "b"}
	for _, topic := range topics {
		fake.CreateTopic(t, topic, partitions)
	}
	// These records have no row, one, or so many that a reply takes several Reads.
	values := [][]byte{nil, []byte("x"), []byte("x\nx"), []byte(strings.Repeat("x\n", 2000))}
	var records []*kgo.Record
	for range 400 {
		value := values[random.IntN(len(values))]
		records = append(records, &kgo.Record{Topic: "a", Partition: random.Int32N(partitions), Value: value})
	}
	fake.ProduceRecords(t, records...)
	fake.ProduceHistory(t, "b", partitions, seed, 40)
	want := map[string]int{}
	for _, topic := range topics {
		for _, record := range fake.Committed(t, topic) {
			if rows := len(strings.Fields(string(record.Value))); rows > 0 {
				want[fmt.Sprintf("%s|%d|%d", topic, record.Partition, record.Offset)] = rows
			}
		}
	}

	const columns = "v STRING, topic STRING METADATA, `partition` BIGINT METADATA, `offset` BIGINT METADATA"
	for _, selection := range []string{"'topic'='a;b'", "'topic-pattern'='[ab]'"} {
		source := sourceAt(t, fake, columns, "'connector'='kafka', 'format'='csv'", selection)
		got := map[string]int{}
		reader := resume(t, source, nil)
		end, stops := endOf(t, reader), 0
		for !reader.Position().HasReached(end) {
			for _, line := range readOnce(t, reader) {
				_, origin, _ := strings.Cut(line, "|")
				got[origin]++
			}
			if random.IntN(3) > 0 {
				at := reader.Position()
				reader.Close()
				reader = resume(t, source, &at)
				testkit.Equal(t, asJSON(t, reader.Position()), asJSON(t, at))
				stops++
			}
		}
		testkit.Equal(t, got, want)
		testkit.Equal(t, stops > 0, true)
	}
}

// produceTo writes values to one partition, with a client that knows of new topics and partitions.
func produceTo(t *testing.T, fake *kafkatest.Cluster, topic string, partition int32, values ...string) {
	t.Helper()
	client := fake.NewClient(t)
	defer client.Close()
	for _, value := range values {
		record := &kgo.Record{Topic: topic, Partition: partition, Key: []byte("k"), Value: []byte(value)}
		testkit.Must(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
}

func addPartition(t *testing.T, fake *kafkatest.Cluster, topic string) {
	t.Helper()
	added, err := fake.Admin.CreatePartitions(t.Context(), 1, topic)
	testkit.Must(t, errors.Join(err, added.Error()))
}

func TestWhatIsNewIsReadFromItsFirstRecord(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t1", 1)
	fake.Produce(t, "t1", "before the start")
	source := rawSource(t, fake, "'topic-pattern'='t.', 'scan.startup.mode'='latest-offset'")
	running := resume(t, source, nil)
	start := running.Position()
	produceTo(t, fake, "t1", 0, "a")
	got := readRound(t, running)

	addPartition(t, fake, "t1")
	fake.CreateTopic(t, "t2", 1)
	produceTo(t, fake, "t1", 1, "b")
	produceTo(t, fake, "t2", 0, "c")
	want := []string{"a", "b", "c"}
	testkit.Equal(t, slices.Sorted(slices.Values(readRound(t, resume(t, source, &start)))), want)

	for len(got) < len(want) {
		got = append(got, readOnce(t, running)...)
	}
	testkit.Equal(t, slices.Sorted(slices.Values(got)), want)
	testkit.Equal(t, asJSON(t, running.Position()), asJSON(t, endOf(t, resume(t, source, nil))))
}

func TestResumingNamesWhatHasBeenLost(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	for topic, c := range map[string]struct {
		lose func(topic string, at *Position)
		want string
	}{
		"retained": {func(topic string, _ *Position) {
			produceTo(t, fake, topic, 0, "c", "d")
			testkit.Must(t, fake.Fake.DeleteRecords(topic, 0, 3))
		}, `Retention has deleted the offsets 2 to 2 of topic "retained" partition 0, before they were read`},
		"grown": {func(topic string, _ *Position) {
			addPartition(t, fake, topic)
			produceTo(t, fake, topic, 1, "c", "d")
			testkit.Must(t, fake.Fake.DeleteRecords(topic, 1, 1))
		}, `offsets 0 to 0 of topic "grown" partition 1, before the new partition was read`},
		"truncated": {func(_ string, at *Position) {
			// The fake cannot lose the end of a log, so the position is moved past it.
			testkit.Must(t, at.UnmarshalJSON([]byte(strings.Replace(asJSON(t, *at), `"0":2`, `"0":3`, 1))))
		}, "ends at offset 2, but was read up to 3: it has been truncated"},
		"remade": {func(topic string, _ *Position) {
			fake.Recreate(t, topic)
			produceTo(t, fake, topic, 0, "c", "d", "e")
		}, `"remade" has been deleted and created again`},
		"deleted": {func(topic string, _ *Position) {
			testkit.Must(t, fake.Fake.DeleteTopic(topic))
		}, `"deleted" does not exist`},
	} {
		fake.CreateTopic(t, topic, 1)
		fake.Produce(t, topic, "a", "b")
		source := rawSource(t, fake, "'topic'='"+topic+"'")
		at := stopAtEnd(t, source)
		c.lose(topic, at)
		_, err := source.Locate(t.Context(), trackedEnv(t, at))
		testkit.Fails(t, err, c.want)
	}
}

func TestResumingLosesNothingToCompactionOrToRetentionOfWhatWasRead(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "compacted", 1, "cleanup.policy=compact")
	fake.CreateTopic(t, "retained", 1)
	produceTo(t, fake, "compacted", 0, "a")
	produceTo(t, fake, "retained", 0, "a")
	source := rawSource(t, fake, "'topic'='compacted;retained'")
	at := stopAtEnd(t, source)

	produceTo(t, fake, "compacted", 0, "b", "c", "d")
	produceTo(t, fake, "retained", 0, "e")
	fake.Fake.Compact()
	testkit.Must(t, fake.Fake.DeleteRecords("retained", 0, 1))
	testkit.Equal(t, fake.Fake.PartitionInfo("compacted", 0).LogStartOffset > 1, true)
	got := readRound(t, resume(t, source, at))
	testkit.Equal(t, slices.Contains(got, "d") && slices.Contains(got, "e") && !slices.Contains(got, "a"), true)
}

func TestAPatternsTopicThatIsAwayKeepsItsOffsets(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t1", 1)
	fake.Produce(t, "t1", "a")
	source := rawSource(t, fake, "'topic-pattern'='t.'")
	at := stopAtEnd(t, source)
	fake.Produce(t, "t1", "b")

	away := fake.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Metadata}, Topic: "t1", Err: kerr.UnknownTopicOrPartition, Count: -1,
	})
	var log testkit.Output
	env := trackedEnv(t, at)
	env.Log = func(line string) { _, _ = fmt.Fprintln(&log, line) }
	reader := openTracker(t, source, env)
	testkit.Contains(t, log.String(), `Topic "t1" has been deleted`)
	testkit.Equal(t, readRound(t, reader), nil)
	meanwhile := reader.Position()

	away.Remove()
	testkit.Equal(t, readRound(t, resume(t, source, &meanwhile)), []string{"b"})
	testkit.Equal(t, append(readOnce(t, reader), readRound(t, reader)...), []string{"b"})
}

func TestAGeneratedStreamGoesOnFromItsRowNumber(t *testing.T) {
	source, err := Clusters{}.Resolve(Definition{DDL: "(n BIGINT) WITH ('connector'='datagen', " +
		"'rows-per-second'='1000000000', 'fields.n.kind'='sequence', 'fields.n.start'='0', 'fields.n.end'='19999')",
	}.Encode())
	testkit.Must(t, err)
	reader := resume(t, source, nil)
	testkit.Eventually(t, "all rows are due", func() bool { return asJSON(t, endOf(t, reader)) == `{"rows":20000}` })
	testkit.Equal(t, len(readOnce(t, reader)), maxBatchRows)

	resumed := resume(t, source, new(reader.Position()))
	rest := readUpTo(t, resumed, endOf(t, reader))
	testkit.Equal(t, []string{rest[0], rest[len(rest)-1]}, []string{"16384", "19999"})
	_, err = resumed.Read(t.Context())
	testkit.Equal(t, err, io.EOF)

	// The millionth tick is due at once, and not after the day that it took to get there.
	ticks, err := Clusters{}.Resolve(Ticks.Encode())
	testkit.Must(t, err)
	first := readRound(t, resume(t, ticks, new(generatedPosition(999_999))))[0]
	testkit.Equal(t, strings.HasPrefix(first, "1000000|"), true)
}

func TestAStoredPositionIsRead(t *testing.T) {
	const stored = `{"topics":{"t":{"id":"000102030405060708090a0b0c0d0e0f","offsets":{"0":5,"1":0}},` +
		`"u":{"id":"00000000000000000000000000000000","offsets":{"0":7},"gone":true}}}`
	var p Position
	testkit.Must(t, p.UnmarshalJSON([]byte(stored)))
	testkit.Equal(t, asJSON(t, p), stored)
	testkit.Fails(t, p.UnmarshalJSON([]byte(`{}`)), "neither topics nor rows")
	testkit.Fails(t, p.UnmarshalJSON([]byte(`{"topics":{"t":{"id":"00"}}}`)), "not the id of a topic")
}
