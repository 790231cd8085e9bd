package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const boundedHint = runtime.BoundedHint

// testedFactory makes the engines of startEngine.
var testedFactory engine.Factory = Factory

func TestMain(m *testing.M) {
	WorkerFactory() // Some tests start this program as a worker.
	goleak.VerifyTestMain(m)
}

func testSpec(t *testing.T, configuration string) engine.Spec {
	return engine.Spec{
		Name: "local", StateDir: t.TempDir(), FilesDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
		Decode: func(into any) error { return yaml.Unmarshal([]byte(configuration), into) },
	}
}

func startEngine(t *testing.T, spec engine.Spec) engine.Engine {
	t.Helper()
	starter, err := testedFactory(spec)
	testkit.Must(t, err)
	e, err := starter(t.Context())
	testkit.Must(t, err)
	return e
}

// user is a session that runs SQL and gives rows as text: cells with "|" between them, rows with spaces.
type user struct {
	t       *testing.T
	engine  engine.Engine
	session engine.Session
	spec    engine.Spec
	leave   func()
	log     testkit.Output
	dialect engine.Dialect
	isSpark bool
	mode    engine.StreamMode
	// progress is the last report.
	progress atomic.Pointer[engine.Progress]
	// meters may be read once the statements that got them have ended.
	meters   []*engine.Meter
	metersMu sync.Mutex
}

func newUser(t *testing.T, configuration string) *user {
	t.Helper()
	return userOf(t, testSpec(t, configuration))
}

func userOf(t *testing.T, spec engine.Spec) *user {
	t.Helper()
	e := startEngine(t, spec)
	t.Cleanup(func() { testkit.Must(t, e.Close(context.Background())) })
	return (&user{t: t, engine: e, spec: spec}).another()
}

func brokerConfiguration(broker string) string {
	return fmt.Sprintf("kafka_clusters: {kafka: {brokers: [%q]}}", broker)
}

func newKafkaUser(t *testing.T) (*user, *kafkatest.Cluster) {
	t.Helper()
	cluster := kafkatest.StartFake(t)
	return newUser(t, brokerConfiguration(cluster.Broker)), cluster
}

func (u *user) another() *user {
	u.t.Helper()
	return u.as(engine.SessionInfo{})
}

var admin = engine.SessionInfo{Admin: true}

func (u *user) as(info engine.SessionInfo) *user {
	u.t.Helper()
	session, err := u.engine.Open(u.t.Context(), info)
	testkit.Must(u.t, err)
	leave := sync.OnceFunc(func() { testkit.Must(u.t, session.Close(context.Background())) })
	u.t.Cleanup(leave)
	return &user{t: u.t, engine: u.engine, session: session, spec: u.spec, leave: leave}
}

func (u *user) execute(sql string) (engine.Result, error) {
	result, err := u.session.Execute(u.t.Context(), engine.Request{
		SQL: sql, Dialect: u.dialect, SparkAnswers: u.isSpark, StreamMode: u.mode, Meter: u.newMeter,
		Progress: func(p engine.Progress) { u.progress.Store(&p) },
		Log:      func(line string) { _, _ = fmt.Fprintln(&u.log, line) },
	})
	if err == nil {
		u.t.Cleanup(func() { testkit.Must(u.t, result.Close(context.Background())) })
	}
	return result, err
}

func (u *user) newMeter(string) *engine.Meter {
	u.metersMu.Lock()
	defer u.metersMu.Unlock()
	u.meters = append(u.meters, new(engine.Meter))
	return u.meters[len(u.meters)-1]
}

func (u *user) open(sql string) engine.Result {
	u.t.Helper()
	result, err := u.execute(sql)
	testkit.Must(u.t, err)
	return result
}

const toTheEnd = 1 << 40

// read stops once it has the wanted number of rows.
func (u *user) read(result engine.Result, wanted int) (rows []string, err error) {
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	for result.Info().Schema != nil && len(rows) < wanted {
		batch, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		for i := range int(batch.Rows.NumRows()) {
			cells := make([]string, batch.Rows.NumCols())
			for c, values := range batch.Rows.Columns() {
				cells[c] = strings.Clone(values.ValueStr(i))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		batch.Rows.Release()
	}
	return rows, nil
}

func (u *user) expectNext(result engine.Result, want string) {
	u.t.Helper()
	rows, err := u.read(result, len(strings.Fields(want)))
	testkit.Must(u.t, err)
	testkit.Equal(u.t, strings.Join(rows, " "), want)
}

func (u *user) try(sql string) (string, error) {
	result, err := u.execute(sql)
	if err != nil {
		return "", err
	}
	rows, err := u.read(result, toTheEnd)
	return strings.Join(rows, " "), errors.Join(err, result.Close(u.t.Context()))
}

func (u *user) run(script ...string) (lastRows string) {
	u.t.Helper()
	for _, sql := range script {
		var err error
		if lastRows, err = u.try(sql); err != nil {
			u.t.Fatalf("%.1000s: %v", sql, err)
		}
	}
	return lastRows
}

func (u *user) expect(sql, want string) {
	u.t.Helper()
	if got := u.run(sql); got != want {
		u.t.Fatalf("%s:\n got %.1000s\nwant %.1000s", sql, got, want)
	}
}

func (u *user) expectError(sql string, parts ...string) {
	u.t.Helper()
	_, err := u.try(sql)
	if err == nil {
		u.t.Fatalf("%s: want an error with %q", sql, parts)
	}
	testkit.Fails(u.t, err, parts...)
}
