//go:build interop

package promises

import (
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// TestStoredTablesKeepTheirRules reads messages that today's defaults make other rows of than the first release's.
func TestStoredTablesKeepTheirRules(t *testing.T) {
	const (
		configuration = "engines: {local: {type: duckdb}}"
		bounded       = "'scan.bounded.mode'='latest-offset'"
		keyed         = "'key.format'='json', 'key.fields'='id'"
	)
	againstEachRelease(t, func(t *testing.T, release, current build) {
		cluster := startKafkaWithOddMessages(t)
		declarations := map[string]string{
			"skipping": cluster.DDL("skipping", "fields", "id INT, n INT", bounded, "'json.ignore-parse-errors'='true'"),
			"cased":    cluster.DDL("cased", "fields", "ID INT, nested STRING", bounded),
			"spaced":   cluster.DDL("spaced", "fields", "nested STRING", bounded),
			"wrapped":  cluster.DDL("wrapped", "wrapped", "id INT", bounded),
			"keyed":    cluster.DDL("keyed", "pairs", "id INT, s STRING", bounded, keyed),
			"pairs":    cluster.LookupDDL("pairs", "id INT, s STRING, PRIMARY KEY (id) NOT ENFORCED"),
			"short": cluster.Table("short", "id INT, n INT", bounded,
				"'connector'='kafka', 'topic'='short', 'format'='csv', 'csv.ignore-parse-errors'='true'"),
		}
		dataDir := t.TempDir()
		flags := []string{"--data-dir", dataDir, "--kafka", cluster.Broker}
		writer := release.serve(t, configuration, flags...)
		for _, ddl := range declarations {
			writer.SQL(ddl)
		}
		// These views store a hint, beside a copy of their table's declaration.
		writer.SQL(cluster.DDL("plain", "fields", "id INT, n INT", bounded) + ";" +
			cluster.DDL("keyless", "pairs", "id INT, s STRING", bounded) + ";" +
			"CREATE VIEW hinted AS SELECT * FROM plain /*+ OPTIONS('json.ignore-parse-errors'='true') */;" +
			"CREATE VIEW rekeyed AS SELECT * FROM keyless /*+ OPTIONS(" + keyed + ") */")
		queries := []string{"hinted", "rekeyed", "plain /*+ OPTIONS('json.ignore-parse-errors'='true') */"}
		for table := range declarations {
			queries = append(queries, table)
		}
		want := map[string]string{}
		for _, from := range queries {
			want[from] = shared.ask(t, writer, "SELECT * FROM "+from)
		}
		writer.Signal(t, syscall.SIGTERM)
		writer.Wait(t)

		reader := current.serve(t, configuration, flags...)
		for _, from := range queries {
			if got := shared.ask(t, reader, "SELECT * FROM "+from); got != want[from] {
				t.Errorf("%s gives %q, and gave %q", from, got, want[from])
			}
		}
		for table, ddl := range declarations {
			shown := shared.ask(t, reader, "SHOW CREATE TABLE "+table)
			drop, read := "DROP TABLE "+table, "SELECT * FROM "+table
			testkit.Equal(t, shared.ask(t, reader, drop, shown, read), want[table])
			// Only the options keep the rows, so the declaration as it was written gives others.
			if strings.Contains(shown, "'decode.") && table != "wrapped" {
				testkit.Equal(t, shared.ask(t, reader, drop, ddl, read) != want[table], true)
			}
		}
	})
}

func startKafkaWithOddMessages(t *testing.T) *kafkatest.Cluster {
	cluster := kafkatest.StartFake(t)
	for _, topic := range []string{"fields", "wrapped", "pairs", "short"} {
		cluster.CreateTopic(t, topic, 1)
	}
	cluster.Produce(t, "fields", `{"id": 1, "n": "bad"}`, `{"id": 2, "n": 2, "nested": {"a": [1, 2]}}`)
	cluster.Produce(t, "wrapped", `{"schema": null, "payload": {"id": 1}}`)
	cluster.Produce(t, "short", "1", "2,2")
	cluster.ProduceRecords(t, &kgo.Record{Topic: "pairs", Key: []byte(`{"id": 1}`), Value: []byte(`{"id": 2, "s": "a"}`)})
	return cluster
}
