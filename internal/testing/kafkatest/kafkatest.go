// Package kafkatest writes to a Kafka cluster for tests, with franz-go, and can start a fake one.
package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Cluster is a cluster on loopback.
type Cluster struct {
	Broker string
	Admin  *kadm.Client
	// Fake is nil for a real cluster.
	Fake *kfake.Cluster
	// Replicas is how many a new topic gets, if more than one.
	Replicas int16
	client   *kgo.Client
}

// StartFake starts three brokers that, like real ones by default, create a topic for any client that asks them to.
func StartFake(tb testing.TB, options ...kfake.Opt) *Cluster {
	tb.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(3), kfake.AllowAutoTopicCreation())...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(fake.Close)
	// A fetch may give only its topics' ids. This runs first, so that a test's own controls find the names.
	fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		topics := request.(*kmsg.FetchRequest).Topics
		for i, topic := range topics {
			if info := fake.TopicIDInfo(topic.TopicID); info != nil {
				topics[i].Topic = info.Topic
			}
		}
		return nil, nil, false
	})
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

// CreateTopic creates an empty topic. Each setting is key=value.
func (c *Cluster) CreateTopic(tb testing.TB, topic string, partitions int32, settings ...string) {
	tb.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	if _, err := c.Admin.CreateTopic(tb.Context(), partitions, max(c.Replicas, 1), configs, topic); err != nil {
		tb.Fatal(err)
	}
	// The controller answers before every broker has heard of it.
	testkit.Eventually(tb, "the broker knows "+topic, func() bool {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, false
		reply, err := request.RequestWith(tb.Context(), c.client.SeedBrokers()[0])
		return err == nil && len(reply.Topics) == 1 && len(reply.Topics[0].Partitions) > 0
	})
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
	return c.Table(table, columns, append([]string{"'connector'='kafka', 'topic'='" + topic + "', 'format'='json'"}, options...)...)
}

// LookupDDL returns a CREATE TABLE over a topic of JSON keys and values, with the topic's name.
func (c *Cluster) LookupDDL(topic, columns string, options ...string) string {
	return c.Table(topic, columns, append([]string{"'connector'='upsert-kafka', 'topic'='" + topic + "', 'key.format'='json', 'value.format'='json'"}, options...)...)
}

// Table returns a CREATE TABLE that adds only the brokers to the options. With no columns it has no list of them.
func (c *Cluster) Table(table, columns string, options ...string) string {
	if columns != "" {
		table += " (" + columns + ")"
	}
	return "CREATE TABLE " + table + " WITH (" + strings.Join(options, ", ") + ", 'properties.bootstrap.servers'='" + c.Broker + "')"
}

// Committed returns what franz-go's consumer sees of a topic as it stands, by partition and offset. No transaction may be open.
func (c *Cluster) Committed(tb testing.TB, topic string) (records []*kgo.Record) {
	tb.Helper()
	ends, err := c.Admin.ListEndOffsets(tb.Context(), topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		tb.Fatal(err)
	}
	// The markers are kept only to tell that a partition has been read to its end.
	client := c.NewClient(tb, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	unread := maps.Clone(ends[topic])
	maps.DeleteFunc(unread, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if fetches.Err() != nil {
			tb.Fatal(fetches.Err())
		}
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

// Recreate deletes a topic of the fake cluster, and makes an empty one of its name.
func (c *Cluster) Recreate(tb testing.TB, topic string) {
	tb.Helper()
	partitions := int32(len(c.Fake.PartitionInfos(topic)))
	if err := errors.Join(c.Fake.DeleteTopic(topic), c.Fake.CreateTopic(topic, partitions, nil)); err != nil {
		tb.Fatal(err)
	}
	c.client.PurgeTopicsFromClient(topic)
}
