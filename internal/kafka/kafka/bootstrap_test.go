package kafka

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestDeadBootstrapHostsFailNothing(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	committed := kadm.Offsets{"t": {0: {Topic: "t", At: 1, LeaderEpoch: -1}}}
	testkit.Must(t, fake.Admin.CommitAllOffsets(t.Context(), "g", committed))
	fromGroup := wholeTopic
	fromGroup.Group, fromGroup.Start.Mode = "g", AtGroupOffsets

	cluster := clusterAt(fake)
	cluster.Brokers = append(kafkatest.DeadHosts(t), fake.Broker)
	for round := range int64(8) {
		// With a new name, the cluster has yet to find out which host answers.
		cluster.Name = string(rune('a' + round))
		topics, err := cluster.Topics(t.Context())
		testkit.Must(t, err)
		testkit.Equal(t, topics, []string{"t"})
		testkit.Must(t, insert(t, cluster, Record{Value: []byte("v")}))
		expectOffsets(t, cluster, fromGroup, 1, round+1)
	}
}

func TestHostThatHasAnsweredIsTriedFirst(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	cluster := Cluster{Brokers: append(kafkatest.DeadHosts(t), fake.Broker)}
	_, err := cluster.Topics(t.Context())
	testkit.Must(t, err)
	for range 20 {
		order := cluster.bootstrapOrder()
		testkit.Equal(t, order[0], fake.Broker)
		testkit.Equal(t, slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(cluster.Brokers)))
	}
}

func TestDeadClusterFailsASeekFastAndNamesEachCause(t *testing.T) {
	t.Parallel()
	seek := wholeTopic
	seek.Start = Point{Mode: AtTimestamp, Millis: 1}
	started := time.Now()
	_, err := Cluster{Brokers: kafkatest.DeadHosts(t)}.Locate(t.Context(), seek)
	testkit.Fails(t, err, "Cannot reach", "refused", "timeout")
	testkit.Equal(t, time.Since(started) < 3*requestTimeout, true)
}

func TestClientFindsAnotherBrokerWhenItsFirstIsGone(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	addresses := fake.Fake.ListenAddrs()
	c := newClient(Cluster{Brokers: addresses})
	defer c.close()
	first, err := c.bootstrapAddress(t.Context())
	testkit.Must(t, err)
	testkit.Must(t, fake.Fake.RemoveNode(int32(slices.Index(addresses, first.String()))))
	testkit.Eventually(t, "another broker answers", func() bool {
		_, err := c.metadata(t.Context(), nil, existingTopics)
		return err == nil
	})
}

func TestQueryThatStartsAsALeaderDiesWaitsForTheNext(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.Produce(t, "t", "a")
	var requests atomic.Int64
	fake.Fake.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.Fake.KeepControl()
		return nil, errors.New("drop the connection"), requests.Add(1) <= 3
	})
	cluster := clusterAt(fake)
	cluster.Brokers = fake.Fake.ListenAddrs()
	expectOffsets(t, cluster, wholeTopic, 0, 1)
}

func TestSlowSeekByTimeIsWaitedFor(t *testing.T) {
	t.Parallel()
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.Produce(t, "t", "a")
	var seeks atomic.Int64
	fake.Fake.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp > 0 {
			seeks.Add(1)
			fake.Fake.SleepControl(func() { <-time.After(requestTimeout + time.Second/4) })
		}
		return nil, nil, false
	})
	seek := wholeTopic
	seek.Start = Point{Mode: AtTimestamp, Millis: 1}
	expectOffsets(t, clusterAt(fake), seek, 0, 1)
	testkit.Equal(t, seeks.Load(), 1)
}
