//go:build interop

package kafka

import (
	"bytes"
	"encoding/json"
	"math/big"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func kafkaFormats(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "mixed", 1)
	s.kafka.ProduceRecords(t,
		&kgo.Record{
			Topic: "mixed", Key: []byte(`"e,u",1`),
			Value: []byte(`{"id":"7","amount":12345678901234567890.12,"at":1709208000500,` +
				`"lines":[{"sku":"a"}],"extra":1}`),
		},
		&kgo.Record{Topic: "mixed", Key: []byte("us,2"), Value: []byte("not JSON")},
		&kgo.Record{Topic: "mixed", Key: []byte("us,3"), Value: []byte(`{"at":"2024-02-29T13:00:00+01:00"}`)})
	s.Run(s.kafka.Table("mixed",
		"region STRING, shard INT, id BIGINT, amount DECIMAL(30,2), `at` TIMESTAMP(3), lines ARRAY<ROW<sku STRING>>",
		"'connector'='kafka', 'topic'='mixed', 'key.format'='csv', 'key.fields'='region;shard', "+
			"'value.fields-include'='EXCEPT_KEY', 'value.format'='json'",
		"'value.json.timestamp-unit'='milliseconds', 'value.json.ignore-parse-errors'='true'", boundedOption))
	const rows = "e,u|1|7|12345678901234567890.12|2024-02-29 12:00:00.5|[{\"sku\":\"a\"}]\n" +
		"us|3|null|null|2024-02-29 12:00:00.0|null"
	testkit.Equal(t, s.All("FROM mixed"), rows)
	testkit.Equal(t, s.Metric(streamMetric("skipped_messages_total", "mixed")), 1)
	s.Run("CREATE TABLE snapshot AS SELECT * FROM mixed", "INSERT INTO mixed SELECT * FROM snapshot")
	testkit.Equal(t, s.All("FROM snapshot"), rows)
	written := s.kafka.Committed(t, "mixed")[3]
	testkit.Equal(t, string(written.Key)+" "+string(written.Value),
		`"e,u",1 {"id":7,"amount":12345678901234567890.12,"at":1709208000500,"lines":[{"sku":"a"}]}`)

	s.Run(s.kafka.DDL("inferred", "mixed", ""))
	testkit.Contains(t, s.All("DESCRIBE inferred"), "amount|decimal(38,2)", "lines|array<struct<sku:string>>")
	testkit.Contains(t, s.All("DESCRIBE kafka.mixed"), "offset|bigint", "value|string")
	testkit.Contains(t, s.Execute("INSERT INTO kafka.mixed VALUES (NULL, repeat('x', 2000000))"),
		"The broker refused 1 records", "Too Large")

	s.Run("CREATE TABLE made (id INT) WITH ('connector'='datagen', 'rows-per-second'='1000000', "+
		"'fields.id.kind'='sequence', 'fields.id.start'='1', 'fields.id.end'='100000')",
		s.kafka.DDL("filled", "filled", "id INT", boundedOption), "INSERT INTO filled SELECT * FROM made")
	testkit.Equal(t, s.All("SELECT count(*), count(DISTINCT id) FROM filled"), "100000|100000")
}

// register adds an Avro schema to the registry, and returns a function that encodes a message with it.
func (s stage) register(t *testing.T, subject, schema string) (encode func(value any) []byte) {
	body, err := json.Marshal(map[string]string{"schema": schema})
	testkit.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
		s.registry+"/subjects/"+subject+"/versions", bytes.NewReader(body))
	testkit.Must(t, err)
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	var registered struct{ ID uint32 }
	testkit.Must(t, json.NewDecoder(response.Body).Decode(&registered))
	testkit.Equal(t, response.StatusCode, http.StatusOK)
	return func(value any) []byte { return kafkatest.Avro(t, registered.ID, schema, value) }
}

func avroWithEvolution(t *testing.T, s stage) {
	const amount = `{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}}`
	s.kafka.CreateTopic(t, "payments", 1)
	key := s.register(t, "payments-key", `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`)
	first := s.register(t, "payments-value",
		`{"type":"record","name":"Payment","fields":[`+amount+`,{"name":"fax","type":"string"}]}`)
	s.kafka.ProduceRecords(t, &kgo.Record{
		Topic: "payments", Key: key(map[string]any{"id": 1}),
		Value: first(map[string]any{"amount": big.NewRat(1999, 100), "fax": "123"}),
	})
	options := "'connector'='kafka', 'topic'='payments', 'key.format'='avro-confluent', " +
		"'value.format'='avro-confluent', 'value.avro-confluent.url'='" + s.registry + "'"
	s.Run(s.kafka.Table("early", "", options))
	s.Query("FROM early")
	testkit.Equal(t, s.Next(1), "1|19.99|123")

	second := s.register(t, "payments-value",
		`{"type":"record","name":"Payment","fields":[{"name":"currency","type":"string","default":"EUR"},`+amount+`]}`)
	s.kafka.ProduceRecords(t, &kgo.Record{
		Topic: "payments", Key: key(map[string]any{"id": 2}),
		Value: second(map[string]any{"amount": big.NewRat(5, 1), "currency": "USD"}),
	})
	testkit.Equal(t, s.Next(1), "2|5.00|null")
	s.Run(s.kafka.Table("late", "", options, boundedOption), "INSERT INTO late VALUES (3, 'CHF', -0.01)")
	testkit.Equal(t, s.All("FROM late"), "1|EUR|19.99\n2|USD|5.00\n3|CHF|-0.01")
	written := s.kafka.Committed(t, "payments")[2]
	testkit.Equal(t, [][]byte{written.Key, written.Value}, [][]byte{
		key(map[string]any{"id": 3}), second(map[string]any{"amount": big.NewRat(-1, 100), "currency": "CHF"}),
	})

	// The registry's own answers for an unknown id and an unknown subject are no outage.
	s.kafka.CreateTopic(t, "strays", 1)
	s.kafka.Produce(t, "strays", "\x00\x00\x0f\x00\x00\x02", string(key(map[string]any{"id": 4})))
	s.Run(s.kafka.Table("strays", "id BIGINT",
		"'connector'='kafka', 'topic'='strays', 'format'='avro-confluent', 'avro-confluent.ignore-parse-errors'='true'",
		boundedOption))
	testkit.Equal(t, s.All("FROM strays"), "4")

	avroFromConfluent(t, s)
}
