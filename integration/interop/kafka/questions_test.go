//go:build interop

package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// TestInteropFirstQuestions asks a real broker what someone on call would, with no DDL.
func TestInteropFirstQuestions(t *testing.T) {
	kafka := servers.StartKafka(t)
	server := harness.Serve(t, "--kafka", kafka.Broker)
	script, want := firstQuestions(t, kafka)

	t.Run("Beeline", func(t *testing.T) {
		file := harness.WriteFile(t, t.TempDir(), "questions.sql", strings.Join(script, ";\n")+";\n")
		beeline := jdbc.Beeline(t, server.JDBCURL(), "--outputformat=csv2", "--showHeader=false", "-f", file)
		testkit.Equal(t, beeline.Wait(t), 0)
		testkit.Contains(t, beeline.String(), want...)
		testkit.Contains(t, beeline.String(), `reads topic "small" as it stands`)
	})
	t.Run("PyHive", func(t *testing.T) {
		testkit.Contains(t, runWithPyHive(t, server, script...), want...)
	})
	t.Run("BeelineIsToldWhyAPreviewWaits", func(t *testing.T) {
		beeline := jdbc.Beeline(t, server.JDBCURL(), "-e", "SELECT * FROM kafka.small LIMIT 200")
		beeline.Await(t, `LIMIT is more than the 20 records.*kafka_snapshot\.small`)
		beeline.Kill()
	})
	t.Run("TailsOfAMillionRecords", func(t *testing.T) { tailsOfAMillionRecords(t, server, kafka) })
}

// firstQuestions fills a topic, and returns statements about it with parts of their output.
func firstQuestions(t *testing.T, kafka *kafkatest.Cluster) (script, want []string) {
	kafka.CreateTopic(t, "small", 1)
	var records []*kgo.Record
	var values []string
	for i := range 20 {
		values = append(values, fmt.Sprint("v", i))
		records = append(records, &kgo.Record{Topic: "small", Key: fmt.Append(nil, "k", i%3), Value: []byte(values[i])})
	}
	kafka.ProduceRecords(t, records...)
	var committed kadm.Offsets
	committed.AddOffset("small", 0, 13, -1)
	testkit.Eventually(t, "the group's coordinator takes its offset", func() bool {
		return kafka.Admin.CommitAllOffsets(t.Context(), "billing", committed) == nil
	})

	for _, question := range [][2]string{
		{"SELECT key, count(*) FROM kafka.small GROUP BY key ORDER BY key", "k0,7\nk1,7\nk2,6\n"},
		{"SELECT value FROM kafka_snapshot.small LIMIT 200", strings.Join(values, "\n") + "\n"},
		{"SELECT offset, value FROM kafka.small ORDER BY offset DESC LIMIT 2", "19,v19\n18,v18\n"},
		{"SELECT group_id, topic, lag FROM kafka_info.consumer_groups WHERE lag > 0", "billing,small,7\n"},
		{"SET tailgate.stream.mode=snapshot", "tailgate.stream.mode,snapshot\n"},
		{"SELECT upper(value) FROM kafka.small LIMIT 200", strings.ToUpper(strings.Join(values, "\n")) + "\n"},
	} {
		script = append(script, question[0])
		want = append(want, question[1])
	}
	return script, want
}

func tailsOfAMillionRecords(t *testing.T, server *harness.Server, kafka *kafkatest.Cluster) {
	const count, partitions, perBatch = 1_000_000, 4, 10_000
	kafka.CreateTopic(t, "large", partitions)
	// These are the batches of Java's producer by default.
	producer := kafka.NewClient(t, kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerBatchCompression(kgo.NoCompression()))
	start := time.Now().Add(-time.Hour)
	for first := 0; first < count; first += perBatch {
		records := make([]*kgo.Record, perBatch)
		for i := range records {
			id := first + i
			records[i] = &kgo.Record{
				Topic: "large", Partition: int32(id % partitions), Key: fmt.Append(nil, "k", id%1000),
				Value:     fmt.Appendf(nil, `{"id":%d,"note":"order number %d"}`, id, id),
				Timestamp: start.Add(time.Duration(id) * time.Millisecond),
			}
		}
		testkit.Must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}

	bytesFor := func(sql, want string) int64 {
		before := server.BytesRead()
		testkit.Contains(t, server.SQL(sql), want)
		read := server.BytesRead() - before
		t.Logf("%d bytes for %s", read, sql)
		return read
	}
	whole := bytesFor("SELECT count(*) FROM kafka.large", "\n1000000\n")
	const ids = "SELECT min(id), max(id) FROM (SELECT (value ->> 'id')::INT AS id FROM kafka.large "
	for _, c := range []struct {
		sql, want string
		// share is how many times the whole topic must be what is read, at least.
		share int64
	}{
		{ids + "ORDER BY `offset` DESC LIMIT 20)", "999980,999999", 200},
		{ids + "ORDER BY `timestamp` DESC LIMIT 20)", "999980,999999", 200},
		{"SELECT max(`offset`) FROM kafka.large", "249999", 200},
		{ids + "WHERE key = 'k7' ORDER BY `offset` DESC LIMIT 5)", "995007,999007", 20},
	} {
		if read := bytesFor(c.sql, c.want); read*c.share > whole {
			t.Errorf("%s: read %d bytes of %d", c.sql, read, whole)
		}
	}
}
