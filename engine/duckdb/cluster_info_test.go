package duckdb

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// commit stores an offset for a group that has no members.
func commit(t *testing.T, cluster *kafkatest.Cluster, group, topic string, partition int32, offset int64) {
	t.Helper()
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, partition, offset, -1)
	testkit.Must(t, cluster.Admin.CommitAllOffsets(t.Context(), group, offsets))
}

func TestInfoDescribesTopicsAndPartitions(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.expect("SELECT count(*) FROM kafka_info.topics", "0")
	cluster.CreateTopic(t, "b", 1, "cleanup.policy=compact", "retention.ms=-1", "retention.bytes=-1")
	cluster.Replicas = 3
	cluster.CreateTopic(t, "a", 2, "retention.ms=86400000000", "retention.bytes=1024")
	cluster.Produce(t, "b", "x", "y", "z")
	_, err := cluster.Admin.DeleteRecords(t.Context(), kadm.Offsets{"b": {0: {Topic: "b", At: 1}}})
	testkit.Must(t, err)
	u.expect("FROM kafka_info.topics", "a|2|3|delete|86400000000|1024 b|1|1|compact|-1|-1")
	u.expect("SELECT * EXCLUDE leader FROM kafka_info.partitions", "a|0|0|0|3|3 a|1|0|0|3|3 b|0|1|3|1|1")
	u.expect("SELECT leader FROM kafka_info.partitions WHERE topic = 'b'", fmt.Sprint(cluster.Fake.LeaderFor("b", 0)))
	u.expect("FROM kafka_info.topics WHERE topic IN ('absent', '', 'no name')", "")
	u.expect("SHOW TABLES IN kafka", "a b")

	u.expect("SHOW COLUMNS IN kafka_info.topics", "topic partitions replicas cleanup_policy retention_ms retention_bytes")
	u.expectError("INSERT INTO kafka_info.topics (topic) VALUES ('c')", "takes no rows")
	u.expectError("FROM kafka_info.topics "+boundedHint, "takes no options")
	cluster.Fake.Close()
	u.expectError("FROM kafka_info.consumer_groups", "Cannot reach Kafka cluster kafka")
}

func TestInfoIsATableToAQueryThatFollowsATopic(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "old")
	result := u.open("SELECT value, `offset` >= latest_offset FROM kafka.t " +
		"JOIN kafka_info.partitions p USING (`partition`) WHERE p.topic = 't'")
	u.expectNext(result, "old|false")
	cluster.Produce(t, "t", "new")
	u.expectNext(result, "new|true")
}

const positions = "SELECT group_id, state, topic, `partition`, committed_offset, lag FROM kafka_info.consumer_groups"

func TestInfoGivesTheLagOfGroups(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"new": kversion.Stable(), "old": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			cluster := kafkatest.StartFake(t, kfake.MaxVersions(versions))
			u := newUser(t, brokerConfiguration(cluster.Broker))
			cluster.CreateTopic(t, "t", 1)
			cluster.CreateTopic(t, "quiet", 2)
			cluster.Produce(t, "t", "a", "b", "c")
			commit(t, cluster, "behind", "t", 0, 1)
			commit(t, cluster, "level", "t", 0, 3)
			commit(t, cluster, "level", "quiet", 1, 0)
			u.expect(positions, "behind|Empty|t|0|1|2 level|Empty|quiet|1|0|0 level|Empty|t|0|3|0")
			u.expect(positions+" WHERE lag > 0", "behind|Empty|t|0|1|2")
			u.expect(positions+" WHERE topic = 'quiet'", "level|Empty|quiet|1|0|0")
			u.expect(positions+" WHERE group_id IN ('level', 'absent') AND topic = 't'", "level|Empty|t|0|3|0")
		})
	}
}

func TestInfoShowsAssignedPartitionsWithoutACommit(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 2)
	commit(t, cluster, "g", "t", 1, 0)
	member := cluster.NewClient(t, kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit(),
		kgo.ClientID("billing"))
	const query = "SELECT state, `partition`, committed_offset, lag, latest_offset, client_id " +
		"FROM kafka_info.consumer_groups"
	testkit.Eventually(t, "the member has its partitions", func() bool {
		return u.run(query) == "Stable|0|(null)|(null)|0|billing Stable|1|0|0|0|billing"
	})
	member.LeaveGroup()
	u.expect(query, "Empty|1|0|0|0|(null)")
}

func TestInfoLeavesNullWhatTheBrokersWithhold(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	commit(t, cluster, "g", "t", 0, 0)
	cluster.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		reply.Resources = []kmsg.DescribeConfigsResponseResource{
			{ResourceName: "t", ErrorCode: kerr.TopicAuthorizationFailed.Code},
		}
		return reply, nil, true
	})
	u.expect("FROM kafka_info.topics", "t|1|1|(null)|(null)|(null)")
	testkit.Contains(t, u.log.String(), "lack the right DescribeConfigs")

	// The group has a commit in a topic that is gone.
	cluster.Fake.ControlKey(int16(kmsg.OffsetFetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		reply.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "g", Topics: []kmsg.OffsetFetchResponseGroupTopic{
			{Topic: "gone", Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: 7}}},
		}}}
		return reply, nil, true
	})
	u.expect(positions, "g|Empty|gone|0|7|(null)")
	u.expect("SHOW TABLES IN kafka", "t")

	cluster.Fake.ControlKey(int16(kmsg.ListGroups), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		if cluster.Fake.CurrentNode() == 2 {
			return nil, errors.New("drop the connection"), true
		}
		return nil, nil, false
	})
	u.expectError(positions, "Cannot reach Kafka cluster kafka")
}

// requestLog has the requests that a fake cluster has got.
type requestLog struct {
	mu       sync.Mutex
	requests []kmsg.Request
}

func logRequests(cluster *kafkatest.Cluster) *requestLog {
	log := &requestLog{}
	cluster.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		log.mu.Lock()
		defer log.mu.Unlock()
		log.requests = append(log.requests, request)
		return nil, nil, false
	})
	return log
}

// take empties the log, and returns the names of its requests, without those with which each client starts.
func (l *requestLog) take() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.requests {
		name := kmsg.NameForKey(request.Key())
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.Topics == nil {
			name = "AllTopics"
		}
		if name != "Metadata" && name != "ApiVersions" {
			names = append(names, name)
		}
	}
	l.requests = nil
	slices.Sort(names)
	return names
}

func TestInfoAsksInBatchesAndOnlyForWhatIsWanted(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for i := range 5000 {
		testkit.Must(t, cluster.Fake.CreateTopic(fmt.Sprint("t", i), 1, nil))
	}
	for i := range 30 {
		commit(t, cluster, fmt.Sprint("g", i), fmt.Sprint("t", i%10), 0, 0)
	}
	cluster.Disconnect()
	log := logRequests(cluster)
	expect := func(table, count string, most int, kinds string) {
		t.Helper()
		u.expect("SELECT count(*) FROM kafka_info."+table, count)
		names := log.take()
		if len(names) > most {
			t.Errorf("%s took the requests %s", table, names)
		}
		testkit.Equal(t, strings.Join(slices.Compact(names), " "), kinds)
	}
	expect("topics", "5000", 11, "AllTopics DescribeConfigs")
	expect("partitions", "5000", 7, "AllTopics ListOffsets")
	expect("consumer_groups", "30", 12, "DescribeGroups ListGroups ListOffsets OffsetFetch")
	expect("topics WHERE topic IN ('t1', 't2')", "2", 1, "DescribeConfigs")
	expect("partitions WHERE topic = 't1'", "1", 2, "ListOffsets")
	expect("consumer_groups WHERE topic = 't1'", "3", 10, "DescribeGroups ListGroups ListOffsets OffsetFetch")
	expect("consumer_groups WHERE group_id = 'g1'", "1", 4, "DescribeGroups FindCoordinator ListOffsets OffsetFetch")
}
