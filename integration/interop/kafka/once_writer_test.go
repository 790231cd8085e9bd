//go:build interop

package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// payment is a record of the topic payments. In the topic accounts it is a customer's latest row.
type payment struct {
	// Part is the record's partition.
	Part     int32 `json:"part"`
	Customer int   `json:"customer"`
	Item     int64 `json:"item"`
	Cents    int64 `json:"cents"`
	// isDeleted stands for a tombstone.
	isDeleted bool
}

var paymentTopics = []string{"payments", "accounts"}

// paymentWriter writes seeded transactions to paymentTopics, and aborts a quarter of them.
type paymentWriter struct {
	kafka  *kafkatest.Cluster
	client *kgo.Client
	random *rand.Rand
	// partitions is how many each topic has, and transactions how many have ended.
	partitions   atomic.Int32
	transactions atomic.Int64
}

func newPaymentWriter(t *testing.T, kafka *kafkatest.Cluster, seed uint64) *paymentWriter {
	w := &paymentWriter{kafka: kafka, random: rand.New(rand.NewPCG(seed, 1))}
	w.partitions.Store(2)
	for _, topic := range paymentTopics {
		kafka.CreateTopic(t, topic, w.partitions.Load())
	}
	// A transaction outlasts the broker's restart.
	w.client = kafka.NewClient(t, kgo.TransactionalID("payments"), kgo.TransactionTimeout(testkit.ProcessTimeout),
		kgo.RetryTimeout(testkit.ProcessTimeout), kgo.RequestRetries(10_000), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.MetadataMinAge(100*time.Millisecond))
	return w
}

// run writes until ctx ends, and leaves no transaction open.
func (w *paymentWriter) run(ctx context.Context) error {
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for ctx.Err() == nil {
		if err := w.transact(context.WithoutCancel(ctx), w.random.IntN(4) > 0); err != nil {
			return fmt.Errorf("the writer: %w", err)
		}
		<-pace.C
	}
	return nil
}

func (w *paymentWriter) transact(ctx context.Context, commits bool) error {
	ctx, cancel := context.WithTimeout(ctx, testkit.ProcessTimeout)
	defer cancel()
	var records []*kgo.Record
	for range 1 + w.random.IntN(60) {
		records = append(records, w.nextRecords()...)
	}
	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	if err := w.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	defer w.transactions.Add(1)
	return w.client.EndTransaction(ctx, kgo.TransactionEndTry(commits))
}

// nextRecords returns a payment, and an upsert or a tombstone. An account's key has its partition, and so never moves.
func (w *paymentWriter) nextRecords() []*kgo.Record {
	p := payment{
		Part: w.random.Int32N(w.partitions.Load()), Customer: w.random.IntN(30),
		Item: w.random.Int64N(300), Cents: w.random.Int64N(1e9),
	}
	value, _ := json.Marshal(p)
	key := fmt.Appendf(nil, `{"part":%d,"customer":%d}`, p.Part, p.Customer)
	account := &kgo.Record{Topic: "accounts", Partition: p.Part, Key: key, Value: value}
	if w.random.IntN(5) == 0 {
		account.Value = nil
	}
	return []*kgo.Record{{Topic: "payments", Partition: p.Part, Value: value}, account}
}

// addPartition adds one to each topic, and has the writer use it.
func (w *paymentWriter) addPartition(t *testing.T) {
	added, err := w.kafka.Admin.CreatePartitions(t.Context(), 1, paymentTopics...)
	testkit.Must(t, errors.Join(err, added.Error()))
	count := w.partitions.Load() + 1
	// The client fails a record for a partition that it does not know.
	for _, topic := range paymentTopics {
		testkit.Eventually(t, "the writer knows the new partition", func() bool {
			w.client.ForceMetadataRefresh()
			leader, _, err := w.client.PartitionLeader(topic, count-1)
			return err == nil && leader >= 0
		})
	}
	w.partitions.Store(count)
}

// awaitMarkers waits until the last transaction has ended in each partition.
func (w *paymentWriter) awaitMarkers(t *testing.T) {
	testkit.Eventually(t, "no transaction is open", func() bool {
		ends, endErr := w.kafka.Admin.ListEndOffsets(t.Context(), paymentTopics...)
		stable, stableErr := w.kafka.Admin.ListCommittedOffsets(t.Context(), paymentTopics...)
		return errors.Join(endErr, stableErr) == nil && reflect.DeepEqual(ends.KOffsets(), stable.KOffsets())
	})
}
