package session

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const mebibyte = 1 << 20

// planner is an engine whose statements take a mebibyte to plan for each space in them, out of 10 for each user.
type planner struct{ engine.Engine }

func (p planner) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	opened, err := p.Engine.Open(ctx, info)
	return plannerSession{Session: opened, database: info.User}, err
}

type plannerSession struct {
	engine.Session
	database string
}

func (s plannerSession) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	bytes := int64(strings.Count(request.SQL, " ")) * mebibyte
	// The need grows, as it does with a statement's variables.
	for _, bytes := range []int64{bytes / 2, bytes} {
		err := planning.Check(ctx, planning.Need{Bytes: bytes, Database: s.database, Budget: 10 * mebibyte})
		if err != nil {
			return nil, err
		}
	}
	return s.Session.Execute(ctx, request)
}

func withPlanner(t *testing.T, limits Limits, test func(*testing.T, *fixture)) {
	withLimits(t, limits, func(t *testing.T, f *fixture) {
		f.manager.options().Engines["local"] = planner{f.local}
		testkit.Must(t, f.open(nil))
		test(t, f)
	})
}

func (f *fixture) plan(mebibytes int, script string) *Operation {
	o := f.run(script + strings.Repeat(" ", mebibytes))
	synctest.Wait()
	return o
}

func TestLargeStatementsTakeTurnsAndSmallOnesPass(t *testing.T) {
	withPlanner(t, Limits{Server: Counts{Queries: new(3)}, Queue: 10}, func(t *testing.T, f *fixture) {
		holder := f.plan(6, "stall")
		huge := f.plan(30, "rows:2")
		// This one would fit beside the holder, but must not keep the huge one out.
		behind := f.plan(3, "rows:3")
		stats := f.manager.stats()
		testkit.Equal(t, []int64{stats.Planning, int64(stats.Running), int64(stats.Queued)}, []int64{6 * mebibyte, 1, 2})
		f.expect(f.plan(2, "rows:1"), "1")

		holder.cancel(nil)
		f.expect(huge, "1 2")
		f.expect(behind, "1 2 3")
	})
}

func TestEachDatabaseHasABudgetWithinTheServers(t *testing.T) {
	withPlanner(t, Limits{Queue: 10, PlanningMemory: new(int64(20 * mebibyte))}, func(t *testing.T, f *fixture) {
		f.expectError(f.plan(21, "rows:1"), "about 21MiB of memory to plan", "limits.planning_memory is 20MiB")
		var last *Operation
		for _, user := range []string{"bo", "cy", "di"} {
			var err error
			f.session, err = f.client.Open(t.Context(), Login{User: user})
			testkit.Must(t, err)
			last = f.plan(9, "stall")
		}
		testkit.Equal(t, f.manager.stats().Planning, 18*mebibyte)
		testkit.Equal(t, last.queuePlace, 1)

		raised := *f.manager.options()
		raised.Limits.PlanningMemory = nil
		f.manager.Reconfigure(raised)
		synctest.Wait()
		testkit.Equal(t, f.manager.stats().Planning, 27*mebibyte)
	})
}
