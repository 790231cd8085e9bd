package enginetest

import (
	"context"
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func goodFixture() Fixture {
	return Fixture{
		Start:          func(*testing.T) engine.Engine { return &fakeengine.Engine{} },
		Count:          func(n int) string { return fmt.Sprintf("rows:%d rows:%d", n/2, n-n/2) },
		Stalled:        "rows:1 stall",
		Invalid:        "fail |",
		Slow:           "stall |",
		Endless:        "endless changelog rows:2 repeat",
		FailsAfterRows: "rows:1 fail",
		Update:         "update:7",
		UpdateCount:    7,
		Values:         map[string]string{"rows:1 rows:1": `[{"n":"1"},{"n":"2"}]`},
	}
}

func TestGoodEnginePasses(t *testing.T) { Run(t, goodFixture()) }

type leakyEngine struct {
	fakeengine.Engine
	until <-chan struct{}
}

func (e *leakyEngine) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	go func() { <-e.until }()
	return e.Engine.Open(ctx, info)
}

func TestEachFaultIsCaught(t *testing.T) {
	count := func(script string) func(*Fixture) {
		return func(f *Fixture) { f.Count = func(int) string { return script } }
	}
	for _, fault := range []struct {
		check, complaint string
		apply            func(*Fixture)
	}{
		{"NoRows", "empty batch", count("empty")},
		{"OneRow", "out of range", count("rows:2")},
		{"ManyRows", "gave 9 rows", count("rows:9")},
		{"PausedReaderBesideAnother", "second result", count("rows:9")},
		{"ConcurrentStatements", "gave 9 rows", count("rows:9")},
		{"CloseBeforeTheEnd", "unusable", count("fail")},
		{"Values", "want", func(f *Fixture) { f.Values = map[string]string{"rows:1": `[{"n":1}]`} }},
		{"Update", "no schema", func(f *Fixture) { f.Update = "rows:7" }},
		{"InvalidStatement", "*engine.Error", func(f *Fixture) { f.Invalid = "rows:1" }},
		{"FailureAfterRows", "0 batches", func(f *Fixture) { f.FailsAfterRows = "fail" }},
		{"CancelBlockedNext", "must block", func(f *Fixture) { f.Stalled = "rows:1" }},
		{"CancelBlockedExecute", "must block", func(f *Fixture) { f.Slow = "rows:1" }},
		{"Endless", "Unbounded", func(f *Fixture) { f.Endless = "rows:1 repeat" }},
		{"Catalog", "exactly when", func(f *Fixture) { f.Table.Name = "t" }},
		{"Health", "outage", func(f *Fixture) {
			f.Start = func(*testing.T) engine.Engine {
				e := &fakeengine.Engine{}
				e.Unhealthy.Store(true)
				return e
			}
		}},
		{"OneRow", "unexpected goroutines", func(f *Fixture) {
			f.Start = func(t *testing.T) engine.Engine { return &leakyEngine{until: t.Context().Done()} }
		}},
	} {
		t.Run(fault.check, func(t *testing.T) {
			fixture := goodFixture()
			fault.apply(&fixture)
			var err error
			for _, c := range checks {
				if c.name == fault.check {
					err = run(t, fixture, c.check)
				}
			}
			testkit.Fails(t, err, fault.complaint)
		})
	}
}
