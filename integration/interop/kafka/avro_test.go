//go:build interop

package kafka

import (
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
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

// TestInteropAvroFromJava reads what Java's Avro has written with a schema that stricter parsers refuse. The registry
// is a fake, since Apicurio is among those.
func TestInteropAvroFromJava(t *testing.T) {
	const schema = `{"type":"record","name":"db-1.2024-orders","fields":[
		{"name":"unit price","type":"int","default":"none"},
		{"name":"note","type":["null","string"],"default":"none"},
		{"name":"tiny","type":{"type":"bytes","logicalType":"decimal","precision":2,"scale":4}},
		{"name":"parts","type":{"type":"array","items":"2024-orders"}}]}`
	const value = `{"unit price":7,"note":{"string":"é"},"tiny":"A",
		"parts":[{"unit price":8,"note":null,"tiny":"","parts":[]}]}`
	jars := jvm.SparkJars(t)
	java := jvm.Program{Name: "avro", Jars: jars, Classes: jvm.Compile(t, harness.Testdata(t, "AvroWriter.java"), jars)}
	writer := testkit.Start(t, java.Command(t, "AvroWriter", schema, value))
	payload, err := hex.DecodeString(writer.Await(t, `(?m)^([0-9a-f]+)\n`)[1])
	testkit.Must(t, err)
	testkit.Equal(t, writer.Wait(t), 0)

	registry := kafkatest.StartRegistry(t, kafkatest.Schema{Subject: "avro-lax-value", ID: 1, Text: schema})
	s := stage{kafka: kafkatest.StartFake(t)}
	s.Server = harness.ServeYAML(t, fmt.Sprintf(clusterConfiguration, s.kafka.Broker, registry.URL))
	s.Connection = jdbc.StartClient(t).Connect(t, s.JDBCURL())
	id := []byte{0, 0, 0, 0, 1}
	headers := []kgo.RecordHeader{{Key: "__value_schema_id", Value: id}}
	s.kafka.CreateTopic(t, "avro-lax", 1)
	s.kafka.ProduceRecords(t,
		&kgo.Record{Topic: "avro-lax", Value: append(id, payload...)},
		&kgo.Record{Topic: "avro-lax", Value: payload, Headers: headers})
	s.declareAvro("lax", "avro-lax", "")
	const row = `7|é|41|{"note":null,"parts":[],"tiny":"","unit price":8}`
	testkit.Equal(t, s.All("SELECT `unit price`, note, hex(tiny), unnest(parts) FROM lax"), row+"\n"+row)
}
