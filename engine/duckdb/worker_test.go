package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestContractInAWorker(t *testing.T) {
	defer func(usual engine.Factory) { testedFactory = usual }(testedFactory)
	testedFactory = WorkerFactory()
	t.Run("Tables", TestContractOnTables)
	t.Run("Streams", TestContractOnStreams)
}

// An optional interface that the proxy lacks would be lost in silence.
func TestTheProxyHasEveryMethodOfTheEngine(t *testing.T) {
	var missing []string
	for own, proxy := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[*instance](): reflect.TypeFor[*worker.Engine](),
		reflect.TypeFor[*session]():  reflect.TypeFor[*worker.Session](),
	} {
		for method := range own.Methods() {
			if _, ok := proxy.MethodByName(method.Name); !ok {
				missing = append(missing, method.Name)
			}
		}
	}
	// These two are for the worker itself.
	testkit.Equal(t, missing, []string{"Restore", "State"})
	testkit.Equal(t, reflect.TypeFor[tenantSession]().NumMethod(), reflect.TypeFor[*worker.Session]().NumMethod())
}

// isolated is the first user of an engine that has workers.
type isolated struct {
	*user
	roster *workers.Roster
	losses chan workers.Loss
}

func newIsolated(t *testing.T, configuration string) isolated {
	t.Helper()
	spec := testSpec(t, configuration)
	starter, err := WorkerFactory()(spec)
	testkit.Must(t, err)
	losses := make(chan workers.Loss, 16)
	roster := &workers.Roster{OnLoss: func(loss workers.Loss) { losses <- loss }}
	e, err := starter(workers.WithRoster(t.Context(), roster))
	testkit.Must(t, err)
	t.Cleanup(func() {
		testkit.Must(t, e.Close(context.Background()))
		testkit.Equal(t, len(roster.Workers()), 0)
	})
	return isolated{user: (&user{t: t, engine: e, spec: spec}).another(), roster: roster, losses: losses}
}

// crash kills the only worker, and waits until that has been noticed.
func (i isolated) crash() {
	running := i.roster.Workers()
	testkit.Equal(i.t, len(running), 1)
	testkit.Must(i.t, syscall.Kill(running[0].PID(), syscall.SIGKILL))
	<-i.losses
}

func (u *user) expectSQLState(sql, want string) {
	u.t.Helper()
	_, err := u.try(sql)
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok || failure.SQLState != want {
		u.t.Fatalf("%s: want the SQLSTATE %s, got %#v", sql, want, err)
	}
}

func TestASessionOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	u := newIsolated(t, "")
	u.run("CREATE DATABASE first", "CREATE DATABASE `sales 'q'`", "CREATE DATABASE doomed")
	moved := u.as(engine.SessionInfo{Database: "first", Settings: map[string]string{"a": "login", "b": "login"}})
	moved.run("USE `sales 'q'`", "DROP DATABASE first", "SET TIME ZONE 'Asia/Tokyo'", "SET a=changed", "SET c=${a}",
		"CREATE TABLE kept AS SELECT 7", "CREATE TEMP TABLE scratch (a INT)")
	writer := u.another()
	writer.run("CREATE TABLE t AS SELECT 1 a", "BEGIN", "INSERT INTO t VALUES (2)")
	homeless := u.another()
	homeless.run("USE doomed", "DROP DATABASE doomed")
	u.crash()

	moved.expect("SELECT *, '${a} ${b} ${c}', current_setting('TimeZone') FROM kept", "7|changed login changed|Asia/Tokyo")
	testkit.Contains(t, moved.log.String(), "crashed (signal: killed)", "with its settings and database", "temporary")
	moved.expectError("FROM scratch", "does not exist")
	moved.run("RESET")
	moved.expect("SELECT '${a}', current_setting('TimeZone')", "login|UTC")

	homeless.expectError("CREATE TABLE misplaced (a INT)", "was not run", "doomed")
	homeless.expect("SELECT current_schema()", "default")

	writer.expectSQLState("INSERT INTO t VALUES (3)", "25P02")
	u.crash()
	writer.expectSQLState("COMMIT", "25P02")
	writer.expectSQLState("ROLLBACK; DROP TABLE t", "25P02")
	writer.run("/* at last */ rollback;")
	writer.expect("FROM t", "1")
	moved.expect("FROM kept", "7")
}

func TestAResultThatIsLostInATransactionSaysSo(t *testing.T) {
	t.Parallel()
	u := newIsolated(t, "share_level: connection")
	u.run("CREATE TABLE t AS SELECT 1", "BEGIN")
	result := u.open("FROM range(1000000000000)")
	u.crash()
	_, err := u.read(result, toTheEnd)
	testkit.Fails(t, err, "The result is incomplete", "send ROLLBACK")
	u.run("ROLLBACK")
	u.expect("FROM t", "1")
}

func TestTheNextWorkerDeletesWhatTheLastHadMovedToDisk(t *testing.T) {
	t.Parallel()
	u := newIsolated(t, "memory: 64MiB")
	temporaryFiles := func() int {
		entries, _ := os.ReadDir(filepath.Join(u.spec.StateDir, "tmp"))
		return len(entries)
	}
	u.run("CREATE TEMP TABLE large AS SELECT hash(range) a, hash(-range) b FROM range(5000000)")
	testkit.Equal(t, temporaryFiles() > 0, true)
	u.crash()
	u.run("SELECT 1")
	testkit.Equal(t, temporaryFiles(), 0)
}

func TestValuesAreTheSameFromAWorker(t *testing.T) {
	t.Parallel()
	const enum, union = "(['a', 'b'][range % 2 + 1])::ENUM('a', 'b')", "UNION(n BIGINT, s TEXT)"
	const columns = `if(range % 3 = 0, NULL, range), range % 2 = 0, range::HUGEINT, NULL, '', []::INT[],
		[range, NULL][:range % 3], [range, range + 1]::INT[2], {a: range, b: [range::TEXT]}, MAP {range: [{c: range}]},
		(range / 7)::DECIMAL(30, 4), to_timestamp(range), to_days(range::INT), md5(range::TEXT)::UUID,
		range::TEXT::BLOB, ` + enum + `, [` + enum + `]`
	nested := func(depth int) string { return "NULL::INT" + strings.Repeat("[]", depth) }
	inWorker, inProcess := newIsolated(t, ""), newUser(t, "")
	for _, first := range []string{
		// This makes a batch that goes in pieces.
		"repeat('x', 3000) || range",
		// Of these only the first fits Arrow's IPC.
		nested(62), nested(63),
		"if(range % 2 = 0, range::" + union + ", ('s' || range)::" + union + "), [{u: range::" + union + "}]",
	} {
		sql := "SELECT " + first + ", " + columns + " FROM range(2100)"
		testkit.Equal(t, inWorker.run(sql), inProcess.run(sql))
	}
}

func TestTenantsWorkersShareLookupMemory(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "events", 1)
	cluster.Produce(t, "events", `{"id":1}`)
	ada := newIsolated(t, "share_level: user\nlookup_memory: 3MiB\n"+brokerConfiguration(cluster.Broker))
	bob := ada.as(person("bob"))
	testkit.Equal(t, len(ada.roster.Workers()), 2)
	tables := []string{
		cluster.DDL("events", "events", "id BIGINT"),
		cluster.LookupDDL("people", "id BIGINT PRIMARY KEY NOT ENFORCED, name STRING"),
	}
	ada.run(tables...)
	bob.run(tables...)
	ada.run("INSERT INTO people SELECT range, repeat('x', 10000) FROM range(170)")

	const join = "SELECT id FROM events JOIN people USING (id) WHERE name <> ''"
	holder := ada.open(join)
	ada.expectNext(holder, "1")
	bob.expectError(join+" LIMIT 1", "lookup_memory")
	testkit.Must(t, holder.Close(t.Context()))
	bob.expect(join+" LIMIT 1", "1")
}

func TestAWorkersKeysHaveOnlyItsOwnSecrets(t *testing.T) {
	t.Setenv("OWN_PASSWORD", "0123")
	var file struct{ Own portableKeys }
	testkit.Must(t, yaml.Unmarshal([]byte(`
other: {password: hunter2, brokers: &brokers ["localhost:1"]}
own:
  # password: hunter2
  kafka_clusters: {kafka: {brokers: *brokers, sasl: {mechanism: PLAIN, username: u, password: {env: OWN_PASSWORD}}}}
`), &file))
	t.Setenv("OWN_PASSWORD", "")
	text, err := yaml.Marshal(file.Own.node)
	testkit.Must(t, err)
	testkit.Equal(t, strings.Contains(string(text), "hunter2"), false)
	c, err := readConfiguration(engine.Spec{Decode: file.Own.node.Decode})
	testkit.Must(t, err)
	login := c.KafkaClusters["kafka"].Login
	password, err := login.SASL.Password.Reveal()
	testkit.Must(t, err)
	testkit.Equal(t, fmt.Sprint(login.Brokers, password), "[localhost:1]0123")
}

func TestIsolationIsChecked(t *testing.T) {
	for configuration, want := range map[string]string{
		"isolation: thread":  "isolation: want process or none",
		"isolation: process": "duckdb.WorkerFactory",
		"stop_timeout: 10ms": "stop_timeout: must be at least 1s",
	} {
		_, err := Factory(testSpec(t, configuration))
		testkit.Fails(t, err, want)
	}
	testkit.Equal(t, len(newIsolated(t, "isolation: none").roster.Workers()), 0)
}
