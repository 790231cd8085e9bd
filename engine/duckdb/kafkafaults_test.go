package duckdb

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestStreamOutlivesTheConfiguredBroker(t *testing.T) {
	t.Parallel()
	u, cluster := newShop(t, "")
	testkit.Must(t, cluster.Fake.MoveTopicPartition("orders", 0, 0))
	testkit.Must(t, cluster.Fake.MoveTopicPartition("customers", 0, 0))
	cluster.Produce(t, "orders", `{"customer":0}`)
	stream := u.open(namesOfOrders)
	u.expectNext(stream, "gone")
	survivor := kafkatest.Connect(t, cluster.Fake.ListenAddrs()[1])
	testkit.Must(t, cluster.Fake.RemoveNode(0))
	survivor.ProduceRecords(t, customer(0, "ada"))
	survivor.ProduceRecords(t, &kgo.Record{Topic: "orders", Value: []byte(`{"customer":0}`)})
	u.expectNext(stream, "ada")
}

// holdFetches keeps the fetches of a topic from an offset on waiting, until release is called.
func holdFetches(cluster *kafkatest.Cluster, topic string, from int64) (held *atomic.Bool, release func()) {
	held, released := new(atomic.Bool), make(chan struct{})
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if first := request.(*kmsg.FetchRequest).Topics[0]; first.Topic == topic && first.Partitions[0].FetchOffset >= from {
			held.Store(true)
			cluster.Fake.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	return held, func() { close(released) }
}

func TestTopicThatIsMadeAgainFailsItsRead(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "old")
	held, release := holdFetches(cluster, "t", 1)
	stream := u.open("SELECT value FROM kafka.t")
	u.expectNext(stream, "old")
	testkit.Eventually(t, "the next fetch waits", held.Load)
	cluster.Recreate(t, "t")
	cluster.Produce(t, "t", "missed", "new")
	release()
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, `Topic "t" was deleted and created again`)
}

func TestLookupTopicThatIsMadeAgainFailsTheJoin(t *testing.T) {
	t.Parallel()
	u, cluster := newShop(t, "")
	cluster.ProduceRecords(t, customer(0, "old"))
	cluster.Produce(t, "orders", `{"customer":0}`)
	stream := u.open(namesOfOrders)
	u.expectNext(stream, "old")
	cluster.Recreate(t, "customers")
	cluster.ProduceRecords(t, customer(0, "new"))
	cluster.Produce(t, "orders", `{"customer":0}`)
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, `Topic "customers" was deleted and created again`)
}

func TestBrokersWithoutTopicIDsAreRead(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t, kfake.MaxVersions(kversion.V2_7_0()))
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a")
	newUser(t, brokerConfiguration(cluster.Broker)).expect("SELECT value FROM kafka.t"+boundedHint, "a")
}

func TestPatternGoesOnWithoutADeletedTopic(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "ev-1", 1)
	cluster.CreateTopic(t, "ev-2", 1)
	cluster.Produce(t, "ev-1", "a")
	u.run(cluster.Table("p", "v STRING", "'connector'='kafka', 'topic-pattern'='ev-.*', 'format'='raw'"))
	stream := u.open("FROM p")
	u.expectNext(stream, "a")
	testkit.Must(t, cluster.Fake.DeleteTopic("ev-1"))
	testkit.Eventually(t, "it is logged", func() bool {
		return strings.Contains(u.log.String(), `Topic "ev-1" has been deleted`)
	})
	cluster.Produce(t, "ev-2", "b")
	u.expectNext(stream, "b")
	cluster.Recreate(t, "ev-2")
	cluster.Produce(t, "ev-2", "c", "d")
	u.expectNext(stream, "c d")
}
