package session

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// oneRunning is what the manager counts while one session runs one query.
var oneRunning = activity.Stats{Sessions: 1, Operations: 1, Running: 1, Reserved: fetch.MinimumBuffer}

func TestStreamIsFinishedUntilItsErrorHasBeenFetched(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		o := f.run("sleep:1s | endless rows:2 fail")
		testkit.Equal(t, o.Status().State, Running)
		advance(time.Second)
		testkit.Equal(t, o.Status().State, Finished)
		f.expect(o, "1 2")
		testkit.Equal(t, o.Status().State, Finished)
		f.expectError(o, "scripted failure")
		testkit.Equal(t, o.Status().State, Failed)
		o.Cancel()
		f.expectError(o, "scripted failure")
	})
}

func TestCancelStopsTheEngineAtAnyStage(t *testing.T) {
	for _, script := range []string{"SELECT stall |", "endless stall", "wide:1 repeat", "rows:1"} {
		withSession(t, func(t *testing.T, f *fixture) {
			o := f.run(script)
			o.Cancel()
			testkit.Equal(t, o.Status().State, Cancelled)
			f.expectError(o, "cancelled")
			synctest.Wait()
			testkit.Equal(t, f.manager.stats().Running, 0)
		})
	}
}

func TestCancelDoesNotDisownAnUpdateThatTookEffect(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		o := f.run("update:3")
		o.Cancel()
		status := o.Status()
		testkit.Equal(t, status.State, Finished)
		testkit.Equal(t, status.HasResultSet, false)
		testkit.Equal(t, status.RowsAffected, int64(3))
		f.expect(o, "")
	})
}

func TestStoppedWriteEndsAsTheEngineSays(t *testing.T) {
	for script, want := range map[string]State{"INSERT stall |": Cancelled, "INSERT stubborn:2s | update:1": Finished} {
		withSession(t, func(t *testing.T, f *fixture) {
			o := f.run(script)
			o.Cancel()
			testkit.Equal(t, o.Wait(t.Context(), f.client).State, want)
		})
	}
	withSession(t, func(t *testing.T, f *fixture) {
		o := f.start(Statement{SQL: "INSERT stubborn:1m | update:1", Timeout: time.Second})
		testkit.Fails(t, o.Wait(t.Context(), f.client).Err, "Query timed out", "may still take effect")
	})
}

func TestWorkGoesOnWhileAnyOfItsReadersIsConnected(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		handle := f.run("SELECT sleep:5s | endless stall").Handle()
		first, second := f.client, f.manager.Connect("second")
		first.Disconnect()
		o, err := second.Operation(handle)
		testkit.Must(t, err)
		testkit.Equal(t, o.Wait(t.Context(), second).State, Finished)

		third := f.manager.Connect("third")
		_, _ = third.Operation(handle)
		o.Wait(t.Context(), third)
		third.Disconnect()
		advance(time.Second)
		testkit.Equal(t, f.manager.stats().Running, 1)
		second.Disconnect()
		advance(time.Second)
		testkit.Equal(t, f.manager.stats().Running, 0)
	})
}

func TestPanicFailsOneOperation(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		bystander := f.run("sleep:1s rows:1")
		f.expectError(f.run("panic |"), "scripted panic")
		o := f.run("rows:1 panic")
		f.expect(o, "1")
		f.expectError(o, "scripted panic")
		f.expect(f.run("panic-in-close rows:1"), "1")
		f.expect(bystander, "1")
		testkit.Fails(t, f.open(map[string]string{databaseKey: "panic"}), "scripted panic")
	})
}

func TestQueryTimeout(t *testing.T) {
	for _, script := range []string{"stall |", "sleep:3s | sleep:3s rows:1", "endless stall"} {
		withSession(t, func(t *testing.T, f *fixture) {
			start := time.Now()
			o := f.start(Statement{SQL: script, Timeout: 5 * time.Second})
			f.expectError(o, "Query timed out after 5s")
			testkit.Equal(t, time.Since(start), 5*time.Second)
			testkit.Equal(t, o.Status().State, TimedOut)
		})
	}
}

func TestFetchTimeoutAlsoCoversAStatementThatIsStillRunning(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		overlay := map[string]string{"tailgate.fetch.timeout": "10s"}
		o := f.start(Statement{SQL: "sleep:15s | sleep:6s rows:1", Overlay: overlay})
		for range 2 {
			start := time.Now()
			f.expectError(o, "Fetch timed out")
			testkit.Equal(t, time.Since(start), 10*time.Second)
		}
		f.expect(o, "1")
	})
}

func TestQueryTimeoutSparesASlowReaderOfAFiniteResultOnly(t *testing.T) {
	withSession(t, func(_ *testing.T, f *fixture) {
		finite := f.start(Statement{SQL: "wide:5 rows:1", Timeout: time.Second})
		endless := f.start(Statement{SQL: "endless wide:2 repeat", Timeout: time.Second})
		advance(time.Minute)
		f.expect(finite, "1 2 3 4 5")
		f.expect(finite, "6")
		f.expect(endless, "1 2")
		f.expectError(endless, "Query timed out")
	})
}

func TestIdleOperationsAndSessionsExpire(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		forgotten, polled := f.run("endless stall"), f.run("endless stall")
		advance(9 * time.Minute)
		_, err := f.client.Operation(polled.Handle())
		testkit.Must(t, err)
		advance(time.Minute)
		_, err = f.client.Operation(forgotten.Handle())
		testkit.Equal(t, errors.Is(err, ErrInvalidHandle), true)
		testkit.Equal(t, f.manager.stats(), oneRunning)
		advance(58 * time.Minute)
		testkit.Equal(t, f.manager.stats(), activity.Stats{Sessions: 1})
		advance(time.Minute)
		testkit.Equal(t, f.local.Sessions.Load(), 0)
	})
}

func TestQuietStreamWithAWaitingClientDoesNotExpire(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		f.expect(f.run("endless sleep:100h rows:1 stall"), "1")
		advance(time.Minute)
		testkit.Equal(t, f.manager.stats(), oneRunning)
	})
}

func TestDeadClientsWorkStopsWithinASecond(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		stream, executing, complete := f.run("endless stall"), f.run("stall |"), f.run("rows:1")
		f.client.Disconnect()
		advance(time.Second)
		testkit.Equal(t, f.manager.stats().Running, 0)
		f.expectError(stream, "disconnected")
		f.expectError(executing, "disconnected")
		f.expect(complete, "1")
		advance(time.Minute)
		testkit.Equal(t, f.manager.stats(), activity.Stats{})
	})
}

func TestAnotherConnectionCanTakeOver(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		handle := f.run("endless sleep:5m rows:1 stall").Handle()
		f.client.Disconnect()
		f.client = f.manager.Connect("second")
		o, err := f.client.Operation(handle)
		testkit.Must(t, err)
		f.expect(o, "1")
		advance(5 * time.Minute)
		testkit.Equal(t, f.manager.stats(), oneRunning)
	})
}

func TestHandlesNeedTheirSecret(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		session, operation := f.session.Handle(), f.run("rows:1").Handle()
		testkit.Equal(t, session.Secret == operation.Secret || session.Secret == session.ID, false)
		session.Secret[15]++
		operation.Secret[0]++
		_, err := f.client.Session(session)
		testkit.Fails(t, err, "Invalid SessionHandle")
		_, err = f.client.Operation(operation)
		testkit.Fails(t, err, "Invalid OperationHandle")
	})
}

func TestFailedOpenLeavesNothing(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Fails(t, f.open(map[string]string{databaseKey: "missing"}), "no such database")
		testkit.Equal(t, f.manager.stats(), activity.Stats{Sessions: 1})
	})
}

func TestLogIsBoundedAndSaysWhatItDropped(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		o := f.run(strings.Repeat("log:old ", maxLogLines+9) + "log:new")
		testkit.Equal(t, o.Log(fetch.Request{MaxRows: 2}), []string{"(10 earlier lines were dropped)", "old"})
		rest := o.Log(fetch.Request{MaxRows: 1000})
		testkit.Equal(t, rest[len(rest)-1], "new")
		testkit.Equal(t, len(o.Log(fetch.Request{MaxRows: 1000})), 0)
		testkit.Equal(t, len(o.Log(fetch.Request{MaxRows: 1000, Direction: fetch.First})), maxLogLines+1)
	})
}

func TestTheEngineGetsTheStatementThatTheSessionHasScanned(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		const sql = "SELECT 1"
		j := &job{statement: parsed.New(sql)}
		f.session.planInEngine(j, nil)
		var got *parsed.Statement
		spy := spySession{onExecute: func(ctx context.Context, request engine.Request) {
			got = parsed.From(ctx, request.SQL)
		}}
		_, err := j.execute(t.Context(), spy, f.run("rows:1"))
		testkit.Must(t, err)
		testkit.Equal(t, got == j.statement, true)
	})
}

type spySession struct {
	engine.Session
	onExecute func(context.Context, engine.Request)
}

func (s spySession) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	s.onExecute(ctx, request)
	return engine.NewUpdateResult(0), nil
}
