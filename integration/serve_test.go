package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTablesAndStreamsSurviveKill(t *testing.T) {
	cluster, data := kafkatest.StartFake(t), t.TempDir()
	cluster.CreateTopic(t, "orders", 1)
	cluster.Produce(t, "orders", `{"customer":1}`)
	first := serve(t, "--data-dir", data, "--kafka", cluster.Broker)
	first.sql("CREATE TABLE customers (id INT, name STRING); INSERT INTO customers VALUES (1, 'Ada');" +
		cluster.DDL("orders", "orders", "customer INT") + "; CREATE VIEW raw AS SELECT value FROM kafka.orders")

	code, output := tailgate(t, serveArguments("--data-dir", data)...)
	testkit.Equal(t, code, 1)
	testkit.Contains(t, output, data, "in use by another Tailgate server")

	first.Kill()
	second := serve(t, "--data-dir", data, "--kafka", cluster.Broker)
	testkit.Equal(t, second.sql("SELECT name FROM orders JOIN customers ON customer = id LIMIT 1; SELECT length(value) n FROM raw LIMIT 1"), "name\nAda\nn\n14\n")
	stamp, err := os.ReadFile(filepath.Join(data, "FORMAT_VERSION"))
	testkit.Must(t, err)
	testkit.Equal(t, string(stamp), "1\n")

	second.Signal(t, syscall.SIGTERM)
	testkit.Equal(t, second.Wait(t), 0)
	withoutKafka := serve(t, "--data-dir", data)
	_, output = tailgate(t, "sql", withoutKafka.address, "-e", "SELECT * FROM orders")
	testkit.Contains(t, output, "not a configured Kafka cluster", "--kafka")
	testkit.Equal(t, withoutKafka.sql("DROP TABLE orders; SHOW TABLES"), "tab_name\ncustomers\nraw\n")
}

func TestConfigurationFileAndFlags(t *testing.T) {
	fromFile, fromFlag := t.TempDir(), t.TempDir()
	file := writeFile(t, t.TempDir(), "tailgate.yaml", fmt.Sprintf(
		"log: {format: json}\nfetch: {max_rows: 2}\nengines:\n  Mine: {type: duckdb, allowed_directories: [%q]}", fromFile))
	code, output := tailgate(t, "config", "check", file)
	testkit.Equal(t, []any{code, output}, []any{0, file + " is valid\n"})

	s := serve(t, "--config", file, "--allow-dir", fromFlag)
	testkit.Contains(t, s.sql("FROM '"+writeFile(t, fromFlag, "a.csv", "n\n1\n2\n3\n")+"'"), "n\n1\n2\nThe result was cut at 2 rows")
	_, output = tailgate(t, "sql", s.address, "-e", "FROM '"+writeFile(t, fromFile, "a.csv", "n\n1\n")+"'")
	testkit.Contains(t, output, "[42501]", "allowed directories")
	var entry struct{ Engine, Level string }
	testkit.Must(t, json.Unmarshal([]byte(s.Await(t, `\{.*"session opened".*`)[0]), &entry))
	testkit.Equal(t, entry.Engine+" "+entry.Level, "Mine INFO")
	for _, path := range []string{"/healthz", "/readyz"} {
		status, _ := testkit.Get(t, s.admin+path)
		testkit.Equal(t, status, http.StatusOK)
	}
}

func TestTypoStopsStartUp(t *testing.T) {
	file := writeFile(t, t.TempDir(), "tailgate.yaml", "engines:\n  local:\n    type: duckdb\n    kafka_clusters: {k: {brokerz: []}}\n")
	for _, args := range [][]string{{"config", "check", file}, serveArguments("--config", file)} {
		code, output := tailgate(t, args...)
		testkit.Equal(t, code, 1)
		testkit.Contains(t, output, `line 4: unknown key "engines.local.kafka_clusters.k.brokerz"; did you mean "engines.local.kafka_clusters.k.brokers"?`)
	}
}

func TestDocumentedConfigurationIsValid(t *testing.T) {
	for _, name := range []string{"../README.md", "../docs/configuration.md", "../docs/backends.md", "../docs/migrating.md"} {
		page, err := os.ReadFile(name)
		testkit.Must(t, err)
		_, example, found := strings.Cut(string(page), "```yaml\n")
		testkit.Equal(t, found, true)
		example, _, _ = strings.Cut(example, "```")
		_, output := tailgate(t, "config", "check", writeFile(t, t.TempDir(), "example.yaml", example))
		testkit.Contains(t, output, "is valid")
	}
}

func TestKilledClientLeavesNothingBehind(t *testing.T) {
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "quiet", 3)
	s := serve(t, "--kafka", cluster.Broker)
	s.sql("SELECT * FROM kafka.quiet LIMIT 0")
	s.awaitMetric("tailgate_connections", 0)
	awaitBaseline := s.watchSockets()
	for _, sql := range []string{"FROM kafka.quiet", "SELECT sum(hash(range)) FROM range(1000000000000)"} {
		client := testkit.Start(t, command(t, binary, "sql", s.address, "-e", sql))
		s.awaitMetric("tailgate_running_operations", 1)
		client.Kill()
		awaitBaseline()
	}
	s.quitWithNoGoroutineLeft()
}

func TestExampleEngineBuildsWithoutCgoAndAnswers(t *testing.T) {
	program := filepath.Join(t.TempDir(), "countdown")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../examples/countdown")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	file := writeFile(t, t.TempDir(), "c.yaml", "listen: 127.0.0.1:0\nadmin: {listen: 127.0.0.1:0}\nengines: {r: {type: countdown, interval: 1ms}}")
	address := testkit.Start(t, command(t, program, "-config", file)).Await(t, `hive2://(\S+)\n`)[1]
	testkit.Contains(t, (&server{tb: t, address: address}).sql("COUNTDOWN 3"), "n\n3\n", "2\n", "1\n", "Lift-off in 3 steps.")
}

func TestBackendsThatAreDownDoNotStopTheStart(t *testing.T) {
	down := freeAddresses(t, 1)[0]
	s := serve(t, "--config", writeFile(t, t.TempDir(), "tailgate.yaml", fmt.Sprintf(`
default_engine: flink
users: {Ada.L: {engine: local}}
engines:
  local: {type: duckdb}
  flink: {type: flink, backends: ["http://%[1]s"]}
  spark: {type: hive, backends: ["%[1]s"]}
  trino: {type: trino, backends: ["http://%[1]s"]}
`, down)))
	status, body := testkit.Get(t, s.admin+"/readyz")
	testkit.Equal(t, status, 503)
	testkit.Contains(t, body, "engine flink", down)

	for sql, want := range map[string]string{
		"SELECT current_catalog()":          "tailgate",
		"SET tailgate.engine=flink":         "[58000] No backend of the engine flink can open a session: http://" + down,
		"SET kyuubi.engine.type=SPARK_SQL":  "[58000] No backend of the engine spark can open a session: " + down,
		"SET tailgate.engine=trino":         "connection refused",
		"SET tailgate.engine=somethingelse": "flink, local, spark, trino",
	} {
		_, output := tailgate(t, "sql", s.address+"/;user=Ada.L", "-e", sql)
		testkit.Contains(t, output, want)
	}
}
