//go:build interop

package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	jsonRecords, jsonPartitions = 5_000_000, 4
	// Half of the orders pass.
	jsonQuery = "SELECT id, customer, amount, placed FROM %s WHERE amount >= 500"
)

func ordersDDL(cluster *kafkatest.Cluster, topic string) string {
	return cluster.DDL(topic, topic,
		"id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP(3), status STRING",
		"'scan.startup.mode'='earliest-offset'")
}

// orderJSON has about 110 bytes. Any 100,000 orders in a row have each amount from 0.00 to 999.99 once.
func orderJSON(id int64) []byte {
	cents, placed := id*7919%100_000, time.UnixMilli(1_700_000_000_000+id*37).UTC()
	return fmt.Appendf(nil, `{"id":%d,"customer":"customer-%d","amount":%d.%02d,"placed":"%s","status":"shipped"}`,
		id, id%9973, cents/100, cents%100, placed.Format("2006-01-02 15:04:05.000"))
}

func produceOrders(b *testing.B, cluster *kafkatest.Cluster, topic string, count int64) {
	const atOnce = 50_000
	cluster.CreateTopic(b, topic, jsonPartitions)
	for first := int64(0); first < count; first += atOnce {
		records := make([]*kgo.Record, atOnce)
		for i := range records {
			records[i] = &kgo.Record{
				Topic: topic, Partition: int32(i * jsonPartitions / atOnce), Value: orderJSON(first + int64(i)),
			}
		}
		cluster.ProduceRecords(b, records...)
	}
}

// tally is the orders that have passed, with a checksum of their typed values that does not depend on their order.
type tally struct{ count, checksum int64 }

func (t *tally) add(id int64, customer string, cents int64, placed time.Time) {
	t.count++
	t.checksum += (id + 1) * (cents + placed.UnixMilli() + int64(crc32.ChecksumIEEE([]byte(customer))))
}

func (t *tally) addJSON(records []*kgo.Record) error {
	for _, record := range records {
		var order struct {
			ID                       int64
			Customer, Placed, Status string
			Amount                   float64
		}
		if err := json.Unmarshal(record.Value, &order); err != nil {
			return err
		}
		if order.Amount < 500 {
			continue
		}
		placed, err := time.Parse(time.DateTime, order.Placed)
		if err != nil {
			return err
		}
		t.add(order.ID, order.Customer, int64(order.Amount*100+0.5), placed)
	}
	return nil
}

// tallyInGo decodes the partitions of each poll on so many goroutines at once.
func tallyInGo(b *testing.B, cluster *kafkatest.Cluster, topic string, records int64, goroutines int) (sum tally) {
	consumer := cluster.NewClient(b, kgo.ConsumeTopics(topic))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	var mu sync.Mutex
	for seen := int64(0); seen < records; {
		fetches := consumer.PollFetches(ctx)
		var decoders errgroup.Group
		decoders.SetLimit(goroutines)
		fetches.EachPartition(func(partition kgo.FetchTopicPartition) {
			decoders.Go(func() error {
				var part tally
				err := part.addJSON(partition.Records)
				mu.Lock()
				defer mu.Unlock()
				sum.count += part.count
				sum.checksum += part.checksum
				return err
			})
		})
		testkit.Must(b, errors.Join(fetches.Err(), decoders.Wait()))
		seen += int64(fetches.NumRecords())
	}
	return sum
}

// tallyThrough parses the decimals and timestamps again, since the protocol carries them as text.
func tallyThrough(b *testing.B, s *harness.Server, topic string, records int64) (t tally) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	stream := s.Connect().Run(fmt.Sprintf(jsonQuery, topic))
	for t.count < records/2 {
		rows, err := stream.Fetch(ctx, 10_000)
		for i := 0; i < len(rows) && err == nil; i++ {
			var placed time.Time
			amount, _ := strconv.ParseFloat(rows[i][2].(string), 64)
			placed, err = time.Parse(time.DateTime, rows[i][3].(string))
			t.add(rows[i][0].(int64), rows[i][1].(string), int64(amount*100+0.5), placed)
		}
		testkit.Must(b, err)
	}
	testkit.Must(b, stream.Close(ctx))
	return t
}

// orders is a topic, with what its readers must find.
type orders struct {
	b       *testing.B
	cluster *kafkatest.Cluster
	topic   string
	records int64
	want    tally
}

func newOrders(b *testing.B, cluster *kafkatest.Cluster, records int64) orders {
	o := orders{b: b, cluster: cluster, topic: fmt.Sprint("orders", records), records: records}
	produceOrders(b, cluster, o.topic, records)
	o.want = tallyInGo(b, cluster, o.topic, records, jsonPartitions)
	testkit.Equal(b, o.want.count, records/2)
	return o
}

func (o orders) inGo(goroutines int) func() bulkRun {
	return func() bulkRun {
		began := time.Now()
		testkit.Equal(o.b, tallyInGo(o.b, o.cluster, o.topic, o.records, goroutines), o.want)
		return bulkRun{seconds: time.Since(began).Seconds()}
	}
}

// throughTailgate starts a server, whose peak is then this run's.
func (o orders) throughTailgate() bulkRun {
	s := harness.Serve(o.b, "--kafka", o.cluster.Broker)
	defer s.Kill()
	s.Connect().Run(ordersDDL(o.cluster, o.topic))
	began := time.Now()
	testkit.Equal(o.b, tallyThrough(o.b, s, o.topic, o.records), o.want)
	return bulkRun{seconds: time.Since(began).Seconds(), peakMiB: harness.UsageOf(o.b, s.Process).PeakMiB}
}

func compareJSON(b *testing.B, r *report, cluster *kafkatest.Cluster) {
	small := newOrders(b, cluster, jsonRecords)
	all := inTurns(small.throughTailgate, small.inGo(1), small.inGo(jsonPartitions))
	for i, peer := range []string{"franz-go with `encoding/json`", "the same, a goroutine for each partition"} {
		r.atLeast(1, comparison{work: "5 million JSON records, filtered and typed", unit: "records/s", peer: peer,
			ours: jsonRecords / medianRun(all[0]).seconds, theirs: jsonRecords / medianRun(all[1+i]).seconds,
			isRate: true})
	}
	b.Run("tenfold", func(b *testing.B) {
		all := inTurns(small.throughTailgate, newOrders(b, cluster, 10*jsonRecords).throughTailgate)
		r.tenfold("50 million JSON records", medianRun(all[0]), medianRun(all[1]))
	})
}
