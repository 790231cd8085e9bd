package duckdb

import (
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// newAvroUser gives each schema its place as its id. The last is the latest of t-value, and the first that of t-key.
func newAvroUser(t *testing.T, password string, schemas ...string) (*user, *kafkatest.Cluster, *kafkatest.Registry) {
	t.Helper()
	registry := kafkatest.StartRegistry(t, kafkatest.Schema{Subject: "t-key", Text: schemas[0]})
	for id, schema := range schemas {
		registry.Add(kafkatest.Schema{Subject: "t-value", ID: uint32(id), Text: schema})
	}
	registry.Override(func(w http.ResponseWriter, r *http.Request) bool {
		_, given, _ := r.BasicAuth()
		if given != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return given != "right"
	})
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	configuration := fmt.Sprintf(
		"kafka_clusters: {kafka: {brokers: [%q], schema_registry: {url: %q, username: me, password: %s}}}",
		cluster.Broker, registry.URL, password)
	return newUser(t, configuration), cluster, registry
}

const avroOption = "'format'='avro-confluent'"

func avroRecord(fields string) string {
	return `{"type":"record","name":"R","fields":[` + fields + `]}`
}

func TestAvroTypes(t *testing.T) {
	t.Parallel()
	schema := avroRecord(`{"name":"n","type":"long"},{"name":"f","type":"float"},
		{"name":"s","type":["null","string"]},{"name":"y","type":"bytes"},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},
		{"name":"m","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"t","type":{"type":"int","logicalType":"time-millis"}},
		{"name":"ts","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"either","type":["int","string"]},
		{"name":"lines","type":{"type":"array","items":{"type":"record","name":"L","fields":[
			{"name":"tags","type":{"type":"map","values":"boolean"}}]}}}`)
	u, cluster, _ := newAvroUser(t, "right", `"string"`, schema)
	amount, _ := new(big.Rat).SetString("-1234567890123456789012345678.25")
	moment := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	fields := map[string]any{
		"n":      int64(-1 << 63),
		"f":      float32(0.1),
		"s":      map[string]any{"string": "é"},
		"y":      []byte{0, 255},
		"e":      "B",
		"m":      amount,
		"day":    moment.Truncate(24 * time.Hour),
		"t":      90 * time.Minute,
		"ts":     moment,
		"either": map[string]any{"string": "x"},
		"lines":  []any{map[string]any{"tags": map[string]any{"a": true}}},
	}
	written := &kgo.Record{
		Topic: "t",
		Key:   kafkatest.Avro(t, 0, `"string"`, "k"),
		Value: kafkatest.Avro(t, 1, schema, fields),
	}
	cluster.ProduceRecords(t, written)
	u.run(cluster.Table("s", "", topicOptions("t"), "'value.format'='avro-confluent', 'key.format'='avro-confluent'"))
	const row = `k|-9223372036854775808|0.1|é|\x00\xFF|B|-1234567890123456789012345678.25|` +
		`2024-02-29|01:30:00|2024-02-29 01:02:03.000004+00|x|[{'tags': {a=true}}]`
	u.expect("SELECT COLUMNS(*)::STRING FROM s", row)
	u.run("INSERT INTO s SELECT * FROM s")
	again := cluster.Committed(t, "t")[1]
	testkit.Equal(t, [][]byte{again.Key, again.Value}, [][]byte{written.Key, written.Value})
	u.expectError("INSERT INTO s SELECT * REPLACE ('C' AS e) FROM s", "Row 1 cannot be written")
}

func TestAvroSchemaEvolution(t *testing.T) {
	t.Parallel()
	v1 := avroRecord(`{"name":"id","type":"int"},{"name":"nick","type":"string"},{"name":"fax","type":"string"}`)
	v2 := avroRecord(`{"name":"tier","type":"string","default":"basic"},` +
		`{"name":"name","aliases":["nick"],"type":"string"},{"name":"id","type":"long"}`)
	u, cluster, _ := newAvroUser(t, "right", v1, v2)
	cluster.Produce(t, "t", string(kafkatest.Avro(t, 0, v1, map[string]any{"id": 1, "nick": "ada", "fax": "123"})),
		string(kafkatest.Avro(t, 1, v2, map[string]any{"id": 2, "name": "bob", "tier": "gold"})))
	u.run(
		cluster.Table("latest", "", topicOptions("t"), avroOption),
		cluster.Table("old", "id INT, fax STRING, never INT", topicOptions("t"), avroOption),
	)
	u.expect("FROM latest", "basic|ada|1 gold|bob|2")
	u.expect("FROM old", "1|123|(null) 2|(null)|(null)")
	u.expectError("INSERT INTO old VALUES (1, 'x', 2)", "has no field fax")
}

func TestRegistryThatIsDownIsWaitedForAndNeverSkipsAMessage(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusNotFound, http.StatusTooManyRequests} {
		t.Run(fmt.Sprint(status), func(t *testing.T) { registryOutage(t, status) })
	}
}

func registryOutage(t *testing.T, status int) {
	schema := avroRecord(`{"name":"n","type":"int"}`)
	u, cluster, registry := newAvroUser(t, "right", schema)
	good := string(kafkatest.Avro(t, 0, schema, map[string]any{"n": 7}))
	cluster.Produce(t, "t", "{}", "\x00\x00\x00\x00\x09\x02", "\x00\x00\x00\x00\x09\x02", good+"x", good[:5], good)
	u.run(cluster.Table("s", "n INT", "'connector'='kafka', 'topic'='t'", avroOption,
		"'avro-confluent.ignore-parse-errors'='true', 'avro-confluent.url'='"+registry.URL+"/'"))
	registry.Override(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "no backend", status)
		return true
	})
	stream := u.open("FROM s")
	testkit.Eventually(t, "the wait is logged", func() bool {
		return strings.Contains(u.log.String(), "Waiting for Schema Registry")
	})
	registry.Override(nil)
	u.expectNext(stream, "7")
	testkit.Contains(t, u.log.String(),
		"zero byte", "no schema at /schemas/ids/9", "1 bytes follow", "5 so far", "answers again")
	u.expectError("FROM s /*+ OPTIONS('avro-confluent.url'='http://127.0.0.1:1') */", "the cluster's own")
}

func TestRegistryThatRefusesTheLogin(t *testing.T) {
	t.Parallel()
	u, cluster, _ := newAvroUser(t, "hunter2", `"int"`)
	_, err := u.try(cluster.Table("s", "", topicOptions("t"), avroOption))
	testkit.Fails(t, err, "refuses the server's credentials")
	testkit.Equal(t, strings.Contains(err.Error(), "hunter2"), false)
}

func TestRegistryURLWithALoginIsNeitherStoredNorShown(t *testing.T) {
	t.Parallel()
	u, cluster, registry := newAvroUser(t, "right", `"int"`)
	u.run(cluster.Table("s", "n INT", topicOptions("t"), avroOption))
	for _, key := range []string{"url", "schema-registry.url"} {
		withLogin := strings.Replace(registry.URL, "//", "//me:hunter2@", 1)
		_, err := u.try("CREATE VIEW v AS FROM s /*+ OPTIONS('avro-confluent." + key + "'='" + withLogin + "') */")
		testkit.Fails(t, err, "takes no login")
		testkit.Equal(t, strings.Contains(err.Error()+u.log.String(), "hunter2"), false)
	}
}

func TestAvroFieldsThatAnInsertOmits(t *testing.T) {
	t.Parallel()
	schema := avroRecord(`{"name":"n","type":"long"},{"name":"note","type":["null","string"]},
		{"name":"tier","type":["string","null"],"default":"basic"}`)
	u, cluster, _ := newAvroUser(t, "right", schema)
	u.run(
		cluster.Table("s", "", topicOptions("t"), avroOption),
		cluster.Table("narrow", "n BIGINT", topicOptions("t"), avroOption),
		"INSERT INTO s (n) VALUES (1)",
		"INSERT INTO narrow VALUES (2)",
		"INSERT INTO s (n, tier) VALUES (3, NULL)",
	)
	u.expect("FROM s", "1|(null)|basic 2|(null)|basic 3|(null)|(null)")
	u.expectError("INSERT INTO s (tier) VALUES ('gold')", "Row 1 cannot be written")
}
