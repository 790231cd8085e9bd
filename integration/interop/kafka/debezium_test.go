//go:build interop

package kafka

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// debeziumEvents reads Debezium's Avro as Confluent's serializer writes it, and its JSON.
func debeziumEvents(t *testing.T, s stage) {
	for _, topic := range []string{"cdc-orders", "cdc-stock", "cdc-visits"} {
		s.kafka.CreateTopic(t, topic, 1)
	}
	command := harness.Command(t, "python3", harness.Testdata(t, "debezium.py"), s.kafka.Broker, s.registry, "cdc-orders")
	harness.WithEnv(command, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CONFLUENT"))
	testkit.Equal(t, testkit.Start(t, command).Wait(t), 0)
	s.Run(s.kafka.Table("orders", "", "'connector'='kafka', 'topic'='cdc-orders'",
		"'key.format'='avro-confluent', 'value.format'='debezium-avro-confluent'"))
	testkit.Equal(t, s.All("SELECT * FROM orders"+asItStands), "1|20.00|-0.001|2024-02-29|2024-02-29 13:45:00.123456|long")
	testkit.Equal(t, s.All("SELECT id, amount FROM orders LIMIT 5"),
		"+I|1|12.34\n+I|2|-1.00\n-U|1|12.34\n+U|1|20.00\n-D|2|-1.00")

	s.kafka.Produce(t, "cdc-stock", `{"before":null,"after":{"id":1,"n":5},"op":"r"}`)
	s.Run(s.kafka.Table("stock", "id INT, n INT", "'connector'='kafka', 'topic'='cdc-stock', 'format'='debezium-json'"))
	s.Query("SELECT * FROM stock")
	testkit.Equal(t, s.Next(1), "+I|1|5")
	s.kafka.Produce(t, "cdc-stock", `{"before":{"id":1,"n":5},"after":{"id":1,"n":6},"op":"u"}`)
	testkit.Equal(t, s.Next(2), "-U|1|5\n+U|1|6")
	s.Do("close")
	testkit.Equal(t, s.All("SELECT count(*), max(n) FROM stock"), "1|6")

	s.kafka.Produce(t, "cdc-visits", `{"id":2}`, `{"id":1}`)
	s.Run(s.kafka.DDL("visits", "cdc-visits", "id INT"))
	testkit.Equal(t, s.All("SELECT amount FROM visits JOIN orders USING (id) LIMIT 1"), "20.00")
}
