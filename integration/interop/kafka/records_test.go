//go:build interop

package kafka

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// history returns a row for each record of a topic, as kafkatest.Describe does.
func (s stage) history(topic, hint string) []string {
	query := "SELECT " + kafkatest.HistoryColumns + " FROM kafka." + topic + hint + " ORDER BY 1, 2"
	return strings.Fields(s.All(query))
}

func transactionsAndCodecs(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "history", 3)
	s.Query("SELECT " + kafkatest.HistoryColumns + " FROM kafka.history")
	s.kafka.ProduceHistory(t, "history", 3, 1, 150)
	records := s.kafka.Committed(t, "history")
	codecs := map[uint8]bool{}
	for _, record := range records {
		codecs[record.Attrs.CompressionType()] = true
	}
	testkit.Equal(t, len(codecs), 5)
	want := kafkatest.Describe(records)
	live := strings.Fields(s.Next(len(records)))
	slices.SortStableFunc(live, func(a, b string) int { return int(a[0]) - int(b[0]) })
	testkit.Equal(t, live, want)
	testkit.Equal(t, s.history("history", asItStands), want)

	// The last offset is a marker, and then what follows it is in a transaction that stays open.
	s.kafka.CreateTopic(t, "marker", 1)
	s.kafka.ProduceTransactions(t, "marker", "kept", "aborted")
	testkit.Equal(t, len(s.kafka.Committed(t, "marker")), 1)
	testkit.Equal(t, s.All("SELECT value FROM kafka.marker"+asItStands), "kept")
	open := s.kafka.NewClient(t, kgo.TransactionalID("open"))
	testkit.Must(t, open.BeginTransaction())
	testkit.Must(t, open.ProduceSync(t.Context(), &kgo.Record{Topic: "marker", Value: []byte("open")}).FirstErr())
	testkit.Equal(t, s.All("SELECT value FROM kafka.marker"+asItStands), "kept")
	testkit.Must(t, open.EndTransaction(t.Context(), kgo.TryAbort))
}

func compaction(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "compacted", 1, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0",
		"delete.retention.ms=0")
	s.kafka.ProduceHistory(t, "compacted", 1, 2, 100)
	const keys = 41
	var records []*kgo.Record
	var got []string
	testkit.Eventually(t, "the topic is compacted, and stands still for a read", func() bool {
		// Only an append closes the last segment.
		s.kafka.ProduceRecords(t, &kgo.Record{Topic: "compacted", Key: []byte("roll"), Value: []byte("x")})
		records = s.kafka.Committed(t, "compacted")
		if len(records) > keys+10 || !isFullyCompacted(records) {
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
			point := fmt.Sprintf(" /*+ OPTIONS('scan.$.mode'='specific-offsets', "+
				"'scan.$.specific-offsets'='partition:0,offset:%d') */", gone+1)
			testkit.Equal(t, s.history("compacted", strings.ReplaceAll(point, "$", "bounded")), got[:i])
			fromGap := fmt.Sprint("SELECT `offset` FROM kafka.compacted WHERE `offset` >= ", gone, " LIMIT 1")
			testkit.Equal(t, s.All(fromGap), fmt.Sprint(gone+1))
		}
	}
	testkit.Equal(t, gaps > 3, true)
}

// isFullyCompacted reports whether the broker's cleaner has nothing left to remove but the records that roll segments.
// Until then, a tombstone or a replaced record may vanish between two reads.
func isFullyCompacted(records []*kgo.Record) bool {
	seen := map[string]bool{}
	for _, record := range records {
		key := string(record.Key)
		if key != "roll" && (record.Value == nil || seen[key]) {
			return false
		}
		seen[key] = true
	}
	return true
}

func appendTimeHeadersAndLargeRecords(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "stamped", 1, "message.timestamp.type=LogAppendTime", "max.message.bytes=20000000")
	producer := s.kafka.NewClient(t, kgo.ProducerBatchMaxBytes(20<<20),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	for _, record := range []*kgo.Record{
		{Value: []byte("small"), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("é")}, {Key: "none"}}},
		{Value: []byte(strings.Repeat("x", 12<<20))},
		{Key: []byte("tombstone")},
		{Value: []byte{}},
	} {
		record.Topic = "stamped"
		record.Timestamp = time.UnixMilli(1000)
		testkit.Must(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
	records := s.kafka.Committed(t, "stamped")
	testkit.Equal(t, time.Since(records[0].Timestamp) < time.Hour, true)
	testkit.Equal(t, strings.Join(s.history("stamped", asItStands), " "),
		strings.Join(kafkatest.Describe(records), " "))
	s.Run(s.kafka.Table("stamped",
		"value STRING, clock STRING METADATA FROM 'timestamp-type', headers MAP<STRING, STRING> METADATA",
		"'connector'='kafka', 'topic'='stamped', 'format'='raw'", boundedOption))
	testkit.Equal(t, s.All("SELECT length(value), clock, headers FROM stamped"),
		"5|LogAppendTime|{\"trace\":\"é\",\"none\":null}\n12582912|LogAppendTime|{}\nnull|LogAppendTime|{}\n"+
			"0|LogAppendTime|{}")
}

func lookupJoin(t *testing.T, s stage) {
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
	s.Run(s.kafka.LookupDDL("people", "id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED"),
		s.kafka.DDL("web", "web", "person INT, seen AS PROCTIME()"),
		s.kafka.DDL("shop", "shop", "person INT, seen AS PROCTIME()"))
	awaitBaseline := s.WatchSockets()
	s.Query("SELECT p.name FROM (SELECT * FROM web UNION ALL SELECT * FROM shop) AS o " +
		"LEFT JOIN people FOR SYSTEM_TIME AS OF o.seen AS p ON o.person = p.id")
	testkit.Equal(t, s.Next(1), fmt.Sprint("first", customers-1))

	r := rand.New(rand.NewPCG(7, 7))
	transactional := s.kafka.NewClient(t, kgo.TransactionalID("people"))
	names := map[int]string{}
	for step := range 150 {
		id := r.IntN(8)
		name := []string{"null", strconv.Itoa(step), strconv.Itoa(-step)}[r.IntN(3)]
		commit := r.IntN(2) == 0
		if names[id] == "" || r.IntN(3) > 0 {
			s.kafka.ProduceRecords(t, person(id, name))
		} else {
			testkit.Must(t, transactional.BeginTransaction())
			testkit.Must(t, transactional.ProduceSync(t.Context(), person(id, name)).FirstErr())
			testkit.Must(t, transactional.EndTransaction(t.Context(), kgo.TransactionEndTry(commit)))
			if !commit {
				name = names[id]
			}
		}
		names[id] = name
		s.kafka.Produce(t, []string{"web", "shop"}[r.IntN(2)], fmt.Sprintf(`{"person":%d}`, id))
		testkit.Equal(t, s.Next(1), name)
	}
	s.Do("close")
	awaitBaseline()
}

func lastFiveMinutes(t *testing.T, s stage) {
	const count, recent, partitions = 300_000, 30, 3
	s.kafka.CreateTopic(t, "large", partitions)
	records := make([]*kgo.Record, count)
	now := time.Now()
	for i := range records {
		records[i] = &kgo.Record{
			Topic: "large", Partition: int32(i % partitions), Value: []byte(strconv.Itoa(i)),
			Timestamp: now.Add(-time.Hour),
		}
		if i >= count-recent {
			records[i].Timestamp = now
		}
	}
	s.kafka.ProduceRecords(t, records...)
	const isRecent = " WHERE `timestamp` > now() - INTERVAL 5 MINUTE"
	testkit.Equal(t, s.All("SELECT count(*) FROM kafka.large"+asItStands+isRecent), strconv.Itoa(recent))
	testkit.Equal(t, s.All("SELECT value FROM kafka.large WHERE `partition` = 1 AND `offset` BETWEEN 50000 AND 50001"),
		"150001\n150004")
	since := fmt.Sprintf(" /*+ OPTIONS('scan.startup.mode'='timestamp', 'scan.startup.timestamp-millis'='%d', %s) */",
		now.UnixMilli(), boundedOption)
	testkit.Equal(t, s.SQL("SELECT count(*) AS n FROM kafka.large"+since+";"), fmt.Sprintf("n\n%d\n", recent))
	testkit.Equal(t, s.Metric(streamMetric("rows_total", "large")), 2*recent+2)
}
