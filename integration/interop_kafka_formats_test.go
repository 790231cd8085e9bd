//go:build interop

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func kafkaFormats(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "mixed", 1)
	s.kafka.ProduceRecords(t,
		&kgo.Record{Topic: "mixed", Key: []byte(`"e,u",1`), Value: []byte(`{"id":"7","amount":12345678901234567890.12,"at":1709208000500,"lines":[{"sku":"a"}],"extra":1}`)},
		&kgo.Record{Topic: "mixed", Key: []byte("us,2"), Value: []byte("not JSON")},
		&kgo.Record{Topic: "mixed", Key: []byte("us,3"), Value: []byte(`{"at":"2024-02-29T13:00:00+01:00"}`)})
	s.run(s.kafka.Table("mixed", "region STRING, shard INT, id BIGINT, amount DECIMAL(30,2), `at` TIMESTAMP(3), lines ARRAY<ROW<sku STRING>>",
		"'connector'='kafka', 'topic'='mixed', 'key.format'='csv', 'key.fields'='region;shard', 'value.fields-include'='EXCEPT_KEY', 'value.format'='json'",
		"'value.json.timestamp-unit'='milliseconds', 'value.json.ignore-parse-errors'='true'", boundedOption))
	const rows = "e,u|1|7|12345678901234567890.12|2024-02-29 12:00:00.5|[{\"sku\":\"a\"}]\nus|3|null|null|2024-02-29 12:00:00.0|null"
	testkit.Equal(t, s.all("FROM mixed"), rows)
	testkit.Equal(t, s.metric(streamMetric("skipped_messages_total", "mixed")), 1)
	s.run("CREATE TABLE snapshot AS SELECT * FROM mixed", "INSERT INTO mixed SELECT * FROM snapshot")
	testkit.Equal(t, s.all("FROM snapshot"), rows)
	written := s.kafka.Committed(t, "mixed")[3]
	testkit.Equal(t, string(written.Key)+" "+string(written.Value), `"e,u",1 {"id":7,"amount":12345678901234567890.12,"at":1709208000500,"lines":[{"sku":"a"}]}`)

	s.run(s.kafka.DDL("inferred", "mixed", ""))
	testkit.Contains(t, s.all("DESCRIBE inferred"), "amount|decimal(38,2)", "lines|array<struct<sku:string>>")
	testkit.Contains(t, s.all("DESCRIBE kafka.mixed"), "offset|bigint", "value|string")
	testkit.Contains(t, s.execute("INSERT INTO kafka.mixed VALUES (NULL, repeat('x', 2000000))"), "The broker refused 1 records", "Too Large")

	s.run("CREATE TABLE made (id INT) WITH ('connector'='datagen', 'rows-per-second'='1000000', 'fields.id.kind'='sequence', 'fields.id.start'='1', 'fields.id.end'='100000')",
		s.kafka.DDL("filled", "filled", "id INT", boundedOption), "INSERT INTO filled SELECT * FROM made")
	testkit.Equal(t, s.all("SELECT count(*), count(DISTINCT id) FROM filled"), "100000|100000")
}

func (s kafkaStage) register(t *testing.T, subject, schema string) (encode func(value any) []byte) {
	body, err := json.Marshal(map[string]string{"schema": schema})
	testkit.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.registry+"/subjects/"+subject+"/versions", bytes.NewReader(body))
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

func avroWithEvolution(t *testing.T, s kafkaStage) {
	const amount = `{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}}`
	s.kafka.CreateTopic(t, "payments", 1)
	key := s.register(t, "payments-key", `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`)
	first := s.register(t, "payments-value", `{"type":"record","name":"Payment","fields":[`+amount+`,{"name":"fax","type":"string"}]}`)
	s.kafka.ProduceRecords(t, &kgo.Record{Topic: "payments", Key: key(map[string]any{"id": 1}), Value: first(map[string]any{"amount": big.NewRat(1999, 100), "fax": "123"})})
	options := "'connector'='kafka', 'topic'='payments', 'key.format'='avro-confluent', 'value.format'='avro-confluent', 'value.avro-confluent.url'='" + s.registry + "'"
	s.run(s.kafka.Table("early", "", options))
	s.query("FROM early")
	testkit.Equal(t, s.next(1), "1|19.99|123")

	second := s.register(t, "payments-value", `{"type":"record","name":"Payment","fields":[{"name":"currency","type":"string","default":"EUR"},`+amount+`]}`)
	s.kafka.ProduceRecords(t, &kgo.Record{Topic: "payments", Key: key(map[string]any{"id": 2}), Value: second(map[string]any{"amount": big.NewRat(5, 1), "currency": "USD"})})
	testkit.Equal(t, s.next(1), "2|5.00|null")
	s.run(s.kafka.Table("late", "", options, boundedOption), "INSERT INTO late VALUES (3, 'CHF', -0.01)")
	testkit.Equal(t, s.all("FROM late"), "1|EUR|19.99\n2|USD|5.00\n3|CHF|-0.01")
	written := s.kafka.Committed(t, "payments")[2]
	testkit.Equal(t, [][]byte{written.Key, written.Value}, [][]byte{key(map[string]any{"id": 3}), second(map[string]any{"amount": big.NewRat(-1, 100), "currency": "CHF"})})

	// The registry's own answers for an unknown id and an unknown subject are no outage.
	s.kafka.CreateTopic(t, "strays", 1)
	s.kafka.Produce(t, "strays", "\x00\x00\x0f\x00\x00\x02", string(key(map[string]any{"id": 4})))
	s.run(s.kafka.Table("strays", "id BIGINT", "'connector'='kafka', 'topic'='strays', 'format'='avro-confluent', 'avro-confluent.ignore-parse-errors'='true'", boundedOption))
	testkit.Equal(t, s.all("FROM strays"), "4")
}

// kafkaTutorial gives beeline the statements of the manual's tutorial as they are printed.
func kafkaTutorial(t *testing.T, s kafkaStage) {
	page, err := os.ReadFile("../docs/kafka.md")
	testkit.Must(t, err)
	script := strings.ReplaceAll(regexp.MustCompile("(?s)```sql\n(.*?)```").FindStringSubmatch(string(page))[1], "localhost:9092", s.kafka.Broker)
	p := beeline(t, s.url, "--outputformat=csv2", "-f", writeFile(t, t.TempDir(), "tutorial.sql", script))
	testkit.Equal(t, p.Wait(t), 0)
	testkit.Contains(t, p.String(), "1,Ada,120.50\n2,Grace,15.00\n", "135.50\n")
}

func kafkaLogins(t *testing.T, s kafkaStage) {
	s.kafka.CreateTopic(t, "guarded", 2)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := s.kafka.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "gateway", Mechanism: mechanism, Iterations: 4096, Password: brokerPassword}})
		testkit.Must(t, err)
		testkit.Must(t, altered.Error())
	}
	t.Setenv("KAFKA_PASSWORD", brokerPassword)
	directory, client, stranger := t.TempDir(), s.authority.Issue(t, "gateway"), testkit.NewAuthority(t)
	trust := "tls: {ca_file: " + s.authority.CertFile + "}"
	mutual := func(as *testkit.Identity) string {
		return fmt.Sprintf("tls: {ca_file: %s, cert_file: %s, key_file: %s}", s.authority.CertFile, as.CertFile, as.KeyFile)
	}
	login := func(mechanism, password string) string {
		return fmt.Sprintf("sasl: {mechanism: %s, username: gateway, password: %s}", mechanism, password)
	}
	clusters := []struct{ listener, keys, failure string }{
		{"SSL", trust, ""},
		{"MUTUAL", mutual(client), ""},
		{"SASL_PLAINTEXT", login("PLAIN", brokerPassword), ""},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-256", "{env: KAFKA_PASSWORD}"), ""},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-512", "{file: "+writeFile(t, directory, "password", brokerPassword+"\n")+"}"), ""},
		{"SSL", "tls: {ca_file: " + stranger.CertFile + "}", "unknown authority"},
		{"SSL", "tls: {ca_file: " + s.authority.CertFile + ", server_name: other}", "not other"},
		{"SSL", "read_only: false", "see the cluster's tls and sasl"},
		{"PLAINTEXT", trust, "see the cluster's tls and sasl"},
		{"MUTUAL", trust, "certificate"},
		{"MUTUAL", mutual(stranger.Issue(t, "gateway")), "certificate"},
		{"SASL_SSL", trust, "see the cluster's tls and sasl"},
		{"SASL_PLAINTEXT", login("PLAIN", brokerPassword+"x"), "refuses the server's credentials"},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-512", brokerPassword+"x"), "refuses the server's credentials"},
	}
	configuration := "log: {level: debug}\nengines:\n  local:\n    type: duckdb\n    kafka_clusters:\n"
	for i, c := range clusters {
		configuration += fmt.Sprintf("      c%02d: {brokers: [%q], %s}\n", i, s.brokers[0].addresses[c.listener], c.keys)
	}
	file := writeFile(t, directory, "tailgate.yaml", configuration)
	secured := serve(t, "--config", file)
	j := connectJDBC(t, "jdbc:hive2://"+secured.address+"/default")
	_, shown := tailgate(t, "config", "check", file)
	for i, c := range clusters {
		topic := fmt.Sprintf("c%02d.guarded", i)
		answer := j.execute("INSERT INTO " + topic + " VALUES ('a', '1'), ('b', '2'), ('c', '3'), ('d', '4')")
		if shown += answer; c.failure == "" {
			testkit.Equal(t, j.all("SELECT count(*), count(DISTINCT `partition`) FROM "+topic+asItStands), fmt.Sprint(4*(i+1), "|2"))
		} else if !strings.Contains(answer, c.failure) {
			t.Errorf("%s with %s: want %q in %s", c.listener, c.keys, c.failure, answer)
		}
	}
	ddl := "CREATE TABLE guarded (v STRING) WITH ('connector'='kafka', 'topic'='guarded', 'format'='raw', 'properties.security.protocol'='SASL_SSL', " +
		"'properties.bootstrap.servers'='" + s.brokers[0].addresses["SASL_SSL"] + "'"
	refusal := j.execute(ddl + `, 'properties.sasl.jaas.config'='ScramLoginModule required password="` + brokerPassword + `";')`)
	testkit.Contains(t, refusal, "'properties.sasl.jaas.config' is not supported")
	j.run(ddl + ")")
	testkit.Equal(t, j.all("SELECT count(*) FROM guarded"+asItStands), "20")
	if shown += refusal + j.all("SHOW CREATE TABLE guarded") + j.all("SET -v") + secured.String(); strings.Contains(shown, brokerPassword) {
		t.Fatalf("the password was shown in:\n%s", shown)
	}
}
