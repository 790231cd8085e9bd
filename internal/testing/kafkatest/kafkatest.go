// Package kafkatest writes to a Kafka cluster for tests, with franz-go, and can start a fake one.
//
// Start reading at Cluster. records.go writes and reads records, ddl.go spells tables over topics, and history.go
// fills a topic with what is hard to read right.
package kafkatest

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Cluster is a test's connection to a cluster on loopback.
type Cluster struct {
	// Broker is the address of one of the brokers.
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
	testkit.Must(tb, err)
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

// Connect connects to a cluster that is running, until the test ends.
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
	options = append(options,
		kgo.SeedBrokers(c.Broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	client, err := kgo.NewClient(options...)
	testkit.Must(tb, err)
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
	_, err := c.Admin.CreateTopic(tb.Context(), partitions, max(c.Replicas, 1), configs, topic)
	testkit.Must(tb, err)
	// The controller answers before every broker has heard of it.
	testkit.Eventually(tb, "the broker knows "+topic, func() bool {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		request.AllowAutoTopicCreation = false
		reply, err := request.RequestWith(tb.Context(), c.client.SeedBrokers()[0])
		return err == nil && len(reply.Topics) == 1 && len(reply.Topics[0].Partitions) > 0
	})
}

// Recreate deletes a topic of the fake cluster, and makes an empty one of its name.
func (c *Cluster) Recreate(tb testing.TB, topic string) {
	tb.Helper()
	partitions := int32(len(c.Fake.PartitionInfos(topic)))
	testkit.Must(tb, c.Fake.DeleteTopic(topic))
	testkit.Must(tb, c.Fake.CreateTopic(topic, partitions, nil))
	c.client.PurgeTopicsFromClient(topic)
}
