package smoke

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTablesAndStreamsSurviveKill(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	data := t.TempDir()
	cluster.CreateTopic(t, "orders", 1)
	cluster.Produce(t, "orders", `{"customer":1}`)
	first := harness.Serve(t, "--data-dir", data, "--kafka", cluster.Broker)
	first.SQL("CREATE TABLE customers (id INT, name STRING); INSERT INTO customers VALUES (1, 'Ada');" +
		cluster.DDL("orders", "orders", "customer INT") + "; CREATE VIEW raw AS SELECT value FROM kafka.orders")

	code, output := harness.Run(t, harness.ServeArguments("--data-dir", data)...)
	testkit.Equal(t, code, 1)
	testkit.Contains(t, output, data, "in use by another Tailgate server")

	first.Kill()
	second := harness.Serve(t, "--data-dir", data, "--kafka", cluster.Broker)
	testkit.Equal(t, second.SQL("SELECT name FROM orders JOIN customers ON customer = id LIMIT 1"), "name\nAda\n")
	testkit.Equal(t, second.SQL("SELECT length(value) n FROM raw LIMIT 1"), "n\n14\n")
	stamp, err := os.ReadFile(filepath.Join(data, "FORMAT_VERSION"))
	testkit.Must(t, err)
	testkit.Equal(t, string(stamp), "1\n")

	second.Signal(t, syscall.SIGTERM)
	testkit.Equal(t, second.Wait(t), 0)
	withoutKafka := harness.Serve(t, "--data-dir", data)
	_, output = harness.Run(t, "sql", withoutKafka.Address, "-e", "SELECT * FROM orders")
	testkit.Contains(t, output, "not a configured Kafka cluster", "--kafka")
	testkit.Equal(t, withoutKafka.SQL("DROP TABLE orders; SHOW TABLES"), "tab_name\ncustomers\nraw\n")
}

func TestConfigurationFileAndFlags(t *testing.T) {
	t.Parallel()
	fromFile, fromFlag := t.TempDir(), t.TempDir()
	file := harness.ConfigFile(t, fmt.Sprintf(
		"log: {format: json}\nfetch: {max_rows: 2}\nengines:\n  Mine: {type: duckdb, allowed_directories: [%q]}",
		fromFile))
	code, output := harness.Run(t, "config", "check", file)
	testkit.Equal(t, []any{code, output}, []any{0, file + " is valid\n"})

	s := harness.Serve(t, "--config", file, "--allow-dir", fromFlag)
	testkit.Contains(t, s.SQL("FROM '"+harness.WriteFile(t, fromFlag, "a.csv", "n\n1\n2\n3\n")+"'"),
		"n\n1\n2\nThe result was cut at 2 rows")
	_, output = harness.Run(t, "sql", s.Address, "-e", "FROM '"+harness.WriteFile(t, fromFile, "a.csv", "n\n1\n")+"'")
	testkit.Contains(t, output, "[42501]", "allowed directories")
	var entry struct{ Engine, Level string }
	testkit.Must(t, json.Unmarshal([]byte(s.Await(t, `\{.*"session opened".*`)[0]), &entry))
	testkit.Equal(t, entry.Engine+" "+entry.Level, "Mine INFO")
	for _, path := range []string{"/healthz", "/readyz"} {
		status, _ := testkit.Get(t, s.AdminURL+path)
		testkit.Equal(t, status, http.StatusOK)
	}
}

func TestTypoStopsStartUp(t *testing.T) {
	t.Parallel()
	file := harness.ConfigFile(t, "engines:\n  local:\n    type: duckdb\n    kafka_clusters: {k: {brokerz: []}}\n")
	for _, args := range [][]string{{"config", "check", file}, harness.ServeArguments("--config", file)} {
		code, output := harness.Run(t, args...)
		testkit.Equal(t, code, 1)
		testkit.Contains(t, output,
			`line 4: unknown key "engines.local.kafka_clusters.k.brokerz";`+
				` did you mean "engines.local.kafka_clusters.k.brokers"?`)
	}
}

func TestKilledClientLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "quiet", 3)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	s.SQL("SELECT * FROM kafka.quiet LIMIT 0")
	s.AwaitMetric("tailgate_connections", 0)
	awaitBaseline := s.WatchSockets()
	for _, sql := range []string{"FROM kafka.quiet", "SELECT sum(hash(range)) FROM range(1000000000000)"} {
		client := harness.Start(t, "sql", s.Address, "-e", sql)
		s.AwaitMetric("tailgate_running_operations", 1)
		client.Kill()
		awaitBaseline()
	}
	s.QuitWithNoGoroutineLeft()
}

func TestExampleEngineBuildsWithoutCgoAndAnswers(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "countdown")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", program,
		harness.Path(t, "examples/countdown"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	file := harness.WriteFile(t, t.TempDir(), "c.yaml",
		"listen: 127.0.0.1:0\nadmin: {listen: 127.0.0.1:0}\nengines: {r: {type: countdown, interval: 1ms}}")
	address := testkit.Start(t, harness.Command(t, program, "-config", file)).Await(t, `hive2://(\S+)\n`)[1]
	testkit.Contains(t, harness.Attach(t, address).SQL("COUNTDOWN 3"), "n\n3\n", "2\n", "1\n", "Lift-off in 3 steps.")
}

func TestBackendsThatAreDownDoNotStopTheStart(t *testing.T) {
	t.Parallel()
	down := harness.FreeAddress(t)
	s := harness.ServeYAML(t, fmt.Sprintf(`
default_engine: flink
users: {Ada.L: {engine: local}}
engines:
  local: {type: duckdb}
  flink: {type: flink, backends: ["http://%[1]s"]}
  spark: {type: hive, backends: ["%[1]s"]}
  trino: {type: trino, backends: ["http://%[1]s"]}
`, down))
	status, body := testkit.Get(t, s.AdminURL+"/readyz")
	testkit.Equal(t, status, 503)
	testkit.Contains(t, body, "engine flink", down)

	noBackend := func(name string) string {
		return "[58000] No backend of the engine " + name + " can open a session: "
	}
	for sql, want := range map[string]string{
		"SELECT current_catalog()":          "tailgate",
		"SET tailgate.engine=flink":         noBackend("flink") + "http://" + down,
		"SET kyuubi.engine.type=SPARK_SQL":  noBackend("spark") + down,
		"SET tailgate.engine=trino":         "connection refused",
		"SET tailgate.engine=somethingelse": "flink, local, spark, trino",
	} {
		_, output := harness.Run(t, "sql", s.Address+"/;user=Ada.L", "-e", sql)
		testkit.Contains(t, output, want)
	}
}
