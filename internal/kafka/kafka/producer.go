package kafka

import (
	"context"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

const produceTimeout = 30 * time.Second

// Producer sends records to one topic, a request at a time. It neither retries nor creates the topic.
// One goroutine at a time uses it.
type Producer struct {
	cluster Cluster
	topic   string
	client  *client
}

// NewProducer returns a producer that has touched no broker yet. It does not check ReadOnly or Allows.
func NewProducer(cluster Cluster, topic string) *Producer {
	return &Producer{cluster: cluster, topic: topic, client: newClient(cluster, topic)}
}

// Send sends records to a partition in one request, and waits until all in-sync replicas have acknowledged them.
// After an error they may or may not be stored, and the next call connects and looks for the leader anew.
func (p *Producer) Send(ctx context.Context, partition int, records []Record) error {
	reply, err := p.client.kafkaGo(produceTimeout).Produce(ctx, &kafkago.ProduceRequest{
		Topic:        p.topic,
		Partition:    partition,
		RequiredAcks: kafkago.RequireAll,
		Records:      toKafkaGo(records),
	})
	if err == nil {
		err = reply.Error
	}
	if err != nil {
		p.client.close()
		p.client = newClient(p.cluster, p.topic)
	}
	return err
}

func toKafkaGo(records []Record) kafkago.RecordReader {
	converted := make([]kafkago.Record, len(records))
	for i, record := range records {
		converted[i] = kafkago.Record{
			Time:  record.Time,
			Key:   kafkago.NewBytes(record.Key),
			Value: kafkago.NewBytes(record.Value),
		}
		for _, header := range record.Headers {
			converted[i].Headers = append(converted[i].Headers, kafkago.Header(header))
		}
	}
	return kafkago.NewRecordReader(converted...)
}

// Close closes the sockets.
func (p *Producer) Close() { p.client.close() }
