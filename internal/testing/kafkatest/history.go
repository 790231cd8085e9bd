package kafkatest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// ProduceHistory writes what a busy topic holds: the batches of a plain producer and of four transactional ones, each with a codec
// of its own, whose transactions overlap and commit or abort at random. Keys repeat, and some records are tombstones.
func (c *Cluster) ProduceHistory(tb testing.TB, topic string, partitions int32, seed uint64, steps int) {
	tb.Helper()
	ctx, r := tb.Context(), rand.New(rand.NewPCG(seed, 0))
	producers := []*kgo.Client{c.NewClient(tb, kgo.ProducerBatchCompression(kgo.NoCompression()))}
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producers = append(producers, c.NewClient(tb, kgo.TransactionalID(fmt.Sprint(topic, i)), kgo.ProducerBatchCompression(codec)))
	}
	open := make([]bool, len(producers))
	end := func(i int) {
		if open[i] {
			testkit.Must(tb, producers[i].EndTransaction(ctx, r.IntN(2) == 0))
		}
		open[i] = false
	}
	for step := range steps {
		i := r.IntN(len(producers))
		if i > 0 && !open[i] {
			testkit.Must(tb, producers[i].BeginTransaction())
			open[i] = true
		}
		records := make([]*kgo.Record, 1+r.IntN(20))
		for n := range records {
			records[n] = &kgo.Record{Topic: topic, Partition: r.Int32N(partitions), Key: fmt.Append(nil, "k", r.IntN(40))}
			if r.IntN(8) > 0 {
				// A producer leaves a batch plain unless compression shrinks it.
				records[n].Value = fmt.Append(nil, step, "-", n, strings.Repeat("x", 200))
			}
		}
		testkit.Must(tb, producers[i].ProduceSync(ctx, records...).FirstErr())
		if r.IntN(2) == 0 {
			end(i)
		}
	}
	for i, producer := range producers {
		end(i)
		producer.Close()
	}
}

// HistoryColumns selects from a topic without DDL what Describe gives.
const HistoryColumns = "`partition`, `offset`, epoch_ms(`timestamp`), coalesce(key, 'none'), coalesce(left(value, 12), 'none')"

// Describe spells each record with "|" between its parts.
func Describe(records []*kgo.Record) []string {
	text := func(raw []byte) string {
		if raw == nil {
			return "none"
		}
		return fmt.Sprintf("%.12s", raw)
	}
	lines := make([]string, len(records))
	for i, r := range records {
		lines[i] = fmt.Sprintf("%d|%d|%d|%s|%s", r.Partition, r.Offset, r.Timestamp.UnixMilli(), text(r.Key), text(r.Value))
	}
	return lines
}
