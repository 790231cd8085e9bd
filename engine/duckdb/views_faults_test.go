package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestBadMessageStopsAViewUntilItIsSkipped(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.cluster.Produce(t, "sales", "no JSON")
	s.sell("a", 2)
	began := time.Now()
	s.run(createTotals)
	// A machine that is very busy may outlast the statement's wait.
	if time.Since(began) < 5*time.Second {
		testkit.Contains(t, s.log.String(), "totals is not being updated: Malformed message")
	}
	testkit.Contains(t, s.awaitShown("totals", "|failed|"), "partition 0, offset 1", "RESUME SKIP MALFORMED")
	s.restart(func() {})
	testkit.Contains(t, s.run("SHOW MATERIALIZED VIEWS"), "|failed|(null)|1|", "offset 1")
	s.run("ALTER MATERIALIZED VIEW totals RESUME")
	s.awaitShown("totals", "|failed|")
	s.expect(readTotals, "a|1")

	s.run("ALTER MATERIALIZED VIEW totals RESUME SKIP MALFORMED")
	s.awaitRows(readTotals, "a|3")
	s.restart(func() {
		s.cluster.Produce(t, "sales", `{"who": "a", "n": "many"}`)
		s.sell("a", 4)
	})
	s.awaitRows(readTotals, "a|7")
	s.awaitShown("totals", "|(null)|true")
}

func TestLostOffsetsStopAViewUntilItIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.run(createTotals)
	s.awaitRows(readTotals, "a|1")
	s.restart(func() {
		s.sell("a", 2)
		s.sell("b", 4)
		var offsets kadm.Offsets
		offsets.AddOffset("sales", 0, 2, -1)
		_, err := s.cluster.Admin.DeleteRecords(t.Context(), offsets)
		testkit.Must(t, err)
	})
	testkit.Contains(t, s.awaitShown("totals", "|failed|"), "Retention has deleted")
	s.expect(readTotals, "a|1")
	s.run("ALTER MATERIALIZED VIEW totals REBUILD")
	s.awaitRows(readTotals, "b|4")
	s.awaitShown("totals", "|running|")
}

func TestViewOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.run(createTotals)
	s.awaitRows(readTotals, "a|1")
	var isDown atomic.Bool
	s.cluster.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		if !isDown.Load() {
			return nil, nil, false
		}
		s.cluster.Fake.KeepControl()
		return nil, errors.New("down"), true
	})
	s.restart(func() { isDown.Store(true) })
	testkit.Contains(t, s.awaitShown("totals", "|retrying|"), "Cannot reach")
	s.expect(readTotals, "a|1")
	isDown.Store(false)
	s.awaitShown("totals", "|(null)|false")
	s.awaitShown("totals", "|running|")
	s.sell("a", 2)
	s.awaitRows(readTotals, "a|3")
}

func TestViewStopsWhenItsOwnerLosesATopic(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.as(readerOf("bob", "sales")).run(createTotals)
	bob := s.as(readerOf("bob", "news"))
	bob.run("ALTER MATERIALIZED VIEW totals RESUME")
	testkit.Contains(t, bob.awaitShown("totals", "|failed|"), `bob may not read the topic "sales"`)
	bob.expectError("ALTER MATERIALIZED VIEW totals REBUILD", "may not read")
	s.sell("a", 2)
	s.expect(readTotals, "a|1")
	s.as(readerOf("bob", "sales")).run("ALTER MATERIALIZED VIEW totals RESUME")
	s.awaitRows(readTotals, "a|3")
}

func TestViewOverItsBudgetStopsAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t, "state_memory: 1MiB")
	u.run("CREATE MATERIALIZED VIEW small AS SELECT count(*) AS n FROM demo.ticks",
		"CREATE MATERIALIZED VIEW large AS SELECT id, range, count(*) FROM demo.ticks, range(100000) GROUP BY ALL")
	testkit.Contains(t, u.awaitShown("large", "|failed|"), "state_memory")
	u.awaitRows("SELECT n > "+u.run("FROM small")+" FROM small", "true")
}

func TestViewGoesOnBesideOthersStatements(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.run(createTotals)
	s.awaitRows(readTotals, "a|1")
	reader := s.another()
	reader.run("BEGIN", readTotals)
	s.run("CREATE TABLE t AS SELECT 1", "CREATE MATERIALIZED VIEW other AS FROM sales", "DROP TABLE t")
	s.sell("a", 2)
	s.awaitRows(readTotals, "a|3")
	s.run("DROP MATERIALIZED VIEW other", "ALTER MATERIALIZED VIEW totals REBUILD", "DROP MATERIALIZED VIEW totals")
	reader.expect(readTotals, "a|1")
}

func TestStateOfAnotherDuckDBStopsAViewUntilItIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.run(createTotals, "CREATE MATERIALIZED VIEW landed AS FROM sales")
	s.awaitRows(readTotals, "a|1")
	s.run("ALTER MATERIALIZED VIEW totals SUSPEND", "ALTER MATERIALIZED VIEW landed SUSPEND")
	// No statement may name the registry, so this goes around the front end.
	_, err := s.session.(*session).runtime.Strings(t.Context(), fmt.Sprintf(
		"UPDATE %s.%[1]s_registry SET checkpoint = replace(checkpoint, version(), 'v0.1')", s.viewStore()))
	testkit.Must(t, err)
	s.sell("a", 2)
	s.run("ALTER MATERIALIZED VIEW totals RESUME", "ALTER MATERIALIZED VIEW landed RESUME")
	testkit.Contains(t, s.awaitShown("totals", "|failed|"), "DuckDB v0.1", "REBUILD")
	s.awaitRows("SELECT count(*) FROM landed", "2")
	s.expect(readTotals, "a|1")
	s.run("ALTER MATERIALIZED VIEW totals REBUILD")
	s.awaitRows(readTotals, "a|3")
}

func TestViewThatCannotFetchMakesNoStep(t *testing.T) {
	t.Parallel()
	s := newViewServer(t, "outage_timeout: 1s")
	s.run(createTotals, "ALTER MATERIALIZED VIEW totals SUSPEND")
	lastUpdate := func(row string) string { return strings.Split(row, "|")[6] }
	before := lastUpdate(s.awaitShown("totals", "|suspended|"))
	s.sell("a", 1)
	s.cluster.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.Fake.KeepControl()
		return nil, errors.New("down"), true
	})
	s.run("ALTER MATERIALIZED VIEW totals RESUME")
	testkit.Equal(t, lastUpdate(s.awaitShown("totals", "|retrying|")), before)
}

// watchedKeeper tells whether the one view of a database is at work.
type watchedKeeper struct {
	upkeep.Keeper
	upkeep.Run
	isAtWork atomic.Bool
}

func (k *watchedKeeper) Start(ctx context.Context, view upkeep.View) (_ upkeep.Run, err error) {
	k.isAtWork.Store(true)
	k.Run, err = k.Keeper.Start(ctx, view)
	return k, err
}

func (k *watchedKeeper) BeginWork() error {
	k.isAtWork.Store(true)
	return k.Run.BeginWork()
}

func (k *watchedKeeper) EndWork(hasAdvanced bool) {
	k.isAtWork.Store(false)
	k.Run.EndWork(hasAdvanced)
}

// Otherwise a record whose reading crashes the worker would do so for ever, with no view to blame.
func TestViewIsAtWorkWhileItReadsItsBacklog(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	manager := s.engine.(*instance).views
	keeper := &watchedKeeper{Keeper: manager.Keeper}
	manager.Keeper = keeper
	s.sell("a", 1)
	var wasAtWork atomic.Bool
	s.cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			if topic.Partitions[0].FetchOffset == 0 {
				wasAtWork.Store(keeper.isAtWork.Load())
			}
		}
		return nil, nil, false
	})
	s.run(createTotals)
	s.awaitRows(readTotals, "a|1")
	testkit.Equal(t, wasAtWork.Load(), true)
	testkit.Eventually(t, "the view waits", func() bool { return !keeper.isAtWork.Load() })
}
