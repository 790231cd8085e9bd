package session

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func (f *fixture) expectQueued(o *Operation, want bool) {
	f.t.Helper()
	synctest.Wait()
	testkit.Equal(f.t, o.Status().Queued, want)
}

func (f *fixture) openAs(user string, configuration map[string]string) (err error) {
	f.session, err = f.client.Open(f.t.Context(), Login{User: user, Settings: configuration})
	return err
}

func TestSessionLimitsRefuseAtOnceAndEveryPathGivesBack(t *testing.T) {
	limits := Limits{
		Server:  Counts{Sessions: new(3)},
		User:    Counts{Sessions: new(1)},
		Engines: map[string]Counts{"warehouse": {Sessions: new(1)}},
	}
	withLimits(t, limits, func(t *testing.T, f *fixture) {
		ada, remote := f.session, map[string]string{"tailgate.engine": "warehouse"}
		testkit.Fails(t, f.open(nil), "limits.sessions_per_user, which is 1, for the user ada")
		for _, database := range []string{"missing", "panic"} {
			testkit.Fails(t, f.openAs("bob", map[string]string{databaseKey: database, "tailgate.engine": "warehouse"}))
		}
		testkit.Must(t, f.openAs("bob", remote))
		bob := f.session
		testkit.Fails(t, f.openAs("cy", remote), "limits.engines.warehouse.sessions")
		testkit.Must(t, f.openAs("cy", nil))
		testkit.Fails(t, f.openAs("di", nil), "limits.sessions, which is 3")

		f.session = ada
		f.expectError(f.run("SET tailgate.engine=warehouse"), "limits.engines.warehouse.sessions")
		testkit.Must(t, bob.Close(t.Context()))
		f.expect(f.run("SET tailgate.engine=warehouse"), "tailgate.engine warehouse")
		testkit.Must(t, f.openAs("bob", nil))
	})
}

func TestAQueuedStatementShowsItsPlaceAndCanBeCancelled(t *testing.T) {
	withLimits(t, Limits{Server: Counts{Queries: new(1)}, Queue: 2}, func(t *testing.T, f *fixture) {
		holder, cancelled, waiting := f.run("stall |"), f.run("rows:1"), f.run("rows:2")
		f.expectQueued(waiting, true)
		testkit.Equal(t, waiting.Log(fetch.Request{MaxRows: 9}),
			[]string{"Waiting in line at place 2, at the limit limits.queries, which is 1."})
		f.expectError(f.run("rows:3"), "limits.queue, which is 2")
		for _, sql := range []string{"USE x", "SET a=b", "ROLLBACK", "SET tailgate.engine"} {
			testkit.Equal(t, f.run(sql).Status().State, Finished)
		}
		testkit.Must(t, f.open(nil))

		cancelled.Cancel()
		f.expectError(cancelled, "cancelled")
		holder.Cancel()
		f.expectQueued(waiting, false)
		f.expect(waiting, "1 2")
		testkit.Equal(t, strings.Contains(strings.Join(f.local.Statements(), ";"), "rows:1"), false)
	})
}

func TestQueryLimitsOfAUserAndOfAnEngine(t *testing.T) {
	limits := Limits{
		User:    Counts{Queries: new(1)},
		Engines: map[string]Counts{"warehouse": {Queries: new(0)}},
		Queue:   9,
	}
	withLimits(t, limits, func(t *testing.T, f *fixture) {
		f.run("stall |")
		f.expectQueued(f.run("rows:1"), true)
		testkit.Must(t, f.openAs("bob", nil))
		f.expect(f.run("rows:1"), "1")
		onWarehouse := Statement{SQL: "rows:1", Overlay: map[string]string{"tailgate.engine": "warehouse"}}
		f.expectError(f.start(onWarehouse), "can never run")
	})
}

func TestStreamsCannotStarveQueries(t *testing.T) {
	withLimits(t, Limits{Server: Counts{Queries: new(1), Streams: new(1)}, Queue: 9}, func(t *testing.T, f *fixture) {
		first, second := f.run("SELECT endless rows:1 stall"), f.run("SELECT endless rows:2 stall")
		f.expectQueued(second, true)
		testkit.Equal(t, f.local.Results.Load(), 1)
		f.expect(f.run("rows:3"), "1 2 3")
		f.expectError(f.run("INSERT endless stall"), "limits.streams")
		first.Cancel()
		f.expect(second, "1 2")
		f.expect(f.run("rows:1"), "1")
	})
}

func TestAResultThatStallsOrGoesOnMakesWayForQueries(t *testing.T) {
	for script, after := range map[string]time.Duration{"wide:1 repeat": time.Second, "rows:1 stall": longResultTime} {
		withLimits(t, Limits{Server: Counts{Queries: new(1), Streams: new(1)}, Queue: 9}, func(t *testing.T, f *fixture) {
			started := time.Now()
			f.run(script)
			f.expect(f.run("rows:1"), "1")
			testkit.Equal(t, time.Since(started), after)
		})
	}
}

func TestASpoolFreesItsEngineAndItsPlace(t *testing.T) {
	withLimits(t, Limits{Server: Counts{Queries: new(1), Streams: new(0)}}, func(t *testing.T, f *fixture) {
		f.run("SET tailgate.result.spool=true")
		spooled := f.run(strings.Repeat("wide:1 ", 8))
		testkit.Equal(t, []int64{f.local.Results.Load(), f.manager.stats().Reserved}, []int64{0, 0})
		f.expect(f.run("rows:1"), "1")
		f.expect(spooled, "1 2 3 4 5 6 7 8")
		f.expectError(f.run("SELECT endless stall"), "can never run under the limit limits.streams")
	})
}

func TestAFullSessionClosesOnlyOperationsThatAreSpent(t *testing.T) {
	withLimits(t, Limits{OperationsPerSession: 2}, func(t *testing.T, f *fixture) {
		unread := f.run("rows:1")
		for range 5 {
			f.run("update:1")
		}
		f.run("stall")
		_, err := f.session.Execute(f.client, Statement{SQL: "update:1"})
		testkit.Fails(t, err, "limits.operations_per_session")
		f.expect(unread, "1")
	})
}

// The bounds of a fetch.Log.
const (
	maxLogLines     = 256
	maxLogLineBytes = 2 << 10
)

func TestLogsCountAgainstTheBudget(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		var last *Operation
		for range 50 {
			last = f.run(strings.Repeat("log:"+strings.Repeat("x", maxLogLineBytes)+" ", maxLogLines) + "log:end | update:0")
		}
		used := f.manager.options().Budget.Usage().Memory
		testkit.Equal(t, used > 15<<20 && used < 17<<20, true)
		lines := last.Log(fetch.Request{MaxRows: 1000})
		testkit.Equal(t, []string{lines[0], lines[len(lines)-1]}, []string{"(255 earlier lines were dropped)", "end"})
	})
}

func TestStreamsLeaveQueriesTheirMinimumBuffers(t *testing.T) {
	withLimits(t, Limits{Queue: 1000}, func(t *testing.T, f *fixture) {
		for range f.manager.options().Budget.Usage().Reservable / fetch.MinimumBuffer {
			f.run("SELECT endless stall")
		}
		testkit.Equal(t, f.manager.stats().Queued, 128)
		f.expect(f.run("rows:1"), "1")
	})
}

func TestANewStreamDoesNotOvertakeOneThatWaits(t *testing.T) {
	withLimits(t, Limits{Server: Counts{Queries: new(1), Streams: new(1)}, Queue: 9}, func(_ *testing.T, f *fixture) {
		first := f.run("SELECT endless stall")
		waiting := f.run("SELECT endless rows:1 stall")
		late := f.run("SELECT sleep:1s | endless stall")
		first.Cancel()
		f.expect(waiting, "1")
		time.Sleep(time.Minute)
		f.expectQueued(late, true)
	})
}

func TestADrainEndsWithItsContext(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, f *fixture) {
		running, started := f.run("stall |"), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		f.manager.Drain(ctx, t.Context())
		testkit.Equal(t, time.Since(started) < 2*time.Second, true)
		f.expectError(running, "is stopping")
	})
}
