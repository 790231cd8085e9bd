//go:build interop

package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	boundedOption = "'scan.bounded.mode'='latest-offset'"
	asItStands    = " /*+ OPTIONS(" + boundedOption + ") */"
)

// kafkaStage is two real brokers and a real registry, with a server and a JDBC connection of the scenario's own.
type kafkaStage struct {
	*server
	*jdbc
	kafka         *kafkatest.Cluster
	brokers       []*broker
	authority     *testkit.Identity
	registry, url string
}

func TestInteropKafka(t *testing.T) {
	authority := testkit.NewAuthority(t)
	kafka, brokers := startSecuredPair(t, authority)
	registry := startRegistry(t)
	for _, scenario := range []struct {
		name string
		play func(*testing.T, kafkaStage)
	}{
		{"TransactionsAndCodecs", transactionsAndCodecs},
		{"Compaction", compaction},
		{"AppendTimeHeadersAndLargeRecords", appendTimeHeadersAndLargeRecords},
		{"NewPartitionsAndTopics", newPartitionsAndTopics},
		{"DeletedTopics", deletedTopics},
		{"RetentionOvertakesASlowReader", retentionOvertakesASlowReader},
		{"GroupOffsetsStayWhereTheyAre", groupOffsetsStayWhereTheyAre},
		{"LookupJoin", lookupJoin},
		{"LastFiveMinutes", lastFiveMinutes},
		{"Formats", kafkaFormats},
		{"AvroWithEvolution", avroWithEvolution},
		{"Tutorial", kafkaTutorial},
		{"Logins", kafkaLogins},
		{"BrokerStopsAndIsKilled", brokerStopsAndIsKilled},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			s := serve(t, "--config", writeFile(t, t.TempDir(), "tailgate.yaml", fmt.Sprintf(
				"engines: {local: {type: duckdb, kafka_memory: 2MiB, kafka_clusters: {kafka: {brokers: [%q], schema_registry: {url: %q}}}}}", kafka.Broker, registry)))
			url := "jdbc:hive2://" + s.address + "/default"
			scenario.play(t, kafkaStage{s, connectJDBC(t, url+"?tailgate.fetch.timeout=60s"), kafka, brokers, authority, registry, url})
		})
	}
}

func (s kafkaStage) history(topic, hint string) []string {
	return strings.Fields(s.all("SELECT " + kafkatest.HistoryColumns + " FROM kafka." + topic + hint + " ORDER BY 1, 2"))
}

func streamMetric(name, stream string) string {
	return fmt.Sprintf(`tailgate_stream_%s\{engine="local",stream=%q\}`, name, stream)
}

func transactionsAndCodecs(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "history", 3)
	s.query("SELECT " + kafkatest.HistoryColumns + " FROM kafka.history")
	s.kafka.ProduceHistory(t, "history", 3, 1, 150)
	records := s.kafka.Committed(t, "history")
	codecs := map[uint8]bool{}
	for _, record := range records {
		codecs[record.Attrs.CompressionType()] = true
	}
	testkit.Equal(t, len(codecs), 5)
	want, live := kafkatest.Describe(records), strings.Fields(s.next(len(records)))
	slices.SortStableFunc(live, func(a, b string) int { return int(a[0]) - int(b[0]) })
	testkit.Equal(t, live, want)
	testkit.Equal(t, s.history("history", asItStands), want)

	// The last offset is a marker, and then what follows it is in a transaction that stays open.
	s.kafka.CreateTopic(t, "marker", 1)
	s.kafka.ProduceTransactions(t, "marker", "kept", "aborted")
	testkit.Equal(t, len(s.kafka.Committed(t, "marker")), 1)
	testkit.Equal(t, s.all("SELECT value FROM kafka.marker"+asItStands), "kept")
	open := s.kafka.NewClient(t, kgo.TransactionalID("open"))
	testkit.Must(t, errors.Join(open.BeginTransaction(), open.ProduceSync(t.Context(), &kgo.Record{Topic: "marker", Value: []byte("open")}).FirstErr()))
	testkit.Equal(t, s.all("SELECT value FROM kafka.marker"+asItStands), "kept")
	testkit.Must(t, open.EndTransaction(t.Context(), kgo.TryAbort))
}

func compaction(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "compacted", 1, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
	s.kafka.ProduceHistory(t, "compacted", 1, 2, 100)
	const keys = 41
	var records []*kgo.Record
	var got []string
	testkit.Eventually(t, "the topic is compacted, and stands still for a read", func() bool {
		// Only an append closes the last segment.
		s.kafka.ProduceRecords(t, &kgo.Record{Topic: "compacted", Key: []byte("roll"), Value: []byte("x")})
		if records = s.kafka.Committed(t, "compacted"); len(records) > keys+10 {
			return false
		}
		got = s.history("compacted", asItStands)
		return len(s.kafka.Committed(t, "compacted")) == len(records)
	})
	testkit.Equal(t, got, kafkatest.Describe(records))
	gaps := 0
	for i := 1; i < 30; i++ {
		if gone := records[i].Offset - 1; gone > records[i-1].Offset {
			gaps++
			point := fmt.Sprintf(" /*+ OPTIONS('scan.$.mode'='specific-offsets', 'scan.$.specific-offsets'='partition:0,offset:%d') */", gone+1)
			testkit.Equal(t, s.history("compacted", strings.ReplaceAll(point, "$", "bounded")), got[:i])
			testkit.Equal(t, s.all(fmt.Sprint("SELECT `offset` FROM kafka.compacted WHERE `offset` >= ", gone, " LIMIT 1")), fmt.Sprint(gone+1))
		}
	}
	testkit.Equal(t, gaps > 3, true)
}

func appendTimeHeadersAndLargeRecords(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "stamped", 1, "message.timestamp.type=LogAppendTime", "max.message.bytes=20000000")
	producer := s.kafka.NewClient(t, kgo.ProducerBatchMaxBytes(20<<20), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for _, record := range []*kgo.Record{
		{Value: []byte("small"), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("é")}, {Key: "none"}}},
		{Value: []byte(strings.Repeat("x", 12<<20))},
		{Key: []byte("tombstone")},
		{Value: []byte{}},
	} {
		record.Topic, record.Timestamp = "stamped", time.UnixMilli(1000)
		testkit.Must(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
	records := s.kafka.Committed(t, "stamped")
	testkit.Equal(t, time.Since(records[0].Timestamp) < time.Hour, true)
	testkit.Equal(t, strings.Join(s.history("stamped", asItStands), " "), strings.Join(kafkatest.Describe(records), " "))
	s.run(s.kafka.Table("stamped", "value STRING, clock STRING METADATA FROM 'timestamp-type', headers MAP<STRING, STRING> METADATA",
		"'connector'='kafka', 'topic'='stamped', 'format'='raw'", boundedOption))
	testkit.Equal(t, s.all("SELECT length(value), clock, headers FROM stamped"),
		"5|LogAppendTime|{\"trace\":\"é\",\"none\":null}\n12582912|LogAppendTime|{}\nnull|LogAppendTime|{}\n0|LogAppendTime|{}")
}

func newPartitionsAndTopics(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "growing-a", 1)
	s.kafka.Produce(t, "growing-a", `{"n":0}`)
	s.run(s.kafka.Table("growing", "topic STRING METADATA, `partition` INT METADATA, n INT",
		"'connector'='kafka', 'topic-pattern'='growing-.*', 'value.format'='json', 'scan.startup.mode'='latest-offset'"))
	s.query("SELECT * FROM growing")
	_, err := s.kafka.Admin.CreatePartitions(t.Context(), 1, "growing-a")
	testkit.Must(t, err)
	testkit.Eventually(t, "a producer knows the new partition", func() bool {
		return s.kafka.NewClient(t).ProduceSync(t.Context(), &kgo.Record{Topic: "growing-a", Partition: 1, Value: []byte(`{"n":1}`)}).FirstErr() == nil
	})
	testkit.Equal(t, s.next(1), "growing-a|1|1")
	s.kafka.CreateTopic(t, "growing-b", 1)
	s.kafka.Produce(t, "growing-b", `{"n":2}`)
	testkit.Equal(t, s.next(1), "growing-b|0|2")
	testkit.Contains(t, s.ask("log"), "Found 1 new partitions")
}

func deletedTopics(t *testing.T, s kafkaStage) {
	for _, topic := range []string{"doomed-a", "doomed-b"} {
		s.kafka.CreateTopic(t, topic, 1)
	}
	s.run(s.kafka.Table("doomed", "v STRING", "'connector'='kafka', 'topic-pattern'='doomed-.*', 'format'='raw'"))
	s.query("FROM doomed")
	named := s.connect()("SELECT value FROM kafka.`doomed-a`")
	s.kafka.Produce(t, "doomed-a", "old")
	testkit.Equal(t, s.next(1), "old")
	_, err := named.Fetch(t.Context(), 1)
	testkit.Must(t, err)

	_, err = s.kafka.Admin.DeleteTopic(t.Context(), "doomed-a")
	testkit.Must(t, err)
	testkit.Eventually(t, "it is logged", func() bool { return strings.Contains(s.ask("log"), `Topic "doomed-a" has been deleted`) })
	s.kafka.Produce(t, "doomed-b", "other")
	testkit.Equal(t, s.next(1), "other")

	s.kafka.CreateTopic(t, "doomed-a", 1)
	kafkatest.Connect(t, s.kafka.Broker).Produce(t, "doomed-a", "first", "second")
	testkit.Equal(t, s.next(2), "first\nsecond")
	_, err = named.Fetch(t.Context(), 1)
	testkit.Fails(t, err, `Topic "doomed-a" was deleted and created again`)
}

func retentionOvertakesASlowReader(t *testing.T, s kafkaStage) {
	const count = 2000
	s.kafka.CreateTopic(t, "expiring", 1)
	noise, r := make([]byte, 20_000), rand.New(rand.NewPCG(1, 1))
	for i := range noise {
		noise[i] = byte('a' + r.IntN(26))
	}
	plain := s.kafka.NewClient(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	for range count {
		plain.Produce(t.Context(), &kgo.Record{Topic: "expiring", Value: noise}, nil)
	}
	testkit.Must(t, plain.Flush(t.Context()))
	operation := s.connect()("SELECT `offset`, value FROM kafka.expiring")
	testkit.Eventually(t, "the reader stands still, behind the topic", func() bool {
		read := s.metric(streamMetric("rows_total", "expiring"))
		return read > 0 && read+s.metric(streamMetric("lag_records", "expiring")) == count
	})
	_, err := s.kafka.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: kadm.StringPtr("1")}}, "expiring")
	testkit.Must(t, err)
	testkit.Eventually(t, "retention has emptied the topic", func() bool {
		starts, err := s.kafka.Admin.ListStartOffsets(t.Context(), "expiring")
		return err == nil && starts["expiring"][0].Offset == count
	})
	next := int64(0)
	rows, err := operation.Fetch(t.Context(), 100)
	for ; err == nil; rows, err = operation.Fetch(t.Context(), 100) {
		testkit.Equal(t, rows[0][0], any(next))
		next += int64(len(rows))
	}
	testkit.Fails(t, err, fmt.Sprintf(`Topic "expiring" partition 0 no longer has offset %d`, next))
}

func groupOffsetsStayWhereTheyAre(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "grouped", 1)
	s.kafka.Produce(t, "grouped", `{"n":0}`, `{"n":1}`, `{"n":2}`)
	s.run(s.kafka.DDL("grouped", "grouped", "n INT", boundedOption, "'scan.startup.mode'='group-offsets', 'properties.group.id'='billing'"))
	testkit.Equal(t, s.all("FROM grouped /*+ OPTIONS('properties.auto.offset.reset'='earliest') */"), "0\n1\n2")
	testkit.Must(t, s.kafka.Admin.CommitAllOffsets(t.Context(), "billing", kadm.Offsets{"grouped": {0: {Topic: "grouped", At: 1, LeaderEpoch: -1}}}))
	testkit.Equal(t, s.all("FROM grouped"), "1\n2")
	testkit.Contains(t, s.execute("FROM grouped /*+ OPTIONS('properties.group.id'='unknown') */"), `The group "unknown" has no offset`)
	offsets, err := s.kafka.Admin.FetchOffsets(t.Context(), "billing")
	testkit.Must(t, err)
	testkit.Equal(t, offsets["grouped"][0].At, 1)
	groups, err := s.kafka.Admin.ListGroups(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, groups.Groups(), []string{"billing"})
}

func lookupJoin(t *testing.T, s kafkaStage) {
	const customers = 50_000
	s.kafka.CreateTopic(t, "people", 4, "cleanup.policy=compact")
	s.kafka.CreateTopic(t, "web", 2)
	s.kafka.CreateTopic(t, "shop", 1)
	person := func(id int, name string) *kgo.Record {
		record := &kgo.Record{Topic: "people", Partition: int32(id % 4), Key: fmt.Appendf(nil, `{"id":%d}`, id)}
		if name != "null" {
			record.Value = fmt.Appendf(nil, `{"id":%d,"name":%q}`, id, name)
		}
		return record
	}
	records := make([]*kgo.Record, customers)
	for id := range records {
		records[id] = person(id, fmt.Sprint("first", id))
	}
	s.kafka.ProduceRecords(t, records...)
	s.kafka.Produce(t, "web", fmt.Sprintf(`{"person":%d}`, customers-1))
	s.run(s.kafka.LookupDDL("people", "id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED"),
		s.kafka.DDL("web", "web", "person INT, seen AS PROCTIME()"), s.kafka.DDL("shop", "shop", "person INT, seen AS PROCTIME()"))
	awaitBaseline := s.watchSockets()
	s.query("SELECT p.name FROM (SELECT * FROM web UNION ALL SELECT * FROM shop) AS o LEFT JOIN people FOR SYSTEM_TIME AS OF o.seen AS p ON o.person = p.id")
	testkit.Equal(t, s.next(1), fmt.Sprint("first", customers-1))

	r, transactional := rand.New(rand.NewPCG(7, 7)), s.kafka.NewClient(t, kgo.TransactionalID("people"))
	names := map[int]string{}
	for step := range 150 {
		id, name := r.IntN(8), []string{"null", strconv.Itoa(step), strconv.Itoa(-step)}[r.IntN(3)]
		if commit := r.IntN(2) == 0; names[id] == "" || r.IntN(3) > 0 {
			s.kafka.ProduceRecords(t, person(id, name))
		} else if testkit.Must(t, errors.Join(transactional.BeginTransaction(), transactional.ProduceSync(t.Context(), person(id, name)).FirstErr(),
			transactional.EndTransaction(t.Context(), kgo.TransactionEndTry(commit)))); !commit {
			name = names[id]
		}
		names[id] = name
		s.kafka.Produce(t, []string{"web", "shop"}[r.IntN(2)], fmt.Sprintf(`{"person":%d}`, id))
		testkit.Equal(t, s.next(1), name)
	}
	s.ask("close")
	awaitBaseline()
}

func lastFiveMinutes(t *testing.T, s kafkaStage) {
	const count, recent, partitions = 300_000, 30, 3
	s.kafka.CreateTopic(t, "large", partitions)
	records, now := make([]*kgo.Record, count), time.Now()
	for i := range records {
		records[i] = &kgo.Record{Topic: "large", Partition: int32(i % partitions), Value: []byte(strconv.Itoa(i)), Timestamp: now.Add(-time.Hour)}
		if i >= count-recent {
			records[i].Timestamp = now
		}
	}
	s.kafka.ProduceRecords(t, records...)
	testkit.Equal(t, s.all("SELECT count(*) FROM kafka.large"+asItStands+" WHERE `timestamp` > now() - INTERVAL 5 MINUTE"), strconv.Itoa(recent))
	testkit.Equal(t, s.all("SELECT value FROM kafka.large WHERE `partition` = 1 AND `offset` BETWEEN 50000 AND 50001"), "150001\n150004")
	since := fmt.Sprintf(" /*+ OPTIONS('scan.startup.mode'='timestamp', 'scan.startup.timestamp-millis'='%d', %s) */", now.UnixMilli(), boundedOption)
	testkit.Equal(t, s.sql("SELECT count(*) AS n FROM kafka.large"+since+";"), fmt.Sprintf("n\n%d\n", recent))
	testkit.Equal(t, s.metric(streamMetric("rows_total", "large")), 2*recent+2)
}

func brokerStopsAndIsKilled(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "replicated", 4)
	s.kafka.Replicas = 1
	s.kafka.CreateTopic(t, "single", 2)
	s.kafka.Replicas = 2
	const perRound = 200
	produced := 0
	produce := func(topic string, partitions int) {
		records := make([]*kgo.Record, perRound)
		for i := range records {
			records[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: []byte(strconv.Itoa(produced + i))}
		}
		s.kafka.ProduceRecords(t, records...)
		var got []int
		for row := range strings.FieldsSeq(s.next(perRound)) {
			value, err := strconv.Atoi(row)
			testkit.Must(t, err)
			got = append(got, value)
		}
		for _, value := range slices.Sorted(slices.Values(got)) {
			testkit.Equal(t, value, produced)
			produced++
		}
	}
	s.query("SELECT value FROM kafka.replicated UNION ALL SELECT value FROM kafka.single")
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		produce("replicated", 4)
		produce("single", 2)
		s.brokers[1].Signal(t, signal)
		s.brokers[1].Wait(t)
		// Its leaders move to the other node, while the partition without a replica waits.
		produce("replicated", 4)
		testkit.Contains(t, s.ask("log"), "Waiting for Kafka cluster kafka", `topic "single" partition`)
		s.brokers[1].start(t)
		produce("single", 2)
		testkit.Eventually(t, "the preferred leaders are back", func() bool {
			_, _ = s.kafka.Admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil)
			topics, err := s.kafka.Admin.ListTopics(t.Context(), "replicated")
			return err == nil && !slices.ContainsFunc(topics["replicated"].Partitions.Sorted(), func(p kadm.PartitionDetail) bool { return p.Leader != p.Replicas[0] })
		})
	}
	produce("replicated", 4)
	testkit.Equal(t, produced, 9*perRound)
	testkit.Equal(t, s.metric(streamMetric("rows_total", "replicated"))+s.metric(streamMetric("rows_total", "single")), 9*perRound)
}
