package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Produce writes values to partition 0, and waits until they are acknowledged.
func (c *Cluster) Produce(tb testing.TB, topic string, values ...string) {
	tb.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Value: []byte(value)}
	}
	c.ProduceRecords(tb, records...)
}

// ProduceRecords writes records, and waits until they are acknowledged.
func (c *Cluster) ProduceRecords(tb testing.TB, records ...*kgo.Record) {
	tb.Helper()
	testkit.Must(tb, c.client.ProduceSync(context.WithoutCancel(tb.Context()), records...).FirstErr())
}

// ProduceTransactions writes each value to partition 0 in a transaction of its own, and aborts every second one.
func (c *Cluster) ProduceTransactions(tb testing.TB, topic string, values ...string) {
	tb.Helper()
	client := c.NewClient(tb, kgo.TransactionalID(topic))
	for i, value := range values {
		record := &kgo.Record{Topic: topic, Value: []byte(value)}
		testkit.Must(tb, client.BeginTransaction())
		testkit.Must(tb, client.ProduceSync(tb.Context(), record).FirstErr())
		testkit.Must(tb, client.EndTransaction(tb.Context(), i%2 == 0))
	}
}

// Committed returns what franz-go's consumer sees of a topic as it stands, by partition and offset.
// No transaction may be open.
func (c *Cluster) Committed(tb testing.TB, topic string) []*kgo.Record {
	tb.Helper()
	ends, err := c.Admin.ListEndOffsets(tb.Context(), topic)
	testkit.Must(tb, errors.Join(err, ends.Error()))
	unread := maps.Clone(ends[topic])
	maps.DeleteFunc(unread, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })

	// The transactions' markers are kept only to tell that a partition has been read to its end.
	client := c.NewClient(tb,
		kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		testkit.Must(tb, fetches.Err())
		for _, record := range fetches.Records() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition].Offset {
				delete(unread, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}
