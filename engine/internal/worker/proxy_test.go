package worker

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestResultsCrossWhole(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{})
	c := s.connect(engine.SessionInfo{})
	testkit.Equal(t, c.run("changelog rows:2 log:between rows:3"), "+I1 -U2 +U3 -D4 +I5")
	testkit.Equal(t, c.log.String(), "between\n")
	// A batch of nine mebibytes goes in pieces.
	testkit.Equal(t, c.run("changelog wide:9"), "+I1 -U2 +U3 -D4 +I5 -U6 +U7 -D8 +I9")

	rows, err := c.try(t.Context(), "rows:2 fail")
	testkit.Equal(t, rows, "1 2")
	testkit.Fails(t, err, "scripted failure")

	for _, sql := range []string{"panic|", "rows:1 panic", "panic-in-close"} {
		_, err = c.try(t.Context(), sql)
		testkit.Fails(t, err, "failed with a panic: scripted panic")
	}
	c.run("warn something")
	testkit.Contains(t, s.log.String(), `level=WARN msg="from the worker"`, "detail=something", "engine panicked")
	testkit.Equal(t, len(s.losses), 0)
}

func TestAResultRunsOnlyAWindowAheadOfItsReader(t *testing.T) {
	t.Parallel()
	c := supervise(t, Options{}).connect(engine.SessionInfo{})
	paused := c.start(c.request("endless rows:1 repeat"))
	pulled := func() int {
		count, err := strconv.Atoi(c.run("pulled"))
		testkit.Must(t, err)
		return count
	}
	testkit.Eventually(t, "the window is nearly full", func() bool { return pulled() > link.MaxBatches-3 })
	for read := range 10 * link.MaxBatches {
		testkit.Equal(t, pulled() <= read+link.MaxBatches, true)
		batch, err := paused.Next(t.Context())
		testkit.Must(t, err)
		testkit.Equal(t, batch.Rows.Column(0).ValueStr(0), strconv.Itoa(read+1))
		batch.Rows.Release()
	}
}

func TestAResultOnDemandDoesNotRunAheadOfItsReader(t *testing.T) {
	t.Parallel()
	c := supervise(t, Options{}).connect(engine.SessionInfo{})
	paused := c.start(c.request("endless on-demand rows:1 repeat"))
	for read := range 3 * link.MaxBatches {
		testkit.Equal(t, c.run("pulled"), strconv.Itoa(read))
		batch, err := paused.Next(t.Context())
		testkit.Must(t, err)
		testkit.Equal(t, batch.Rows.Column(0).ValueStr(0), strconv.Itoa(read+1))
		batch.Rows.Release()
	}
	// Each piece of a large batch is asked for, and so are the end and a failure.
	testkit.Equal(t, c.run("on-demand wide:9 rows:1"), "1 2 3 4 5 6 7 8 9 10")
	rows, err := c.try(t.Context(), "on-demand rows:2 fail")
	testkit.Equal(t, rows, "1 2")
	testkit.Fails(t, err, "scripted failure")
}

func TestCallbacksFollowAReload(t *testing.T) {
	t.Parallel()
	var isReloaded atomic.Bool
	private := func() []string {
		if isReloaded.Load() {
			return []string{"/old", "/new"}
		}
		return []string{"/old"}
	}
	mayUse := func(cluster, topic string, write bool) bool {
		return cluster == "cluster" && write && (topic == "old" || isReloaded.Load())
	}
	s := supervise(t, Options{Private: private})
	c := s.connect(engine.SessionInfo{MayUseTopic: mayUse})
	answers := func() []string { return []string{c.run("private"), c.run("may-write old"), c.run("may-write new")} }
	testkit.Equal(t, answers(), []string{"[/old]", "true", "false"})
	isReloaded.Store(true)
	testkit.Equal(t, answers(), []string{"[/old /new]", "true", "true"})
	s.kill()
	testkit.Equal(t, answers(), []string{"[/old /new]", "true", "true"})
}

func TestPlanningMemoryIsAskedForAndGranted(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{})
	c := s.connect(engine.SessionInfo{})
	_, err := c.try(planning.WithGrant(t.Context(), 1), "plan")
	need, _ := errors.AsType[*planning.Need](err)
	testkit.Equal(t, need, new(filled[planning.Need]()))

	_, err = c.try(planning.WithGrant(t.Context(), 1<<30), "plan")
	testkit.Must(t, err)
	latest, _ := s.state()
	testkit.Equal(t, latest.mostPlanning, 1<<30)
}

func TestAWorkerGetsOnlyTheSystemsVariables(t *testing.T) {
	t.Setenv("OTHER_ENGINES_PASSWORD", "hunter2")
	t.Setenv("TZ", "Europe/Paris")
	environment := supervise(t, Options{}).connect(engine.SessionInfo{}).run("environment")
	testkit.Contains(t, environment, "TZ=Europe/Paris")
	testkit.Equal(t, strings.Contains(environment, "hunter2"), false)
}

func TestWorkersShareATotalUntilTheyEnd(t *testing.T) {
	t.Parallel()
	totals := &Totals{}
	first, second := supervise(t, Options{Totals: totals}), supervise(t, Options{Totals: totals})
	ada, bob := first.connect(engine.SessionInfo{}), second.connect(engine.SessionInfo{})
	testkit.Equal(t, ada.run("acquire 70"), "true")
	testkit.Equal(t, bob.run("acquire 31"), "false")
	testkit.Equal(t, bob.run("acquire 30"), "true")
	first.kill()
	testkit.Equal(t, bob.run("acquire 70"), "true")
	testkit.Equal(t, ada.run("acquire 1"), "false")
}
