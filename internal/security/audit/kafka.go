package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
)

const produceTimeout = 10 * time.Second

// kafkaSink writes to a topic's first partition, which keeps the events in order. It never creates the topic.
// The queue sends a batch again if it is not acknowledged, so an event may come twice.
type kafkaSink struct {
	topic    string
	producer *kafka.Producer
}

// newKafkaSink returns a sink that has touched no broker yet.
func newKafkaSink(c auditconfig.Kafka) (*kafkaSink, error) {
	tlsConfig, mechanism, err := c.Load()
	if err != nil {
		return nil, err
	}
	cluster := kafka.Cluster{Brokers: c.Brokers.Brokers, TLS: tlsConfig, SASL: mechanism, ClientID: "tailgate-audit"}
	return &kafkaSink{topic: c.Topic, producer: kafka.NewProducer(cluster, c.Topic)}, nil
}

func (s *kafkaSink) write(ctx context.Context, lines [][]byte) (int, error) {
	records := make([]kafka.Record, len(lines))
	for i, line := range lines {
		records[i] = kafka.Record{Time: time.Now(), Value: line}
	}
	stored := 0
	for stored < len(records) {
		count, err := s.send(ctx, records[stored:])
		if err != nil {
			return stored, fmt.Errorf("topic %q: %w", s.topic, err)
		}
		stored += count
	}
	return stored, nil
}

// send makes one request for the first records. A wait for the broker's quota does not count against its timeout.
func (s *kafkaSink) send(ctx context.Context, records []kafka.Record) (int, error) {
	if err := s.producer.AwaitQuota(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	return s.producer.Send(ctx, 0, records)
}

func (s *kafkaSink) close() { s.producer.Close() }
