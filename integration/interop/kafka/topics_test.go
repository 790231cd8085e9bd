//go:build interop

package kafka

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func newPartitionsAndTopics(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "growing-a", 1)
	s.kafka.Produce(t, "growing-a", `{"n":0}`)
	s.Run(s.kafka.Table("growing", "topic STRING METADATA, `partition` INT METADATA, n INT",
		"'connector'='kafka', 'topic-pattern'='growing-.*', 'value.format'='json', "+
			"'scan.startup.mode'='latest-offset'"))
	s.Query("SELECT * FROM growing")
	created, err := s.kafka.Admin.CreatePartitions(t.Context(), 1, "growing-a")
	testkit.Must(t, err)
	testkit.Must(t, created.Error())
	testkit.Eventually(t, "a producer knows the new partition", func() bool {
		record := &kgo.Record{Topic: "growing-a", Partition: 1, Value: []byte(`{"n":1}`)}
		return s.kafka.NewClient(t).ProduceSync(t.Context(), record).FirstErr() == nil
	})
	testkit.Equal(t, s.Next(1), "growing-a|1|1")
	s.kafka.CreateTopic(t, "growing-b", 1)
	s.kafka.Produce(t, "growing-b", `{"n":2}`)
	testkit.Equal(t, s.Next(1), "growing-b|0|2")
	testkit.Contains(t, s.Ask("log"), "Found 1 new partitions")
}

func deletedTopics(t *testing.T, s stage) {
	for _, topic := range []string{"doomed-a", "doomed-b"} {
		s.kafka.CreateTopic(t, topic, 1)
	}
	s.Run(s.kafka.Table("doomed", "v STRING", "'connector'='kafka', 'topic-pattern'='doomed-.*', 'format'='raw'"))
	s.Query("FROM doomed")
	named := s.Connect().Run("SELECT value FROM kafka.`doomed-a`")
	s.kafka.Produce(t, "doomed-a", "old")
	testkit.Equal(t, s.Next(1), "old")
	rows, err := named.Fetch(t.Context(), 1)
	testkit.Must(t, err)
	testkit.Equal(t, rows, [][]any{{"old"}})

	_, err = s.kafka.Admin.DeleteTopic(t.Context(), "doomed-a")
	testkit.Must(t, err)
	testkit.Eventually(t, "it is logged", func() bool {
		return strings.Contains(s.Ask("log"), `Topic "doomed-a" has been deleted`)
	})
	s.kafka.Produce(t, "doomed-b", "other")
	testkit.Equal(t, s.Next(1), "other")

	s.kafka.CreateTopic(t, "doomed-a", 1)
	kafkatest.Connect(t, s.kafka.Broker).Produce(t, "doomed-a", "first", "second")
	testkit.Equal(t, s.Next(2), "first\nsecond")
	_, err = named.Fetch(t.Context(), 1)
	testkit.Fails(t, err, `Topic "doomed-a" was deleted and created again`)
}

func retentionOvertakesASlowReader(t *testing.T, s stage) {
	const count = 2000
	s.kafka.CreateTopic(t, "expiring", 1)
	noise := make([]byte, 20_000)
	r := rand.New(rand.NewPCG(1, 1))
	for i := range noise {
		noise[i] = byte('a' + r.IntN(26))
	}
	plain := s.kafka.NewClient(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "expiring", Value: noise}
	}
	testkit.Must(t, plain.ProduceSync(t.Context(), records...).FirstErr())
	operation := s.Connect().Run("SELECT `offset`, value FROM kafka.expiring")
	testkit.Eventually(t, "the reader stands still, behind the topic", func() bool {
		read := s.Metric(streamMetric("rows_total", "expiring"))
		return read > 0 && read+s.Metric(streamMetric("lag_records", "expiring")) == count
	})
	shortRetention := []kadm.AlterConfig{{Name: "retention.ms", Value: kadm.StringPtr("1")}}
	altered, err := s.kafka.Admin.AlterTopicConfigs(t.Context(), shortRetention, "expiring")
	testkit.Must(t, err)
	testkit.Must(t, altered[0].Err)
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

func groupOffsetsStayWhereTheyAre(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "grouped", 1)
	s.kafka.Produce(t, "grouped", `{"n":0}`, `{"n":1}`, `{"n":2}`)
	s.Run(s.kafka.DDL("grouped", "grouped", "n INT", boundedOption,
		"'scan.startup.mode'='group-offsets', 'properties.group.id'='billing'"))
	testkit.Equal(t, s.All("FROM grouped /*+ OPTIONS('properties.auto.offset.reset'='earliest') */"), "0\n1\n2")
	committed := kadm.Offsets{"grouped": {0: {Topic: "grouped", At: 1, LeaderEpoch: -1}}}
	testkit.Must(t, s.kafka.Admin.CommitAllOffsets(t.Context(), "billing", committed))
	testkit.Equal(t, s.All("FROM grouped"), "1\n2")
	testkit.Contains(t, s.Execute("FROM grouped /*+ OPTIONS('properties.group.id'='unknown') */"),
		`The group "unknown" has no offset`)
	offsets, err := s.kafka.Admin.FetchOffsets(t.Context(), "billing")
	testkit.Must(t, err)
	testkit.Equal(t, offsets["grouped"][0].At, 1)
	groups, err := s.kafka.Admin.ListGroups(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, groups.Groups(), []string{"billing"})
}
