package kafkatest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// ProduceHistory writes what a busy topic holds: the batches of a plain producer and of four transactional ones,
// each with a codec of its own, whose transactions overlap and commit or abort at random.
func (c *Cluster) ProduceHistory(tb testing.TB, topic string, partitions int32, seed uint64, steps int) {
	tb.Helper()
	ctx := tb.Context()
	random := rand.New(rand.NewPCG(seed, 0))
	const plain = 0
	producers := []*kgo.Client{plain: c.NewClient(tb, kgo.ProducerBatchCompression(kgo.NoCompression()))}
	codecs := []kgo.CompressionCodec{
		kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for i, codec := range codecs {
		id := kgo.TransactionalID(fmt.Sprint(topic, i))
		producers = append(producers, c.NewClient(tb, id, kgo.ProducerBatchCompression(codec)))
	}
	inTransaction := make([]bool, len(producers))
	endTransaction := func(i int) {
		if inTransaction[i] {
			testkit.Must(tb, producers[i].EndTransaction(ctx, random.IntN(2) == 0))
		}
		inTransaction[i] = false
	}
	for step := range steps {
		i := random.IntN(len(producers))
		if i != plain && !inTransaction[i] {
			testkit.Must(tb, producers[i].BeginTransaction())
			inTransaction[i] = true
		}
		records := randomRecords(random, topic, partitions, step)
		testkit.Must(tb, producers[i].ProduceSync(ctx, records...).FirstErr())
		if random.IntN(2) == 0 {
			endTransaction(i)
		}
	}
	for i, producer := range producers {
		endTransaction(i)
		producer.Close()
	}
}

// randomRecords returns up to twenty records. Their keys repeat, and some are tombstones.
func randomRecords(random *rand.Rand, topic string, partitions int32, step int) []*kgo.Record {
	records := make([]*kgo.Record, 1+random.IntN(20))
	for i := range records {
		record := &kgo.Record{Topic: topic, Partition: random.Int32N(partitions)}
		record.Key = fmt.Append(nil, "k", random.IntN(40))
		if random.IntN(8) > 0 {
			// The value is padded, since a producer leaves a batch plain unless compression shrinks it.
			record.Value = fmt.Append(nil, step, "-", i, strings.Repeat("x", 200))
		}
		records[i] = record
	}
	return records
}

// HistoryColumns selects from a topic without DDL what Describe gives.
const HistoryColumns = "`partition`, `offset`, epoch_ms(`timestamp`), " +
	"coalesce(key, 'none'), coalesce(left(value, 12), 'none')"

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
		lines[i] = fmt.Sprintf("%d|%d|%d|%s|%s",
			r.Partition, r.Offset, r.Timestamp.UnixMilli(), text(r.Key), text(r.Value))
	}
	return lines
}
