//go:build interop

package promises

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestDataDirectoryStillOpens(t *testing.T) {
	// After kill -9 the changes are in DuckDB's log, which the next server must replay.
	endings := map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL}
	againstEachRelease(t, func(t *testing.T, release, current build) {
		broker := startKafka(t)
		configuration := fmt.Sprintf(`
default_engine: local
engines:
  local:
    type: duckdb
    kafka_clusters: {kafka: {brokers: [%q], schema_registry: {url: %q}}}
  tenants: {type: duckdb, share_level: user}
`, broker, startRegistry(t))

		for name, ending := range endings {
			t.Run(name, func(t *testing.T) {
				dataDir := t.TempDir()
				writer := release.serve(t, configuration, "--data-dir", dataDir)
				writer.SQL("SET broker=" + broker + ";\n" + harness.ReadFile(t, "testdata/tables.sql"))
				for _, tenant := range tenants {
					tenant.ask(t, writer, "CREATE TABLE diary (text STRING DEFAULT current_user())",
						"INSERT INTO diary DEFAULT VALUES", "SELECT * FROM diary")
				}
				questions := questionsFor(t, writer)
				want := make([]string, len(questions))
				for i, q := range questions {
					want[i] = q.client.ask(t, writer, q.statements...)
				}
				writer.Signal(t, ending)
				writer.Wait(t)

				reader := current.serve(t, configuration, "--data-dir", dataDir)
				for i, q := range questions {
					got := keptRules.ReplaceAllString(q.client.ask(t, reader, q.statements...), "")
					if got != keptRules.ReplaceAllString(want[i], "") {
						t.Errorf("%s: %s\n got: %.2000s\nwant: %.2000s", q.client.user, q.statements, got, want[i])
					}
				}
			})
		}
	})
}

// keptRules matches the options with which SHOW CREATE TABLE shows that an older table keeps its rules of decoding.
var keptRules = regexp.MustCompile(`,\s+'decode\.[a-z-]+'='[a-z-]+'`)

// client is a user of one engine.
type client struct{ user, engine string }

var (
	shared  = client{"anonymous", "local"}
	tenants = []client{{"ada", "tenants"}, {"Bob Jones", "tenants"}}
)

// question is statements of which the last gives rows.
type question struct {
	client     client
	statements []string
}

// questionsFor returns the questions that show all that the server has stored.
func questionsFor(t *testing.T, server *harness.Server) (questions []question) {
	add := func(c client, statements ...string) { questions = append(questions, question{c, statements}) }
	addDatabase := func(c client, database string) {
		add(c, "SHOW TABLES IN "+database)
		for _, table := range c.tablesIn(t, server, database) {
			add(c, "SHOW CREATE TABLE "+table)
			add(c, "DESCRIBE "+table)
			add(c, "SELECT * FROM "+table)
		}
	}
	addDatabase(shared, "default")
	addDatabase(shared, "archive")
	for _, tenant := range tenants {
		addDatabase(tenant, "default")
	}
	add(shared, "SELECT `offset`, value FROM kafka.lines /*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */")
	add(shared, "DESCRIBE kafka.lines")
	// The stored defaults must still work. The session's end rolls this back.
	add(shared, "BEGIN", "INSERT INTO defaults (id) VALUES (2)", "SELECT * FROM defaults")
	return questions
}

// tablesIn returns the full names of a database's tables and views. There must be some.
func (c client) tablesIn(t *testing.T, server *harness.Server, database string) (tables []string) {
	for name := range strings.Lines(c.ask(t, server, "SHOW TABLES IN "+database)) {
		tables = append(tables, database+"."+strings.TrimSpace(name))
	}
	return tables
}

// ask runs statements in a new session, and returns the rows of the last, a line for each.
// All must succeed and the last must give rows, so that two empty answers cannot pass for equal ones.
func (c client) ask(t *testing.T, server *harness.Server, statements ...string) string {
	t.Helper()
	login := thrift.Endpoint{Address: server.Address, User: c.user}
	session, err := thrift.Connect(t.Context(), login, map[string]string{"tailgate.engine": c.engine})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, session.Close(t.Context())) }()
	var rows [][]any
	for _, sql := range statements {
		operation, err := session.Submit(t.Context(), sql)
		if err == nil {
			_, err = operation.Wait(t.Context())
		}
		if err != nil {
			t.Fatalf("%s: %s: %v", c.user, sql, err)
		}
		rows = harness.FetchAll(t, operation)
	}
	if len(rows) == 0 {
		t.Fatalf("%s: %s gives no rows", c.user, statements)
	}
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintln(&text, row...)
	}
	return text.String()
}

const petSchema = `{"type": "record", "name": "Pet",
	"fields": [{"name": "name", "type": "string"}, {"name": "age", "type": "int"}]}`

// startKafka starts a fake cluster with the topics of testdata/tables.sql, and returns a broker's address.
// Each has one partition, so that the rows come in a fixed order.
func startKafka(t *testing.T) string {
	cluster := kafkatest.StartFake(t)
	for _, topic := range []string{"orders", "lines", "pets", "prices"} {
		cluster.CreateTopic(t, topic, 1)
	}
	cluster.Produce(t, "orders",
		`{"id": 1, "amount": 9.95, "placed": "2024-02-29 13:45:00.5", "tags": ["a"], "customer": {"name": "ada"}}`,
		"malformed", `{"id": 2}`)
	cluster.Produce(t, "lines", "1|one", "2|two")
	pet := kafkatest.Avro(t, 1, petSchema, map[string]any{"name": "Rex", "age": 3})
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "pets", Value: pet},
		&kgo.Record{Topic: "prices", Key: []byte(`{"id": 1}`), Value: []byte(`{"id": 1, "price": 10}`)},
		&kgo.Record{Topic: "prices", Key: []byte(`{"id": 1}`), Value: []byte(`{"id": 1, "price": 12}`)})
	return cluster.Broker
}

// startRegistry returns the URL of a schema registry that gives petSchema for every id and subject.
func startRegistry(t *testing.T) string {
	answer, err := json.Marshal(map[string]any{"id": 1, "version": 1, "subject": "pets-value", "schema": petSchema})
	testkit.Must(t, err)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(answer)
	}))
	t.Cleanup(registry.Close)
	return registry.URL
}
