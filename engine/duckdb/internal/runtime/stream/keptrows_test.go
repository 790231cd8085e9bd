package stream

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	keptColumns     = "id BIGINT, v STRING, `offset` BIGINT METADATA VIRTUAL, PRIMARY KEY (id) NOT ENFORCED"
	upsertOptions   = "'connector'='upsert-kafka', 'topic'='t', 'key.format'='json', 'value.format'='json'"
	debeziumOptions = "'connector'='kafka', 'topic'='t', 'format'='debezium-json'"
)

// upsertOf returns a record of the topic "t", which for the value "" is a tombstone.
func upsertOf(id int, value string) *kgo.Record {
	record := &kgo.Record{Topic: "t", Key: fmt.Appendf(nil, `{"id":%d}`, id)}
	if value != "" {
		record.Value = fmt.Appendf(nil, `{"id":%d,"v":%q}`, id, value)
	}
	return record
}

func eventOf(op, before, after string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s}`, op, before, after)
}

func TestUpsertsBecomeChangesWithTheOldRow(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.ProduceRecords(t, upsertOf(1, "a"), upsertOf(2, ""), upsertOf(1, "b"), upsertOf(1, ""), upsertOf(1, "c"))
	source := *sourceAt(t, fake, keptColumns, upsertOptions).AsChangelog
	testkit.Equal(t, source.IsChangelog && !source.Bounded, true)
	reader := resume(t, source, nil)
	start := reader.Position()
	want := strings.Fields("+I|1|a|0 -U|1|a|0 +U|1|b|2 -D|1|b|2 +I|1|c|4")
	testkit.Equal(t, readRound(t, reader), want)
	testkit.Equal(t, readRound(t, resume(t, source, &start)), want)

	testkit.Must(t, fake.Fake.DeleteRecords("t", 0, 1))
	_, err := source.Locate(t.Context(), trackedEnv(t, &start))
	testkit.Fails(t, err, "Retention has deleted the offsets 0 to 0", "would vanish")
}

func TestUpsertsCountAgainstLookupMemory(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	reader := resume(t, *sourceAt(t, fake, keptColumns, upsertOptions).AsChangelog, nil)
	large := strings.Repeat("x", 500_000)
	for range 20 {
		fake.ProduceRecords(t, upsertOf(0, large))
		readRound(t, reader)
	}
	for id := range 20 {
		fake.ProduceRecords(t, upsertOf(id, large))
	}
	testkit.Fails(t, readFailure(t, reader), "over lookup_memory")
}

func TestATrackedChangelogRetractsOnlyWhatItHasAdded(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.Produce(t, "t",
		eventOf("d", `{"id":9,"v":"unknown"}`, "null"),
		eventOf("u", `{"id":1,"v":"unknown"}`, `{"id":1,"v":"a"}`),
		eventOf("u", "null", `{"id":2,"v":"b"}`),
		eventOf("u", `{"id":1}`, `{"id":2,"v":"c"}`),
		eventOf("d", `{"id":2}`, "null"))
	source := sourceAt(t, fake, keptColumns, debeziumOptions, "'scan.startup.mode'='latest-offset'")
	var log testkit.Output
	env := trackedEnv(t, nil)
	env.Log = func(line string) { _, _ = fmt.Fprintln(&log, line) }
	testkit.Equal(t, readRound(t, openTracker(t, source, env)),
		strings.Fields("+I|1|a|1 +I|2|b|2 -U|1|a|1 -D|2|b|2 +U|2|c|3 -D|2|c|3"))
	testkit.Contains(t, log.String(), "is read from its earliest record")
}

const keylessColumns = "v STRING, `offset` BIGINT METADATA VIRTUAL"

// readFailure reads until the reader fails.
func readFailure(t *testing.T, reader Tracker) (err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for err == nil {
		_, err = reader.Read(ctx)
	}
	return err
}

func TestATrackedChangelogWithoutAKeyStopsBeforeARetractionOfNoRow(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	const a, b = `{"v":"a"}`, `{"v":"b"}`
	fake.Produce(t, "t", eventOf("c", "null", a), eventOf("c", "null", a), eventOf("u", a, b), eventOf("d", a, "null"),
		eventOf("t", "null", "null"))
	reader := resume(t, sourceAt(t, fake, keylessColumns, debeziumOptions), nil)
	testkit.Equal(t, readRound(t, reader), strings.Fields("+I|a|0 +I|a|1 -U|a|1 +U|b|2 -D|a|0 -D|b|2"))

	fake.Produce(t, "t", eventOf("u", a, b))
	_, err := reader.Read(t.Context())
	testkit.Fails(t, err, "offset 5", `no row equals its field "before"`)
}

func TestARetractionWaitsForItsRowInAnotherPartition(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 2)
	const a, b = `{"v":"a"}`, `{"v":"b"}`
	produceTo(t, fake, "t", 0, eventOf("u", a, b))
	source := sourceAt(t, fake, keylessColumns, debeziumOptions)
	withPatience := func(source Source, patience time.Duration) Tracker {
		reader := resume(t, source, nil)
		reader.(trackedChanges).ChangeReader.(*changeReader).unmatched.patience = patience
		return reader
	}
	patient := withPatience(source, time.Hour)
	testkit.Equal(t, readRound(t, patient), []string{"+U|b|0"})
	produceTo(t, fake, "t", 1, eventOf("c", "null", a))
	testkit.Equal(t, readRound(t, patient), nil)

	// No patience is needed for a row that the topic has, however late it is read.
	testkit.Must(t, fake.Fake.MoveTopicPartition("t", 1, (fake.Fake.LeaderFor("t", 0)+1)%3))
	late := fake.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{1}, Err: kerr.NotLeaderForPartition, Count: -1,
	})
	hasty := withPatience(source, 0)
	testkit.Equal(t, readOnce(t, hasty), []string{"+U|b|0"})
	late.Remove()
	testkit.Equal(t, readRound(t, hasty), nil)

	// The topic is quiet when the patience ends.
	produceTo(t, fake, "t", 1, eventOf("d", "{}", "null"))
	testkit.Fails(t, readFailure(t, withPatience(source, 50*time.Millisecond)),
		"partition 1", "offset 1", `no row equals its field "before"`)

	skipping := withPatience(sourceAt(t, fake, keylessColumns, debeziumOptions,
		"'debezium-json.ignore-parse-errors'='true'"), 0)
	readRound(t, skipping)
	produceTo(t, fake, "t", 0, eventOf("d", b, "null"))
	testkit.Equal(t, readRound(t, skipping), []string{"-D|b|0"})
	testkit.Equal(t, skipping.(trackedChanges).ChangeReader.(*changeReader).decoder.env.Meter.Skipped.Load(), 1)
}

func TestAPositionWithinATruncateSaysSo(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	var inserts []string
	for id := range maxBatchRows + 1 {
		inserts = append(inserts, eventOf("c", "null", fmt.Sprintf(`{"id":%d}`, id)))
	}
	fake.Produce(t, "t", inserts...)
	reader := resume(t, sourceAt(t, fake, keptColumns, debeziumOptions), nil)
	readRound(t, reader)
	before := reader.Position()

	fake.Produce(t, "t", eventOf("t", "null", "null"))
	testkit.Equal(t, len(readOnce(t, reader)), maxBatchRows)
	testkit.Equal(t, reader.Position().IsWithinRecord(), true)
	testkit.Equal(t, reader.Position().HasReached(before), false)
	testkit.Equal(t, len(readRound(t, reader)), 1)
	testkit.Equal(t, reader.Position().IsWithinRecord(), false)
}
