package audit

import (
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
)

const produceTimeout = 10 * time.Second

// kafkaSink writes to the topic's first partition, which keeps the events in order.
// A batch that is not acknowledged is sent again, so an event may come twice.
type kafkaSink struct {
	topic     string
	client    *kafkago.Client
	transport *kafkago.Transport
}

func newKafkaSink(c auditconfig.Kafka) (*kafkaSink, error) {
	tlsConfig, mechanism, err := c.Load()
	if err != nil {
		return nil, fmt.Errorf("audit.kafka.%w", err)
	}
	transport := &kafkago.Transport{ClientID: "tailgate-audit", TLS: tlsConfig, SASL: mechanism, MetadataTopics: []string{c.Topic}}
	return &kafkaSink{topic: c.Topic, transport: transport, client: &kafkago.Client{Addr: kafkago.TCP(c.Brokers.Brokers...), Transport: transport, Timeout: produceTimeout}}, nil
}

func (s *kafkaSink) write(ctx context.Context, lines [][]byte) (int, error) {
	records := make([]kafkago.Record, len(lines))
	for i, line := range lines {
		records[i] = kafkago.Record{Time: time.Now(), Value: kafkago.NewBytes(line)}
	}
	reply, err := s.client.Produce(ctx, &kafkago.ProduceRequest{Topic: s.topic, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(records...)})
	if err == nil {
		err = reply.Error
	}
	if err != nil {
		// The next try then looks for the leader anew.
		s.close()
		return 0, fmt.Errorf("topic %q: %w", s.topic, err)
	}
	return len(lines), nil
}

func (s *kafkaSink) close() { s.transport.CloseIdleConnections() }
