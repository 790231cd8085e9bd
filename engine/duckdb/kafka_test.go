package duckdb

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAnyTopicCanBeReadWithoutDDL(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "My-topic.v1", 2)
	at := time.Date(2024, 2, 29, 1, 2, 3, 4e6, time.UTC)
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "My-topic.v1", Partition: 1, Timestamp: at, Key: []byte("é\xff"), Value: []byte{}},
		&kgo.Record{Topic: "My-topic.v1", Partition: 1, Timestamp: at})
	u.expect("SELECT `partition`, `offset`, `timestamp`::TIMESTAMP::STRING, key, value FROM kafka.`My-topic.v1` LIMIT 2",
		`1|0|2024-02-29 01:02:03.004|é\xFF| 1|1|2024-02-29 01:02:03.004|(null)|(null)`)
	u.expectError("SELECT * FROM kafka.My", "the nearest is kafka.`My-topic.v1`")
	u.expectError("DROP TABLE kafka.`My-topic.v1`", "cannot be dropped")
	u.expect("SELECT kafka.a FROM (SELECT 1 AS a) kafka", "1")

	cluster.CreateTopic(t, "later", 1)
	cluster.Produce(t, "later", "x")
	u.run("USE kafka")
	u.expect("SHOW TABLES", "My-topic.v1 later")
	u.expect("SELECT value FROM later LIMIT 1", "x")
	cluster.CreateTopic(t, "LATER", 1)
	u.expectError("SELECT * FROM kafka.LATER", "differ only in letter case")
}

func TestEveryPartitionArrivesInOrder(t *testing.T) {
	t.Parallel()
	const partitions, count = 5, 60_000
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", partitions)
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "t", Partition: int32(i % partitions), Value: []byte(strconv.Itoa(i / partitions))}
	}
	cluster.ProduceRecords(t, records...)
	rows, err := u.read(u.open("SELECT `partition`, value FROM kafka.t"), count)
	testkit.Must(t, err)
	seen := map[string]int{}
	for _, row := range rows {
		partition, value, _ := strings.Cut(row, "|")
		testkit.Equal(t, value, strconv.Itoa(seen[partition]))
		seen[partition]++
	}
	testkit.Equal(t, len(rows), count)
}

func TestStartModes(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	for i := range 3 {
		at := time.UnixMilli(int64(1000 * (i + 1)))
		cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Timestamp: at, Value: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	const mode = "'scan.startup.mode'="
	offsets := mode + "'specific-offsets', 'scan.startup.specific-offsets'="
	streams := map[engine.Result]string{}
	for i, c := range [][2]string{
		{"'properties.group.id'='g'", "0 1 2 3"},
		{mode + "'earliest-offset'", "0 1 2 3"},
		{mode + "'latest-offset'", "3"},
		{mode + "'timestamp', 'scan.startup.timestamp-millis'='1500'", "1 2 3"},
		{mode + "'timestamp', 'scan.startup.timestamp-millis'='9000'", "3"},
		{offsets + "'partition:0,offset:2'", "2 3"},
	} {
		table := fmt.Sprint("s", i)
		u.run(cluster.DDL(table, "t", "n INT", c[0]))
		streams[u.open("FROM "+table)] = c[1]
	}
	cluster.Produce(t, "t", `{"n":3}`)
	for stream, want := range streams {
		u.expectNext(stream, want)
	}
	u.run(
		cluster.DDL("far", "t", "n INT", offsets+"'partition:0,offset:99'"),
		cluster.DDL("wide", "t", "n INT", offsets+"'partition:1,offset:0'"),
	)
	u.expectError("FROM far", "Offset 99", "from 0 to 4")
	u.expectError("FROM wide", "no partition 1")
}

func TestBoundedReadEndsWhereTheTopicStood(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 3)
	u.run(cluster.DDL("s", "t", "n INT", bounded))
	u.expect("SELECT count(*) FROM s", "0")
	cluster.Produce(t, "t", `{"n":1}`)
	result := u.open("FROM s")
	cluster.Produce(t, "t", `{"n":2}`)
	rows, err := u.read(result, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, rows, []string{"1"})
}

func TestMissingTopicIsAnErrorAndIsNotCreated(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	u.run(cluster.DDL("s", "absent", "n INT"))
	for _, sql := range []string{"FROM kafka.absent", "FROM s"} {
		u.expectError(sql, `Topic "absent" does not exist`, cluster.Broker)
	}
	topics, err := cluster.Admin.ListTopics(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, len(topics), 0)
}

func TestUnreachableBroker(t *testing.T) {
	t.Parallel()
	// It never accepts: first connections hang, and once it is closed they are refused.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	u := newUser(t, brokerConfiguration(listener.Addr().String()))
	u.expectError("FROM kafka.t", "Cannot reach Kafka cluster kafka", listener.Addr().String())
	testkit.Must(t, listener.Close())
	u.expectError("SHOW TABLES IN kafka", "Cannot reach", "refused")
	tables, err := u.session.(engine.Catalog).Tables(t.Context(), engine.Filter{})
	testkit.Must(t, err)
	testkit.Equal(t, tables[0].Name, "ticks")
}

func TestNoClusterSaysHowToGetOne(t *testing.T) {
	t.Parallel()
	newUser(t, "").expectError("FROM kafka.orders", "--kafka")
}

func TestDroppedConnectionsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	var fetches atomic.Int64
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		if fetches.Add(1)%2 == 0 {
			return nil, errors.New("drop the connection"), true
		}
		return nil, nil, false
	})
	stream := u.open("SELECT value FROM kafka.t")
	for i := range 5 {
		cluster.Produce(t, "t", strconv.Itoa(i))
		u.expectNext(stream, strconv.Itoa(i))
	}
	testkit.Contains(t, u.log.String(), "Waiting for Kafka cluster kafka")
}

func TestAbortedRecordsAndMarkersAreNoRows(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.ProduceTransactions(t, "t", `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`)
	u.run(cluster.DDL("s", "t", "n INT", bounded))
	u.expect("FROM s", "1 3")
}

func TestNewPartitionsAreRead(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	stream := u.open("SELECT `partition` FROM kafka.t")
	_, err := cluster.Admin.CreatePartitions(t.Context(), 1, "t")
	testkit.Must(t, err)
	cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Partition: 1})
	u.expectNext(stream, "1")
}

func TestRecordsDeletedBeforeTheyAreReadAreAnError(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a", "b")
	deleted := make(chan struct{})
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.SleepControl(func() { <-deleted })
		return nil, nil, false
	})
	stream := u.open("FROM kafka.t")
	_, err := cluster.Admin.DeleteRecords(t.Context(), kadm.Offsets{"t": {0: {Topic: "t", At: 1}}})
	close(deleted)
	testkit.Must(t, err)
	_, err = u.read(stream, 1)
	testkit.Fails(t, err, "no longer has offset 0")
}

func TestNativeDialect(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "paths", 1)
	cluster.Produce(t, "paths", `{"a \\b": "x\\yz"}`)
	u.dialect = engine.NativeDialect
	u.run(cluster.DDL("paths", "paths", `"a \b" STRING`, "'scan.bounded.mode'='latest-offset'"))
	u.expect(`SELECT "a \b" LIKE 'x\_z', 'c:\' FROM paths`, `true|c:\`)
	u.expectError(`SELECT 1 WHERE 'a' = 'x\' OR true --'`, "tailgate.dialect=hive")
}

func TestFetchesShareKafkaMemory(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "quiet", 1)
	var asked atomic.Int32
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked.Store(request.(*kmsg.FetchRequest).MaxBytes)
		return nil, nil, false
	})
	u := newUser(t, "{kafka_memory: 3MiB, "+brokerConfiguration(cluster.Broker)+"}")
	for _, want := range []int32{1 << 20, 1 << 19} {
		u.open("SELECT * FROM kafka.quiet")
		testkit.Eventually(t, fmt.Sprint("a fetch asks for ", want), func() bool { return asked.Load() == want })
	}
}

func TestRandomHistoriesGiveWhatAnotherConsumerSees(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for seed := range uint64(4) {
		topic := fmt.Sprint("t", seed)
		cluster.CreateTopic(t, topic, 3, "cleanup.policy=compact")
		cluster.ProduceHistory(t, topic, 3, seed, 80)
		for range 2 {
			want := kafkatest.Describe(cluster.Committed(t, topic))
			testkit.Equal(t, len(want) > 20, true)
			query := "SELECT " + kafkatest.HistoryColumns + " FROM kafka." + topic + boundedHint + " ORDER BY 1, 2"
			u.expect(query, strings.Join(want, " "))
			cluster.Fake.Compact()
		}
	}
}

func TestLeadersThatMoveLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 4)
	stream := u.open("SELECT value FROM kafka.t")
	for i := range 12 {
		partition := int32(i % 4)
		cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Partition: partition, Value: fmt.Append(nil, i)})
		other := (partition + 2) % 4
		nextLeader := (cluster.Fake.LeaderFor("t", other) + 1) % 3
		testkit.Must(t, cluster.Fake.MoveTopicPartition("t", other, nextLeader))
		u.expectNext(stream, fmt.Sprint(i))
	}
}

func TestPartitionWhoseBrokerIsSilentHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 2)
	testkit.Must(t, errors.Join(cluster.Fake.MoveTopicPartition("t", 0, 0), cluster.Fake.MoveTopicPartition("t", 1, 1)))
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "t", Partition: 0, Value: []byte("prompt")},
		&kgo.Record{Topic: "t", Partition: 1, Value: []byte("late")})
	woken := make(chan struct{})
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		if cluster.Fake.CurrentNode() == 1 {
			cluster.Fake.SleepControl(func() { <-woken })
		}
		return nil, nil, false
	})
	stream := u.open("SELECT value FROM kafka.t")
	u.expectNext(stream, "prompt")
	close(woken)
	u.expectNext(stream, "late")
}

func TestOutageThatLastsTooLongFailsTheQuery(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	u := newUser(t, fmt.Sprintf("kafka_clusters: {kafka: {brokers: [%q], outage_timeout: 100ms}}", cluster.Broker))
	stream := u.open("FROM kafka.t")
	cluster.Fake.Close()
	_, err := u.read(stream, 1)
	testkit.Fails(t, err, "Gave up on Kafka cluster kafka", "outage_timeout")
}
