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
	produceTimeout = 30 * time.Second
	// maxProduceBytes is well under the mebibyte that brokers take by default. A larger record goes alone.
	maxProduceBytes = 512 << 10
	recordOverhead  = 32
)

// Producer writes to one topic, a request at a time.
type Producer struct {
	cluster    Cluster
	topic      string
	client     *client
	partitions []int
	// sticky gets the next records that have no key.
	sticky int
	// Written counts the records that all in-sync replicas have acknowledged.
	Written int64
}

// Produce lets the broker create the topic if it does that for any producer.
func (c Cluster) Produce(ctx context.Context, topic string) (*Producer, error) {
	if c.ReadOnly {
		return nil, engine.Errorf(engine.Denied, "%s is configured as read_only", c)
	} else if err := c.CheckAccess(true, topic); err != nil {
		return nil, err
	}
	var l leaders
	err := c.patiently(ctx, func(client *client) (err error) {
		l, err = client.leaders(ctx, Selection{Topics: []string{topic}}, true)
		return err
	})
	if errors.Is(err, kafkago.UnknownTopicOrPartition) || err == nil && len(l) == 0 {
		return nil, c.MissingTopic(topic)
	} else if err != nil {
		return nil, err
	}
	p := &Producer{cluster: c, topic: topic, client: newClient(c, topic), sticky: rand.IntN(len(l))}
	for i := range len(l) {
		p.partitions = append(p.partitions, i)
	}
	return p, nil
}

// Write places a record that has a key as Java's producer does, and keeps the order within each partition.
func (p *Producer) Write(ctx context.Context, records []Record) error {
	byPartition := make([][]Record, len(p.partitions))
	for _, record := range records {
		partition := p.sticky
		if record.Key != nil {
			partition = kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: record.Key}, p.partitions...)
		}
		byPartition[partition] = append(byPartition[partition], record)
	}
	p.sticky = (p.sticky + 1) % len(p.partitions)
	for partition, pending := range byPartition {
		for len(pending) > 0 {
			count := fitting(pending)
			if err := p.send(ctx, partition, pending[:count]); err != nil {
				return err
			}
			p.Written, pending = p.Written+int64(count), pending[count:]
		}
	}
	return nil
}

func fitting(records []Record) int {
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

// turnedAway are the errors with which a broker refuses records before it has stored them.
var turnedAway = []kafkago.Error{kafkago.NotLeaderForPartition, kafkago.LeaderNotAvailable, kafkago.UnknownTopicOrPartition, kafkago.NotEnoughReplicas}

// send repeats a request only if it was turned away, since the producer is not idempotent.
func (p *Producer) send(ctx context.Context, partition int, records []Record) error {
	for deadline := time.Now().Add(produceTimeout); ; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		reply, err := p.client.typed(produceTimeout).Produce(ctx, &kafkago.ProduceRequest{
			Topic: p.topic, Partition: partition, RequiredAcks: kafkago.RequireAll, Records: recordReader(records),
		})
		if err == nil {
			err = reply.Error
		}
		code, fromBroker := errors.AsType[kafkago.Error](err)
		unsent := wasNotSent(err) || fromBroker && slices.Contains(turnedAway, code)
		switch place := (Partition{p.topic, int32(partition)}); {
		case err == nil:
			return nil
		case p.cluster.refusal(err) != nil:
			return p.cluster.refusal(err)
		case fromBroker && !code.Temporary():
			return engine.Errorf(engine.Data, "The broker refused %d records for %s: %w", len(records), place, err)
		case !unsent:
			return engine.Errorf(engine.Unavailable, "%d records for %s were not acknowledged, and may or may not be stored: %w", len(records), place, err)
		case time.Now().After(deadline):
			return p.cluster.failure(fmt.Errorf("%s: %w", place, err))
		}
		p.client.close()
		p.client = newClient(p.cluster, p.topic)
		_ = await.Sleep(ctx, 4*firstRetry) // The loop looks at ctx.
	}
}

// wasNotSent holds when the transport had no leader to send to, or no connection.
func wasNotSent(err error) bool {
	dial, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && dial.Op == "dial" || errors.Is(err, protocol.ErrNoTopic) || errors.Is(err, protocol.ErrNoPartition) || errors.Is(err, protocol.ErrNoLeader)
}

func recordReader(records []Record) kafkago.RecordReader {
	converted := make([]kafkago.Record, len(records))
	for i, record := range records {
		converted[i] = kafkago.Record{Time: record.Time, Key: kafkago.NewBytes(record.Key), Value: kafkago.NewBytes(record.Value)}
		for _, header := range record.Headers {
			converted[i].Headers = append(converted[i].Headers, kafkago.Header(header))
		}
	}
	return kafkago.NewRecordReader(converted...)
}

// Close drops the sockets.
func (p *Producer) Close() { p.client.close() }
