package stream

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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
	testkit.Equal(t, source.IsChangelog && source.KeepsRows && !source.Bounded, true)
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
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var err error
	for err == nil {
		_, err = reader.Read(ctx)
	}
	testkit.Fails(t, err, "over lookup_memory")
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
	testkit.Equal(t, source.KeepsRows, true)
	var log testkit.Output
	env := trackedEnv(t, nil)
	env.Log = func(line string) { _, _ = fmt.Fprintln(&log, line) }
	testkit.Equal(t, readRound(t, openTracker(t, source, env)),
		strings.Fields("+I|1|a|1 +I|2|b|2 -U|1|a|1 -D|2|b|2 +U|2|c|3 -D|2|c|3"))
	testkit.Contains(t, log.String(), "is read from its earliest record")
}

func TestAChangelogWithoutAKeyResumesInTheMiddle(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.Produce(t, "t", eventOf("c", "null", `{"v":"a"}`))
	source := sourceAt(t, fake, "v STRING", debeziumOptions)
	testkit.Equal(t, source.KeepsRows, false)
	at := stopAtEnd(t, source)
	fake.Produce(t, "t", eventOf("u", `{"v":"a"}`, `{"v":"b"}`))
	testkit.Equal(t, readRound(t, resume(t, source, at)), []string{"-U|a", "+U|b"})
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
