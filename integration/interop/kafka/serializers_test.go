//go:build interop

package kafka

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// serializers is testdata/serializers.py, which has filled its topics, with a server that was given the registry by
// its flag.
type serializers struct {
	stage
	python *testkit.Process
	input  io.Writer
	// files has the descriptor set that protoc has written.
	files string
}

// confluentSerializers reads what Confluent's Python serializers write, and has its deserializers read an INSERT.
func confluentSerializers(t *testing.T, shared stage) {
	s := serializers{stage: shared, files: t.TempDir()}
	for _, topic := range []string{"proto-orders", "proto-lines", "proto-bare", "json-visits", "avro-clicks"} {
		s.kafka.CreateTopic(t, topic, 1)
	}
	command := harness.Command(t, "python3", harness.Testdata(t, "serializers.py"), s.kafka.Broker, s.registry, s.files)
	harness.WithEnv(command, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CONFLUENT"))
	input, err := command.StdinPipe()
	testkit.Must(t, err)
	s.python, s.input = testkit.Start(t, command), input
	s.Server = harness.Serve(t, "--kafka", s.kafka.Broker, "--schema-registry", s.registry,
		"--allow-dir", s.files, "--allow-dir", harness.Testdata(t, "protos"))
	s.Connection = s.client.Connect(t, s.JDBCURL())
	s.python.Await(t, "produced")

	s.topicsWithoutDDL(t)
	s.protobufFromTheRegistry(t)
	s.protobufFromFiles(t)
	s.jsonFromTheRegistry(t)
	testkit.Must(t, input.Close())
	testkit.Equal(t, s.python.Wait(t), 0)
}

// deserialized returns a record's key and value as Confluent's deserializers read them.
func (s serializers) deserialized(t *testing.T, topic string, offset int) string {
	_, err := fmt.Fprintln(s.input, topic, offset)
	testkit.Must(t, err)
	return s.python.Await(t, fmt.Sprintf(`%s %d (.*)\n`, topic, offset))[1]
}

func (s serializers) declare(table, topic, options string) {
	s.Run(s.kafka.Table(table, "", "'connector'='kafka', 'topic'='"+topic+"'", options, boundedOption))
}

const (
	fullOrderRow = `1|{"name":"Ada","referrer":"{\"name\":\"Bob\"}"}|` +
		`[{"sku":"tea","quantity":4294967295},{"sku":"cup","quantity":0}]|{"-7":"fragile"}|PAID|null|-5|` +
		`2024-02-29 13:45:00.123456|0|2024-03-01|-19.99|false`
	orderColumns = "SELECT * REPLACE (placed::TIMESTAMP AS placed) FROM "
)

func (s serializers) topicsWithoutDDL(t *testing.T) {
	testkit.Equal(t, s.All("SELECT key, value->>'$.customer.referrer.name', value->>'placed' "+
		"FROM kafka.`proto-orders`"+asItStands),
		`{"id":"1"}|Bob|2024-02-29T13:45:00.123456Z`+"\n"+`{"id":"2"}|null|null`)
	testkit.Equal(t, s.All("SELECT value FROM kafka.`proto-lines`"+asItStands), `{"sku":"tea","quantity":2}`)
	testkit.Equal(t, s.All("SELECT value->>'$.address.city' FROM kafka.`json-visits`"+asItStands), "Oslo")
	testkit.Equal(t, s.All("SELECT hex(key), value FROM kafka.`avro-clicks`"+asItStands),
		`0000000001000000|{"page":"/"}`)
	testkit.Contains(t, s.Execute("INSERT INTO kafka.`avro-clicks` (value) VALUES ('{}')"),
		`the registry has the subject "avro-clicks-value"`)
}

func (s serializers) protobufFromTheRegistry(t *testing.T) {
	s.declare("orders", "proto-orders", "'key.format'='protobuf-confluent', 'value.format'='protobuf-confluent'")
	testkit.Equal(t, s.All(orderColumns+"orders"), fullOrderRow+"\n2|null|[]|{}|NEW|null|null|null|null|null|null|null")
	s.Run("INSERT INTO orders SELECT * FROM orders")
	testkit.Contains(t, s.deserialized(t, "proto-orders", 0), `[{"id":"1"},{"customer":`)
	testkit.Equal(t, s.deserialized(t, "proto-orders", 2), s.deserialized(t, "proto-orders", 0))
	testkit.Equal(t, s.deserialized(t, "proto-orders", 3), `[{"id":"2"},{"id":"2"}]`)

	s.declare("lines", "proto-lines", "'format'='protobuf-confluent'")
	s.Run("INSERT INTO lines SELECT sku, quantity + 1 FROM lines")
	testkit.Equal(t, s.deserialized(t, "proto-lines", 1), `[null,{"quantity":3,"sku":"tea"}]`)
}

func (s serializers) protobufFromFiles(t *testing.T) {
	protos := harness.Testdata(t, "protos")
	const options = "'format'='protobuf', 'protobuf.message-class-name'='com.example.shop.OrderOuterClass$Order', " +
		"'protobuf.schema-file'='%s', 'protobuf.import-path'='%s'"
	s.declare("by_text", "proto-bare", fmt.Sprintf(options, filepath.Join(protos, "shop", "order.proto"), protos))
	s.declare("by_set", "proto-bare", fmt.Sprintf(options, filepath.Join(s.files, "order.desc"), ""))
	const rows = fullOrderRow + "\n2|null|null|null|NEW|null|null|null|null|null|null|null"
	testkit.Equal(t, s.All(orderColumns+"by_text"), rows)
	testkit.Equal(t, s.All(orderColumns+"by_set"), rows)
	s.Run("INSERT INTO by_text SELECT * FROM by_set")
	testkit.Equal(t, s.deserialized(t, "proto-bare", 2), s.deserialized(t, "proto-bare", 0))
}

func (s serializers) jsonFromTheRegistry(t *testing.T) {
	s.declare("visits", "json-visits", "'format'='json-confluent'")
	testkit.Equal(t, s.All("SELECT * REPLACE (seen::TIMESTAMP AS seen) FROM visits"),
		`1|2024-02-29 13:45:00.0|{"city":"Oslo"}|["new"]`)
	s.Run("INSERT INTO visits SELECT id + 1, seen, address, NULL FROM visits")
	testkit.Equal(t, s.deserialized(t, "json-visits", 1),
		`[null,{"address":{"city":"Oslo"},"id":2,"seen":"2024-02-29T13:45:00Z"}]`)
	testkit.Contains(t, s.Execute("INSERT INTO visits (id) VALUES (-1)"), "breaks the subject's latest schema", "/id")
}
