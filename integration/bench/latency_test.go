package bench

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// BenchmarkRecordToRow times one record from its produce call to a waiting reader.
func BenchmarkRecordToRow(b *testing.B) {
	b.Run("bare-consumer", func(b *testing.B) {
		cluster := kafkatest.StartFake(b)
		cluster.CreateTopic(b, "bare", 1)
		consumer := cluster.NewClient(b, kgo.ConsumeTopics("bare"))
		for b.Loop() {
			cluster.Produce(b, "bare", `{"id":1}`)
			testkit.Equal(b, consumer.PollFetches(b.Context()).NumRecords(), 1)
		}
	})
	b.Run("gateway", func(b *testing.B) { timeRecords(b, "SELECT id FROM events WHERE id > 0", 0) })
	for _, size := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("lookup-of-", size), func(b *testing.B) {
			timeRecords(b, "SELECT id FROM events JOIN people USING (id) WHERE name <> ''", size)
		})
	}
}

func timeRecords(b *testing.B, query string, people int) {
	cluster := kafkatest.StartFake(b)
	cluster.CreateTopic(b, "events", 1)
	session := harness.Serve(b, "--kafka", cluster.Broker).Connect()
	session.Run(cluster.DDL("events", "events", "id BIGINT"))
	session.Run(cluster.LookupDDL("people", "id BIGINT PRIMARY KEY NOT ENFORCED, name STRING"))
	session.Run(fmt.Sprintf("INSERT INTO people SELECT range, 'person ' || range FROM range(%d)", people))
	stream := session.Run(query)
	once := func() {
		cluster.Produce(b, "events", `{"id":1}`)
		rows, err := stream.Fetch(b.Context(), 1000)
		testkit.Must(b, err)
		testkit.Equal(b, rows, [][]any{{int64(1)}})
	}
	once()
	for b.Loop() {
		once()
	}
}

// BenchmarkFirstPage times a query from submit to close, with one page fetched.
func BenchmarkFirstPage(b *testing.B) {
	for _, size := range []string{"1000", "10000000000"} {
		b.Run("of-"+size+"-rows", func(b *testing.B) {
			session := harness.Serve(b).Connect()
			for b.Loop() {
				query := session.Run("SELECT * FROM range(" + size + ")")
				rows, err := query.Fetch(b.Context(), 1000)
				testkit.Must(b, err)
				testkit.Equal(b, len(rows), 1000)
				testkit.Must(b, query.Close(b.Context()))
			}
		})
	}
}
