// Package kafkatest writes to a Kafka cluster for tests, with franz-go, and can start a fake one.
package kafkatest

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cluster is a cluster on loopback.
type Cluster struct {
	Broker string
	Admin  *kadm.Client
	// Fake is nil for a real cluster.
	Fake   *kfake.Cluster
	client *kgo.Client
}

// StartFake starts three brokers that, like real ones by default, create a topic for any client that asks them to.
func StartFake(tb testing.TB) *Cluster {
	tb.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.AllowAutoTopicCreation())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(fake.Close)
	c := Connect(tb, fake.ListenAddrs()[0])
	c.Fake = fake
	return c
}

// Connect uses a cluster that is running.
func Connect(tb testing.TB, broker string) *Cluster {
	tb.Helper()
	c := &Cluster{Broker: broker}
	c.client = c.NewClient(tb)
	c.Admin = kadm.NewClient(c.client)
	return c
}

// NewClient returns a client that writes each record to the partition named in it.
func (c *Cluster) NewClient(tb testing.TB, options ...kgo.Opt) *kgo.Client {
	tb.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	return client
}

// Disconnect closes the client behind Admin and Produce, and leaves the cluster running.
func (c *Cluster) Disconnect() { c.client.Close() }

// CreateTopic creates an empty topic.
func (c *Cluster) CreateTopic(tb testing.TB, topic string, partitions int32) {
	tb.Helper()
	if _, err := c.Admin.CreateTopic(tb.Context(), partitions, 1, nil, topic); err != nil {
		tb.Fatal(err)
	}
}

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
	if err := c.client.ProduceSync(context.WithoutCancel(tb.Context()), records...).FirstErr(); err != nil {
		tb.Fatal(err)
	}
}

// DDL returns a CREATE TABLE over a JSON topic of this cluster. Each extra option is 'key'='value'.
func (c *Cluster) DDL(table, topic, columns string, options ...string) string {
	ddl := "CREATE TABLE " + table + " (" + columns + ") WITH ('connector'='kafka', 'topic'='" + topic +
		"', 'properties.bootstrap.servers'='" + c.Broker + "', 'format'='json'"
	for _, option := range options {
		ddl += ", " + option
	}
	return ddl + ")"
}

// ProduceTransactions writes each value to partition 0 in a transaction of its own, and aborts every second one.
func (c *Cluster) ProduceTransactions(tb testing.TB, topic string, values ...string) {
	tb.Helper()
	client := c.NewClient(tb, kgo.TransactionalID(topic))
	for i, value := range values {
		err := errors.Join(
			client.BeginTransaction(),
			client.ProduceSync(tb.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr(),
			client.EndTransaction(tb.Context(), i%2 == 0))
		if err != nil {
			tb.Fatal(err)
		}
	}
}
