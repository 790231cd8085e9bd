//go:build interop

package kafka

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func (s stage) declareAvro(table, topic, columns string) {
	s.Run(s.kafka.Table(table, columns, "'connector'='kafka', 'topic'='"+topic+"', 'format'='avro-confluent'",
		boundedOption))
}

// avroFromConfluent reads what Confluent's Python serializer has written, and writes the same bytes again.
func avroFromConfluent(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "avro-types", 1)
	s.kafka.CreateTopic(t, "avro-bytes", 1)
	command := harness.Command(t, "python3", harness.Testdata(t, "avro_producer.py"), s.kafka.Broker, s.registry)
	harness.WithEnv(command, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CONFLUENT"))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	s.declareAvro("types", "avro-types", "")
	testkit.Equal(t, s.All("SELECT COLUMNS(*)::STRING FROM types"),
		`true|-9223372036854775808|0.5|é|\xC3\xA9|ok|L|-1234567890123456789012.25|-0.0128|`+
			`00000000-0000-0000-0000-000000000001|1969-12-31|01:02:03.000004|2024-02-29 13:45:00.125+00|`+
			`2024-02-29 13:45:00.125|{a=[1, 2], b=[]}|{'city': Oslo}`)
	s.declareAvro("others", "avro-types", "note BYTES, body STRING, placed BIGINT, due INT, address STRING")
	testkit.Equal(t, s.All("SELECT * REPLACE (hex(note) AS note) FROM others"),
		`C3A9|é|1709214300125|-1|{"city":"Oslo"}`)
	s.declareAvro("bare", "avro-bytes", "")
	testkit.Equal(t, s.All("SELECT hex(value) FROM bare"), "046869")

	s.Run("INSERT INTO types SELECT * FROM types", "INSERT INTO bare SELECT * FROM bare")
	for _, topic := range []string{"avro-types", "avro-bytes"} {
		records := s.kafka.Committed(t, topic)
		testkit.Equal(t, records[1].Value, records[0].Value)
	}
}
