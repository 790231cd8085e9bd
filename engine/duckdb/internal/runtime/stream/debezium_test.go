package stream

import (
	"errors"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	eventColumns = "id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP"
	// fuzzedEventColumns has every kind of column that a changelog treats in a way of its own.
	fuzzedEventColumns = eventColumns + ", tags ARRAY<STRING>, " +
		"changed TIMESTAMP(9) METADATA FROM 'value.source.timestamp', " +
		"source MAP<STRING, STRING> METADATA FROM 'value.source.properties', " +
		"seen TIMESTAMP METADATA FROM 'value.ingestion-timestamp', written STRING METADATA FROM 'value.schema'"
	eventKey = ", PRIMARY KEY (id) NOT ENFORCED"

	jsonEventRow = `{"id":1234567,"customer":"customer-123","amount":"512.25","placed":"2024-02-29T13:45:00.125Z"}`
	jsonEvent    = `{"before":` + jsonEventRow + `,"after":` + jsonEventRow +
		`,"source":{"db":"shop","table":"orders","ts_ms":1709214300125},"op":"u","ts_ms":1709214300126}`
	jsonEventWithSchema = `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[` +
		`{"field":"amount","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
		`{"field":"placed","type":"int64","name":"io.debezium.time.MicroTimestamp"}]}]},` +
		`"payload":{"after":{"id":1,"customer":"a","amount":"BNI=","placed":1709214300125000},"op":"c"}}`

	avroEventSchema = `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",` + avroOrder + `]},
		{"name":"after","type":["null","Order"]},{"name":"source","type":{"type":"map","values":"string"}},
		{"name":"op","type":"string"},{"name":"ts_ms","type":["null","long"]}]}`

	jsonEventOptions   = "'format'='debezium-json'"
	schemaEventOptions = jsonEventOptions + ", 'debezium-json.schema-include'='true'"
	avroEventOptions   = "'format'='debezium-avro-confluent'"
)

// avroEvent returns an update.
func avroEvent(tb testing.TB) []byte {
	row := "\x02" + string(avroOrderMessage(tb)[5:])
	return []byte("\x00\x00\x00\x00\x01" + row + row + "\x00\x02u\x02\x02")
}

// newTestChangelog returns a changelog that keeps its rows and gives its changes.
func newTestChangelog(tb testing.TB, columns, options string) *changelog {
	tb.Helper()
	declared, err := parseTable("(" + columns + ") WITH ('connector'='kafka', 'topic'='t', " +
		"'properties.bootstrap.servers'='localhost:9092', " + options + ")")
	testkit.Must(tb, err)
	k, err := newKafkaTable(declared, nil)
	testkit.Must(tb, err)
	fake := kafkatest.StartRegistry(tb, kafkatest.Schema{Subject: "t-value", ID: 1, Text: avroEventSchema})
	cluster := Cluster{Registry: registry.New(fake.URL, "", "", nil)}
	cluster.OutageTimeout = time.Minute
	c := newChangelog(locatedTable{table: k, cluster: cluster}, Env{Log: func(string) {}, Meter: new(engine.Meter)})
	c.current = newCurrentRows(k)
	c.out = &changeBatch{rows: column.NewRows(k.Fields), metadata: k.Metadata}
	return c
}

func eventRecord(message []byte) *kafka.Record {
	return &kafka.Record{Partition: kafka.Partition{Topic: "t"}, Value: message}
}

func BenchmarkDecodeDebezium(b *testing.B) {
	for _, c := range []struct{ name, options, message string }{
		{"json", jsonEventOptions, jsonEvent},
		{"json-with-schema", schemaEventOptions, jsonEventWithSchema},
		{"avro", avroEventOptions, string(avroEvent(b))},
	} {
		b.Run(c.name, func(b *testing.B) {
			changes, record := newTestChangelog(b, eventColumns+eventKey, c.options), eventRecord([]byte(c.message))
			b.ReportAllocs()
			for b.Loop() {
				if err := changes.add(b.Context(), record); err != nil {
					b.Fatal(err)
				}
				changes.out.clear()
				if changes.current.isWorthCompacting() {
					changes.current.compact()
				}
			}
		})
	}
}

func FuzzDebeziumJSON(f *testing.F) {
	f.Add([]byte(jsonEvent))
	f.Add([]byte(jsonEventWithSchema))
	f.Add([]byte(`{"op":"t"}`))
	f.Add([]byte(`{"op":"d","before":{"id":1}}`))
	f.Add([]byte(`{"op":"u","before":{"id":1,"tags":["a"]},"after":{"id":1,"tags":["` + unavailableValue + `"]}}`))
	fuzzChangelogs(f, nil, jsonEventOptions, schemaEventOptions,
		jsonEventOptions+", 'debezium-json.ignore-parse-errors'='true'")
}

func FuzzDebeziumAvro(f *testing.F) {
	f.Add(avroEvent(f)[5:])
	f.Add([]byte("\x00\x00\x00\x02t\x00"))
	fuzzChangelogs(f, registry.Prefix(1), avroEventOptions,
		avroEventOptions+", 'debezium-avro-confluent.ignore-parse-errors'='true'")
}

// fuzzChangelogs checks that any message, applied twice, gives whole rows or an error that is its own fault.
func fuzzChangelogs(f *testing.F, prefix []byte, options ...string) {
	var changelogs []*changelog
	for _, option := range options {
		changelogs = append(changelogs,
			newTestChangelog(f, fuzzedEventColumns, option), newTestChangelog(f, fuzzedEventColumns+eventKey, option))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		record := eventRecord(append(prefix[:len(prefix):len(prefix)], payload...))
		for _, c := range changelogs {
			c.out.clear()
			c.current.clear()
			for range 2 {
				if failure, ok := errors.AsType[*engine.Error](c.add(t.Context(), record)); ok {
					testkit.Equal(t, failure.Class, engine.Data)
				}
				testkit.Equal(t, c.finishTruncate(), true)
			}
			testkit.Equal(t, len(c.out.changes), c.out.rows.Len())
			expectWholeValues(t, c.out.rows)
			expectWholeValues(t, c.current.rows)
		}
	})
}
