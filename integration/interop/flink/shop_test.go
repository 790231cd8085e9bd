//go:build interop

package flink

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
)

const shopPartitions = 3

// shop writes seeded records: sales, and the changes of a stock both as Debezium's events and as upserts.
type shop struct {
	kafka  *kafkatest.Cluster
	random *rand.Rand
	waves  int
	// stock has the JSON of each item that exists, by its id.
	stock map[int]string
}

func newShop(t *testing.T, kafka *kafkatest.Cluster) *shop {
	for _, topic := range []string{"sales", "stock_events", "stock_rows"} {
		kafka.CreateTopic(t, topic, shopPartitions)
	}
	return &shop{kafka: kafka, random: rand.New(rand.NewPCG(1, 1)), stock: map[int]string{}}
}

// tables returns the DDL, which both engines take.
func (s *shop) tables() []string {
	const (
		sale = "customer STRING, amount DECIMAL(10,2), quantity INT, is_late BOOLEAN, ts TIMESTAMP(3), " +
			"WATERMARK FOR ts AS ts - INTERVAL '5' SECOND"
		item      = "id INT, shelf STRING, units INT, price DECIMAL(10,2)"
		fromStart = "'scan.startup.mode'='earliest-offset'"
	)
	return []string{
		s.kafka.DDL("sales", "sales", sale, fromStart),
		s.kafka.DDL("sales_so_far", "sales", sale, fromStart, "'scan.bounded.mode'='latest-offset'"),
		s.kafka.Table("stock_events", item, "'connector'='kafka', 'topic'='stock_events', 'format'='debezium-json'",
			fromStart),
		s.kafka.LookupDDL("stock_rows", item+", PRIMARY KEY (id) NOT ENFORCED"),
	}
}

// produceWave writes five minutes of sales, an hour after the last wave's, and changes the stock.
func (s *shop) produceWave(t *testing.T) {
	const sales, lateSales, stockChanges = 600, 20, 200
	opening := time.Date(2024, 2, 29, 9, 0, 0, 0, time.UTC)
	start := opening.Add(time.Duration(s.waves) * time.Hour)
	var records []*kgo.Record
	// These belong to windows that the first wave has closed.
	for i := 0; i < lateSales && s.waves > 0; i++ {
		records = append(records, s.sale(opening.Add(time.Duration(i)*10*time.Second), true))
	}
	for i := range sales {
		// Sales are out of order by less than the watermark allows. Some are exactly at a window's edge.
		at := time.Duration(i-s.random.IntN(8)) * 500 * time.Millisecond
		records = append(records, s.sale(start.Add(at), false))
	}
	// One record in each partition pushes the watermark past the wave's windows.
	for partition := range int32(shopPartitions) {
		value := fmt.Appendf(nil, `{"quantity":0,"is_late":false,"ts":%q}`, start.Add(30*time.Minute).Format(time.DateTime))
		records = append(records, &kgo.Record{Topic: "sales", Partition: partition, Value: value})
	}
	for range stockChanges {
		records = append(records, s.changeStock()...)
	}
	s.kafka.ProduceRecords(t, records...)
	s.waves++
}

func (s *shop) sale(at time.Time, isLate bool) *kgo.Record {
	value := fmt.Appendf(nil, `{"customer":%s,"amount":%s,"quantity":%d,"is_late":%t,"ts":%q}`,
		s.sometimesNull(fmt.Sprintf(`"c%d"`, s.random.IntN(7))), s.sometimesNull(s.money()), 1+s.random.IntN(9),
		isLate, at.Format("2006-01-02 15:04:05.000"))
	return &kgo.Record{Topic: "sales", Partition: s.random.Int32N(shopPartitions), Value: value}
}

// changeStock adds, updates or deletes an item, and returns that change for each of the two topics.
// There are so many shelves that some become empty.
func (s *shop) changeStock() []*kgo.Record {
	id := s.random.IntN(40)
	before, exists := s.stock[id]
	after := fmt.Sprintf(`{"id":%d,"shelf":%s,"units":%d,"price":%s}`,
		id, s.sometimesNull(fmt.Sprintf(`"s%d"`, s.random.IntN(12))), s.random.IntN(100), s.sometimesNull(s.money()))
	s.stock[id] = after
	op, upsert := "u", []byte(after)
	switch {
	case !exists:
		op, before = "c", "null"
	case s.random.IntN(3) == 0:
		op, after, upsert = "d", "null", nil
		delete(s.stock, id)
	}
	key, partition := fmt.Appendf(nil, `{"id":%d}`, id), int32(id%shopPartitions)
	event := fmt.Appendf(nil, `{"before":%s,"after":%s,"op":%q}`, before, after, op)
	return []*kgo.Record{
		{Topic: "stock_events", Partition: partition, Key: key, Value: event},
		{Topic: "stock_rows", Partition: partition, Key: key, Value: upsert},
	}
}

func (s *shop) money() string { return fmt.Sprintf("%d.%02d", s.random.IntN(1000), s.random.IntN(100)) }

func (s *shop) sometimesNull(json string) string {
	if s.random.IntN(8) == 0 {
		return "null"
	}
	return json
}
