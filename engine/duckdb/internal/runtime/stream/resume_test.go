package stream

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestResumingAnywhereGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	const seed, partitions = 7, 4
	random := rand.New(rand.NewPCG(seed, 0))
	fake := kafkatest.StartFake(t)
	topics := []string{"a", "b"}
	for _, topic := range topics {
		fake.CreateTopic(t, topic, partitions)
	}
	// These records have no row, one, or so many that a reply takes several Reads.
	values := [][]byte{nil, []byte("x"), []byte("x\nx"), []byte(strings.Repeat("x\n", 2000))}
	var records []*kgo.Record
	for range 400 {
		value := values[random.IntN(len(values))]
		records = append(records, &kgo.Record{Topic: "a", Partition: random.Int32N(partitions), Value: value})
	}
	fake.ProduceRecords(t, records...)
	fake.ProduceHistory(t, "b", partitions, seed, 40)
	want := map[string]int{}
	for _, topic := range topics {
		for _, record := range fake.Committed(t, topic) {
			if rows := len(strings.Fields(string(record.Value))); rows > 0 {
				want[fmt.Sprintf("%s|%d|%d", topic, record.Partition, record.Offset)] = rows
			}
		}
	}

	const columns = "v STRING, topic STRING METADATA, `partition` BIGINT METADATA, `offset` BIGINT METADATA"
	for _, selection := range []string{"'topic'='a;b'", "'topic-pattern'='[ab]'"} {
		source := sourceAt(t, fake, columns, "'connector'='kafka', 'format'='csv'", selection)
		got := map[string]int{}
		reader := resume(t, source, nil)
		end, stops := endOf(t, reader), 0
		for !reader.Position().HasReached(end) {
			for _, line := range readOnce(t, reader) {
				_, origin, _ := strings.Cut(line, "|")
				got[origin]++
			}
			if random.IntN(3) > 0 {
				at := reader.Position()
				reader.Close()
				reader = resume(t, source, &at)
				testkit.Equal(t, asJSON(t, reader.Position()), asJSON(t, at))
				stops++
			}
		}
		testkit.Equal(t, got, want)
		testkit.Equal(t, stops > 5, true)
	}
}
