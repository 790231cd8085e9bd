//go:build interop

package clients

import (
	"os/exec"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInteropClients(t *testing.T) {
	broker := servers.StartKafka(t).Broker
	run := func(name string, transports []string, play func(t *testing.T, s stage, transport string)) {
		for _, transport := range transports {
			t.Run(name+"/"+transport, func(t *testing.T) { play(t, newStage(t, broker), transport) })
		}
	}
	all := []string{"sasl", "nosasl", "http"}
	usual := []string{"sasl", "http"}
	for _, driver := range jdbcDrivers {
		run(driver.Name, driver.transports, driver.play)
	}
	run("beeline", usual, playBeeline)
	run("PyHive", all, python("pyhive", nil))
	run("SQLAlchemy", usual, python("sqlalchemy", map[string]string{
		"columns":  "id|INTEGER;name|VARCHAR;tags|VARCHAR",
		"metadata": "default|demo|kafka|kafka_info|kafka_snapshot|shop;false",
	}))
	run("impyla", all, python("impyla", map[string]string{
		"error": missingTable, "timeout": timedOut, "metadata": "true|true|false|true",
	}))
	run("gohive", all, playGohive)
	run("hive-driver", all, playHiveDriver)
}

func playHiveDriver(t *testing.T, s stage, transport string) {
	client := harness.Command(t, "node", harness.Testdata(t, "scenario.cjs"), transport, harness.Port(s.Address))
	client.Env = append(client.Env, "NODE_PATH="+harness.Installed(t, "INTEROP_NODE_CLIENTS")+"/node_modules")
	s.play(t, client, outcomes("node", map[string]string{
		"error": "-1 " + missingTable, "timeout": "50001 " + timedOut, "query id": "36",
	}))
}

// stage is a fresh server, and an empty topic `events` on the real broker.
type stage struct {
	*harness.Server
	cluster *kafkatest.Cluster
}

func newStage(t *testing.T, broker string) stage {
	cluster := kafkatest.Connect(t, broker)
	_, _ = cluster.Admin.DeleteTopic(t.Context(), "events") // The first stage finds none.
	testkit.Eventually(t, "the topic is made again", func() bool {
		_, err := cluster.Admin.CreateTopic(t.Context(), 1, 1, nil, "events")
		return err == nil
	})
	t.Setenv("TZ", serverZone)
	defer t.Setenv("TZ", clientZone)
	return stage{harness.Serve(t, "--kafka", cluster.Broker), cluster}
}

// play runs a client's program, gives it the record that it waits for, and compares what it prints.
func (s stage) play(t *testing.T, client *exec.Cmd, want map[string]string) {
	t.Helper()
	for name, sql := range scenarioSQL() {
		client.Env = append(client.Env, "SQL_"+name+"="+sql)
	}
	client.Env = append(client.Env, "FETCH_TIMEOUT="+fetchTimeout)
	input, err := client.StdinPipe()
	testkit.Must(t, err)
	p := testkit.Start(t, client)
	p.Await(t, "@timeout: ")
	testkit.Equal(t, s.Metric("tailgate_running_operations"), 1)
	s.cluster.Produce(t, "events", "live")
	p.Await(t, "@cancelled: ")
	s.AwaitMetric("tailgate_running_operations", 0)
	testkit.Must(t, input.Close())
	testkit.Equal(t, p.Wait(t), 0)
	expectOutcomes(t, p.String(), want)
}

// python plays with a Python library. own has the outcomes that differ from those of most clients.
func python(library string, own map[string]string) func(*testing.T, stage, string) {
	return func(t *testing.T, s stage, transport string) {
		client := harness.Command(t, "python3", harness.Testdata(t, "scenario.py"), library, transport,
			harness.Port(s.Address))
		client.Env = append(client.Env, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CLIENTS"), "PYTHONUTF8=1")
		s.play(t, client, outcomes("python", own))
	}
}
