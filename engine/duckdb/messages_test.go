package duckdb

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestMessagesAsProducersWriteThem(t *testing.T) {
	t.Parallel()
	first, cluster := newKafkaUser(t)
	for i, c := range kafkatest.MessageCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			u := &user{t: t, engine: first.engine, session: first.session}
			table := fmt.Sprint("t", i)
			u.run(c.Load(t, cluster, table))
			var rows []string
			result, err := u.execute("SELECT COLUMNS(*)::STRING FROM " + table)
			if err == nil {
				rows, err = u.read(result, toTheEnd)
			}
			c.Check(t, rows, err, u.log.String())
		})
	}
}

func TestEachRowOfAMessageHasItsMetadata(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	many := "[" + strings.Repeat(`{"n":1},`, 20_000) + `{"n":2}]`
	cluster.Produce(t, "t", many, `{"n":3}{"n":4}`)
	u.run(cluster.DDL("s", "t", "o BIGINT METADATA FROM 'offset', n INT", bounded))
	u.expect("SELECT o, count(*), max(n) FROM s GROUP BY o ORDER BY o", "0|20001|2 1|2|4")

	header := kgo.RecordHeader{Key: "h", Value: make([]byte, 10_000)}
	cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Value: []byte(many), Headers: []kgo.RecordHeader{header}})
	u.expectError("SELECT count(*) FROM s", "offset 2", "would repeat its key and headers")
}

func TestUpsertIsKnownByItsKeyAndShowsItsValue(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	for _, record := range [][2]string{
		{`{"id":1}`, `{"id":10,"s":"replaced"}`},
		{`{"id":2}`, `{"id":10,"s":"deleted"}`},
		{`{"ID":1}`, `[{"id":11,"s":"first"},{"id":12,"s":"last"}]`},
		{`3`, `{"s":"no id"}`},
		{`4`, `{"id":"bad","s":"bad id"}`},
	} {
		cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte(record[0]), Value: []byte(record[1])})
	}
	cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte(`{"id":2}`)})
	u.run(cluster.LookupDDL("t", "id INT, s STRING, PRIMARY KEY (id) NOT ENFORCED",
		"'value.json.ignore-parse-errors'='true'"))
	u.expect("FROM t ORDER BY id", "3|no id 4|bad id 12|last")
}

func TestBadRawValueBecomesNull(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte("abc"), Value: []byte(`{"n":1}`)})
	u.run(cluster.DDL("s", "t", "k INT, n INT", bounded,
		"'key.format'='raw', 'key.fields'='k', 'key.raw.ignore-parse-errors'='true'"))
	u.expect("FROM s", "(null)|1")
	testkit.Contains(t, u.log.String(), `field "k": it has 3 bytes`)
}

func TestGroupWithoutAStartIsPointedOut(t *testing.T) {
	t.Parallel()
	const note = `Flink would start at the offsets of the group "g"`
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"n":1}`)
	u.run(cluster.DDL("s", "t", "n INT", bounded, "'properties.group.id'='g'"))
	u.expect("FROM s /*+ OPTIONS('scan.startup.mode'='earliest-offset') */", "1")
	testkit.Equal(t, strings.Count(u.log.String(), note), 0)
	u.expect("FROM s", "1")
	testkit.Equal(t, strings.Count(u.log.String(), note), 1)
}

func TestInferenceSamplesBothEnds(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `[{"id":"a-1","old":NaN}]`)
	// These are more than one fetch gives, so neither end of the sample reaches the other.
	filler := fmt.Sprintf(`{"id":1,"pad":%q} `, strings.Repeat("x", 1000))
	cluster.Produce(t, "t", slices.Repeat([]string{filler}, 4000)...)
	cluster.Produce(t, "t", "{\"ID\":2}\n{\"new\":true}")
	u.run(cluster.DDL("s", "t", "", bounded))
	u.expect("SELECT column_name, column_type FROM (DESCRIBE FROM s)", "id|VARCHAR old|DOUBLE pad|VARCHAR new|BOOLEAN")
	u.expect("SELECT count(*), count(id) FROM s", "4003|4002")
}

func TestColumnsAreInferredFromConnectsSchema(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"schema":{"type":"struct","fields":[{"field":"id","type":"int16"},`+
		`{"field":"m","type":"bytes","name":"org.apache.kafka.connect.data.Decimal",`+
		`"parameters":{"scale":"2","connect.decimal.precision":"6"}},`+
		`{"field":"d","type":"array","items":{"type":"int32","name":"io.debezium.time.Date"}}]},`+
		`"payload":{"id":1,"m":"BNI=","d":[19782]}}`)
	u.run(cluster.DDL("s", "t", "", bounded, "'json.schema-include'='true'"))
	u.expect("DESCRIBE s", "id|smallint|(null) m|decimal(6,2)|(null) d|array<date>|(null)")
	u.expect("SELECT COLUMNS(*)::STRING FROM s", "1|12.34|[2024-02-29]")
	u.expectError("INSERT INTO s (id) VALUES (2)", "envelope is only read")

	u.run(cluster.DDL("wrapped", "t", "", bounded))
	testkit.Contains(t, u.log.String(), "Check the format", "'json.schema-include'='true'")
	u.expect("SELECT payload.id FROM wrapped", "1")

	cluster.CreateTopic(t, "framed", 1)
	cluster.Produce(t, "framed", "\x00\x00\x00\x00\x07{\"id\":1}")
	u.expectError(cluster.DDL("framed", "framed", ""), "No columns can be inferred", "'format'='json-confluent'")
}

func TestBrokersOfTheOnlyClusterMayBeLeftOut(t *testing.T) {
	t.Parallel()
	const ddl = "CREATE TABLE s (n INT) WITH ('connector'='kafka', 'topic'='t', 'format'='json' /* last */)"
	u, cluster := newKafkaUser(t)
	u.run(ddl, "INSERT INTO s VALUES (1)", "CREATE TABLE i WITH ('connector'='kafka', 'topic'='t', 'format'='json')")
	u.expect("FROM s LIMIT 1", "1")
	u.expect("FROM i LIMIT 1", "1")
	testkit.Contains(t, u.run("SHOW CREATE TABLE s"),
		"'format'='json', 'properties.bootstrap.servers'='"+cluster.Broker+"' /* last */)")
	testkit.Contains(t, u.run("SHOW CREATE TABLE i"), cluster.Broker)

	two := fmt.Sprintf("kafka_clusters: {east: {brokers: [%q]}, west: {brokers: [%[1]q]}}", cluster.Broker)
	newUser(t, two).expectError(ddl, "'properties.bootstrap.servers' is missing", "cluster east", "cluster west")
	newUser(t, "").expectError(ddl, "--kafka")
}
