package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	produceTimeout = 30 * time.Second
	// maxProduceBytes is well under the mebibyte that brokers take by default. A larger record goes alone.
	maxProduceBytes = 512 << 10
	// These are the most that a batch, a record and a header take in a request, beside their keys and values.
	batchOverhead, recordOverhead, headerOverhead = 61, 32, 10
)

// Producer sends records to one topic, a request at a time. It keeps to the broker's quota and to the topic's
// max.message.bytes. It does not retry after a failure, nor create the topic. One goroutine at a time uses it.
type Producer struct {
	cluster Cluster
	topic   string
	client  *client
	// batchBytes is the most to send at once. It falls when the topic refuses a batch as too large.
	batchBytes int
	// throttledUntil is when the broker's quota allows the next request.
	throttledUntil time.Time
}

// NewProducer returns a producer that has touched no broker yet. It does not check ReadOnly or Allows.
func NewProducer(cluster Cluster, topic string) *Producer {
	return &Producer{cluster: cluster, topic: topic, client: newClient(cluster, topic), batchBytes: maxProduceBytes}
}

// Send sends as many of the first records as fit one request to a partition, and at least one. It waits until all
// in-sync replicas have acknowledged them, and returns how many they are. After an error that many may or may not be
// stored, and the next call connects and looks for the leader anew.
func (p *Producer) Send(ctx context.Context, partition int, records []Record) (count int, _ error) {
	for {
		count, size := firstBatch(records, p.batchBytes)
		if err := p.AwaitQuota(ctx); err != nil {
			return count, notSentError{err}
		}
		err := p.produce(ctx, partition, records[:count])
		if !errors.Is(err, kafkago.MessageSizeTooLarge) && !errors.Is(err, kafkago.RecordListTooLarge) {
			return count, err
		}
		// The broker has stored none of the batch.
		limit, isKnown := p.topicLimit(ctx)
		isBeyondLimit := isKnown && size > limit
		switch {
		case count == 1 && isBeyondLimit:
			return count, fmt.Errorf("a record of about %d bytes is beyond the topic's max.message.bytes of %d: %w",
				size, limit, err)
		case count == 1:
			return count, fmt.Errorf("a record of about %d bytes is too large; see the topic's max.message.bytes: %w",
				size, err)
		case isBeyondLimit:
			p.batchBytes = limit
		default:
			p.batchBytes = size / 2
		}
	}
}

// AwaitQuota waits for as long as the broker has last asked. Send does that too, but within its context's deadline.
// The broker reads nothing from a throttled connection, so a request would time out with its fate unknown.
func (p *Producer) AwaitQuota(ctx context.Context) error {
	if wait := time.Until(p.throttledUntil); wait > 0 {
		return await.Sleep(ctx, wait)
	}
	return nil
}

// firstBatch returns how many of the first records fit the limit, which is at least one, and their size as a batch.
func firstBatch(records []Record, limit int) (count, size int) {
	size = batchOverhead
	for i, record := range records {
		grown := size + recordOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			grown += headerOverhead + len(header.Key) + len(header.Value)
		}
		if grown > limit && i > 0 {
			return i, size
		}
		size = grown
	}
	return len(records), size
}

// topicLimit returns the topic's max.message.bytes, if the login may ask for it.
func (p *Producer) topicLimit(ctx context.Context) (limit int, isKnown bool) {
	setting, err := p.client.topicSetting(ctx, p.topic, "max.message.bytes")
	if err != nil {
		return 0, false
	}
	limit, err = strconv.Atoi(setting)
	return limit, err == nil
}

// produce makes one request.
func (p *Producer) produce(ctx context.Context, partition int, records []Record) error {
	outgoing := &outgoingRecords{unread: records}
	reply, err := p.client.kafkaGo(produceTimeout).Produce(ctx, &kafkago.ProduceRequest{
		Topic:        p.topic,
		Partition:    partition,
		RequiredAcks: kafkago.RequireAll,
		Records:      outgoing,
	})
	if err == nil {
		p.throttledUntil = time.Now().Add(reply.Throttle)
		err = replyError(reply)
	}
	if err == nil {
		return nil
	}
	p.client.close()
	p.client = newClient(p.cluster, p.topic)
	// With its sockets closed, a request that has not been encoded can never be sent.
	if !outgoing.wasRead.Load() {
		return notSentError{err}
	}
	return err
}

// replyError returns the error in a broker's reply, or nil.
//
// A leader that is replaced while it waits for its replicas answers with the code by which it also turns a request
// away, though the new leader may have the records. Only the offset tells those apart, and not if it is zero, which
// some brokers give for none. The code is then not wrapped, so that nobody takes it for a refusal.
func replyError(reply *kafkago.ProduceResponse) error {
	if reply.Error != nil && reply.BaseOffset > 0 {
		return fmt.Errorf("the broker gave them the offset %d, and then failed: %s", reply.BaseOffset, reply.Error.Error())
	}
	return reply.Error
}

// outgoingRecords gives records to kafka-go, which reads them once it has a connection to their leader.
type outgoingRecords struct {
	unread  []Record
	wasRead atomic.Bool
}

func (o *outgoingRecords) ReadRecord() (*kafkago.Record, error) {
	o.wasRead.Store(true)
	if len(o.unread) == 0 {
		return nil, io.EOF
	}
	record := o.unread[0]
	o.unread = o.unread[1:]
	converted := &kafkago.Record{
		Time:  record.Time,
		Key:   kafkago.NewBytes(record.Key),
		Value: kafkago.NewBytes(record.Value),
	}
	for _, header := range record.Headers {
		converted.Headers = append(converted.Headers, kafkago.Header(header))
	}
	return converted, nil
}

// Close closes the sockets.
func (p *Producer) Close() { p.client.close() }
