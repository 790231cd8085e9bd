package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	// maxProduceBytes is well under the mebibyte that brokers take by default. A larger record goes alone.
	maxProduceBytes = 512 << 10
	// recordOverhead is about what a record takes in a request, beside its key, value and headers.
	recordOverhead = 32
	resendPause    = 200 * time.Millisecond
)

// Writer writes a statement's records to one topic, through a Producer. It picks their partitions, cuts them into
// requests, and repeats a request where that is safe. One goroutine at a time uses it.
type Writer struct {
	// Written counts the records that all in-sync replicas have acknowledged.
	Written int64

	cluster  Cluster
	topic    string
	producer *Producer
	// partitions has the numbers of the topic's partitions, from zero.
	partitions []int
	// sticky is the partition that gets the next records that have no key.
	sticky int
}

// OpenWriter checks that the user may write to a topic, and finds its partitions.
// It lets the broker create the topic, if that does so for any producer.
func (c Cluster) OpenWriter(ctx context.Context, topic string) (*Writer, error) {
	if c.ReadOnly {
		return nil, engine.Errorf(engine.Denied, "%s is configured as read_only", c)
	}
	if err := c.CheckAccess(true, topic); err != nil {
		return nil, err
	}
	var l layout
	err := c.withRetries(ctx, func(client *client) (err error) {
		l, err = client.layout(ctx, Selection{Topics: []string{topic}}, createTopics)
		return err
	})
	if err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, err
	}
	if len(l) == 0 {
		return nil, c.MissingTopic(topic)
	}
	w := &Writer{cluster: c, topic: topic, producer: NewProducer(c, topic), sticky: rand.IntN(len(l))}
	for i := range len(l) {
		w.partitions = append(w.partitions, i)
	}
	return w, nil
}

// Write returns once the records are acknowledged. It keeps their order within each partition.
func (w *Writer) Write(ctx context.Context, records []Record) error {
	byPartition := make([][]Record, len(w.partitions))
	for _, record := range records {
		partition := w.partitionOf(record.Key)
		byPartition[partition] = append(byPartition[partition], record)
	}
	w.sticky = (w.sticky + 1) % len(w.partitions)
	for partition, pending := range byPartition {
		for len(pending) > 0 {
			count := countForOneRequest(pending)
			if err := w.send(ctx, partition, pending[:count]); err != nil {
				return err
			}
			w.Written += int64(count)
			pending = pending[count:]
		}
	}
	return nil
}

// partitionOf places a record that has a key as Java's producer does.
func (w *Writer) partitionOf(key []byte) int {
	if key == nil {
		return w.sticky
	}
	return kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, w.partitions...)
}

// countForOneRequest returns how many of the first records fit maxProduceBytes, and at least one.
func countForOneRequest(records []Record) int {
	size := 0
	for i, record := range records {
		size += recordOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			size += len(header.Key) + len(header.Value)
		}
		if size > maxProduceBytes {
			return max(i, 1)
		}
	}
	return len(records)
}

// send makes one request. It repeats that only if nothing was stored, since the producer is not idempotent.
func (w *Writer) send(ctx context.Context, partition int, records []Record) error {
	target := Partition{w.topic, int32(partition)}
	deadline := time.Now().Add(produceTimeout)
	for ctx.Err() == nil {
		err := w.producer.Send(ctx, partition, records)
		if err == nil {
			return nil
		}
		if denied := w.cluster.accessDenied(err); denied != nil {
			return denied
		}
		code, fromBroker := errors.AsType[kafkago.Error](err)
		switch {
		case fromBroker && !code.Temporary():
			return engine.Errorf(engine.Data, "The broker refused %d records for %s: %w", len(records), target, err)
		case !storedNothing(err):
			return engine.Errorf(engine.Unavailable, "%d records for %s were not acknowledged, "+
				"and may or may not be stored: %w", len(records), target, err)
		case time.Now().After(deadline):
			return w.cluster.classify(fmt.Errorf("%s: %w", target, err))
		}
		_ = await.Sleep(ctx, resendPause) // The loop's condition sees a cancellation.
	}
	return context.Cause(ctx)
}

// errorsBeforeStoring are those of a request that is known not to have been stored.
var errorsBeforeStoring = []error{
	// The transport had no leader to send it to.
	protocol.ErrNoTopic, protocol.ErrNoPartition, protocol.ErrNoLeader,
	// The broker turned it away.
	kafkago.NotLeaderForPartition, kafkago.LeaderNotAvailable, kafkago.UnknownTopicOrPartition,
	kafkago.NotEnoughReplicas,
}

// storedNothing reports whether a request that failed with err is known not to have been stored.
func storedNothing(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return true
	}
	return slices.ContainsFunc(errorsBeforeStoring, func(known error) bool { return errors.Is(err, known) })
}

// Close closes the sockets.
func (w *Writer) Close() { w.producer.Close() }
