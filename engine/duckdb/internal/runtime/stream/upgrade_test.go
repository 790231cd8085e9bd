package stream

import (
	"encoding/binary"
	"math"
	"strconv"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTableOfTheFirstReleaseKeepsItsAvroFloats(t *testing.T) {
	const schema = `{"type":"array","items":"float"}`
	const ddl = "(prices ARRAY<DOUBLE>) WITH ('connector'='kafka', 'topic'='t', " +
		"'properties.bootstrap.servers'='broker:1', 'format'='avro-confluent')"
	fake := kafkatest.StartRegistry(t, kafkatest.Schema{Subject: "t-value", ID: 1, Text: schema})
	cluster := Cluster{Registry: registry.New(fake.URL, "", "", nil)}
	record := kafka.Record{Value: kafkatest.Avro(t, 1, schema, []any{float32(0.1)})}
	for stored, want := range map[string]float64{
		`{"ddl":` + strconv.Quote(ddl) + `}`: 0.1,
		Definition{DDL: ddl}.Encode():        0.10000000149011612,
	} {
		definition, err := Decode(stored)
		testkit.Must(t, err)
		declared, err := definition.table()
		testkit.Must(t, err)
		k, err := newKafkaTable(declared, nil)
		testkit.Must(t, err)
		d := newRowDecoder(k, cluster, Env{Log: func(string) {}, Meter: new(engine.Meter)})
		_, err = d.add(t.Context(), &record)
		testkit.Must(t, err)
		prices := d.rows.Children[0].Children[0]
		testkit.Equal(t, math.Float64frombits(binary.LittleEndian.Uint64(prices.Data)), want)
	}
}
