package smoke

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// countOf returns the statement that makes a view with a row for each value in a topic.
func countOf(topic string) string {
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT value, count(*) AS n FROM kafka.%[1]s GROUP BY value", topic)
}

func answerTo(s *harness.Server, user string, statements ...string) string {
	return s.Answer(thrift.Endpoint{User: user}, nil, statements...)
}

// viewSeries names the metrics of one view. Its tenant is a label's value.
type viewSeries struct{ tenant, name string }

func (v viewSeries) rows() string {
	return fmt.Sprintf(`tailgate_view_rows{engine="local",tenant=%q,view="default.%s"}`, v.tenant, v.name)
}

func (v viewSeries) state(state string) string {
	return fmt.Sprintf(`tailgate_view_state{engine="local",state=%q,tenant=%q,view="default.%s"}`, state, v.tenant, v.name)
}

func TestATenantsViewResumesWithNoSession(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"process", "none"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.StartFake(t)
			cluster.CreateTopic(t, "events", 1)
			configuration := "engines: {local: {type: duckdb, share_level: user, max_views: 1, isolation: " + isolation + "}}"
			flags := []string{"--kafka", cluster.Broker, "--data-dir", t.TempDir()}
			hash := sha256.Sum256([]byte("ada"))
			view := viewSeries{tenant: fmt.Sprintf("%x", hash[:16]), name: "events"}

			first := harness.ServeYAML(t, configuration, flags...)
			testkit.Equal(t, answerTo(first, "bob", "CREATE TABLE t (a INT)", "SELECT 1"), "1")
			testkit.Equal(t, answerTo(first, "ada", countOf("events"), "SELECT 1"), "1")
			cluster.Produce(t, "events", "a")
			first.Kill()

			s := harness.ServeYAML(t, configuration, flags...)
			cluster.Produce(t, "events", "a", "b")
			s.AwaitMetric(view.rows(), 2)
			if isolation == "process" {
				testkit.Must(t, syscall.Kill(harness.Workers(t, s.Process)[0].PID, syscall.SIGKILL))
				s.Await(t, "worker lost")
			}
			cluster.Produce(t, "events", "c")
			s.AwaitMetric(view.rows(), 3)
			testkit.Equal(t, strings.Count(s.String(), "database opened"), 1)
			testkit.Equal(t, answerTo(s, "ada", "FROM events ORDER BY value"), "a 2\nb 1\nc 1")
			testkit.Contains(t, answerTo(s, "bob", countOf("events")), "max_views is 1")
		})
	}
}

func TestAViewStopsWhenItsOwnerLosesARight(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	for _, topic := range []string{"orders", "wages"} {
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, "a")
	}
	directory := t.TempDir()
	auditFile := filepath.Join(directory, "audit.log")
	configure := func(adasRights string) string {
		return harness.WriteFile(t, directory, "tailgate.yaml", fmt.Sprintf(`
audit: {file: %q}
access:
  rules:
    - {users: [bob], engines: [local], topics: ["*"], read_only: true}
    - {users: [ada], engines: [local], %s}`, auditFile, adasRights))
	}
	file := configure("topics: [orders, wages]")
	flags := []string{"--config", file, "--kafka", cluster.Broker, "--data-dir", t.TempDir()}
	s := harness.Serve(t, flags...)
	orders, wages := viewSeries{name: "orders"}, viewSeries{name: "wages"}
	testkit.Equal(t, answerTo(s, "ada", countOf("orders"), countOf("wages"), "SELECT 1"), "1")
	s.AwaitMetric(wages.rows(), 1)
	writes := []string{countOf("more"), "ALTER MATERIALIZED VIEW orders SUSPEND", "DROP MATERIALIZED VIEW orders"}
	for _, sql := range writes {
		testkit.Contains(t, answerTo(s, "bob", sql), "bob may only read")
	}

	configure("topics: [orders]")
	s.Signal(t, syscall.SIGHUP)
	s.AwaitMetric(wages.state("failed"), 1)
	testkit.Contains(t, answerTo(s, "bob", "SHOW MATERIALIZED VIEWS"), "may not read")
	cluster.Produce(t, "orders", "b")
	s.AwaitMetric(orders.rows(), 2)
	s.Signal(t, syscall.SIGINT)
	testkit.Equal(t, s.Wait(t), 0)

	var refused []string
	for line := range strings.Lines(harness.ReadFile(t, auditFile)) {
		var event struct{ User, SQL, Outcome string }
		testkit.Must(t, json.Unmarshal([]byte(line), &event))
		if event.User == "bob" && event.Outcome == "refused" {
			refused = append(refused, event.SQL)
		}
	}
	testkit.Equal(t, refused, writes)

	configure("topics: [orders], read_only: true")
	s = harness.Serve(t, flags...)
	s.AwaitMetric(orders.state("failed"), 1)
	testkit.Contains(t, answerTo(s, "bob", "SHOW MATERIALIZED VIEWS"), "The view's owner ada may only read")
	testkit.Equal(t, answerTo(s, "bob", "FROM orders ORDER BY value"), "a 1\nb 1")
}

func TestOnlyTheViewThatCrashesItsWorkerIsStopped(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "depths", 1)
	cluster.Produce(t, "depths", "1")
	s := harness.ServeCapped(t, "engines: {local: {type: duckdb, memory: 256MiB}}", "--kafka", cluster.Broker)
	innocent, guilty := viewSeries{name: "depths"}, viewSeries{name: "nested"}
	s.SQL(countOf("depths") + `; CREATE MATERIALIZED VIEW nested AS SELECT value,
		json_contains(repeat('[', value::INT) || repeat(']', value::INT), '2') AS has_two FROM kafka.depths`)
	s.AwaitMetric(guilty.rows(), 1)

	cluster.Produce(t, "depths", "200000")
	s.AwaitMetric(guilty.state("failed"), 1)
	s.AwaitMetric(innocent.rows(), 2)
	testkit.Equal(t, s.Metric(restarts("crash")), 3)
	testkit.Contains(t, s.SQL("SHOW MATERIALIZED VIEWS"), "at work in 3 crashes")
	testkit.Equal(t, s.SQL("FROM nested"), "value,has_two\n1,false\n")
}

func TestAViewGoesByTheGroupsOfItsOwnersLastLogin(t *testing.T) {
	t.Parallel()
	issuer := testkit.StartIssuer(t)
	configuration := fmt.Sprintf(`
auth: {jwt: {issuer: %q, audience: %q, groups_claim: groups}}
access: {rules: [{groups: [lab], engines: [local]}]}`, issuer.URL, testkit.Audience)
	member := func(user, group string) thrift.Endpoint {
		return thrift.Endpoint{User: user, Password: issuer.Token(t, user, map[string]any{"groups": []string{group}})}
	}
	data := t.TempDir()
	first := harness.ServeYAML(t, configuration, "--data-dir", data)
	const create = "CREATE MATERIALIZED VIEW ticks AS SELECT count(*) AS n FROM demo.ticks"
	testkit.Equal(t, first.Answer(member("ada", "lab"), nil, create, "SELECT 1"), "1")
	first.Kill()

	s, bob := harness.ServeYAML(t, configuration, "--data-dir", data), member("bob", "lab")
	before := s.Answer(bob, nil, "FROM ticks")
	testkit.Eventually(t, "the view goes on", func() bool { return s.Answer(bob, nil, "FROM ticks") != before })
	testkit.Contains(t, s.Answer(bob, nil, "SHOW MATERIALIZED VIEWS"), "running")
	// Even a login that is refused tells of the user's groups.
	testkit.Contains(t, s.Answer(member("ada", "sales"), nil), "may not use any engine")
	s.Await(t, "owner ada may not use the engine local.*state=failed")
}
