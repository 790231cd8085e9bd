package enginetest

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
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
		CheckMemory:    true,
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
			testkit.Fails(t, runCheck(t, fixture, fault.check), fault.complaint)
		})
	}
}

func runCheck(t *testing.T, fixture Fixture, name string) error {
	for _, c := range checks {
		if c.name == name {
			return run(t, fixture, c.check)
		}
	}
	t.Fatalf("there is no check %s", name)
	return nil
}

// carelessEngine answers any statement with one row, and passes each such batch to misuse first.
type carelessEngine struct {
	misuse func(arrow.RecordBatch, *carelessSession)
}

type carelessSession struct {
	carelessEngine
	releaseAtClose []arrow.RecordBatch
}

func (e carelessEngine) Open(context.Context, engine.SessionInfo) (engine.Session, error) {
	return &carelessSession{carelessEngine: e}, nil
}

func (carelessEngine) Close(context.Context) error { return nil }

func (s *carelessSession) Execute(context.Context, engine.Request) (engine.Result, error) {
	rows := oneRow()
	s.misuse(rows, s)
	return engine.NewResult(rows), nil
}

func (s *carelessSession) Close(context.Context) error {
	release(s.releaseAtClose)
	return nil
}

func oneRow() arrow.RecordBatch { return arrowrows.Build(arrowrows.Strings("n"), [][]any{{"1"}}) }

func withMisuse(misuse func(arrow.RecordBatch, *carelessSession)) Fixture {
	fixture := goodFixture()
	fixture.Start = func(*testing.T) engine.Engine { return carelessEngine{misuse} }
	return fixture
}

func TestMisusedMemoryIsCaught(t *testing.T) {
	for complaint, misuse := range map[string]func(arrow.RecordBatch, *carelessSession){
		"Arrow memory were never released":    func(arrow.RecordBatch, *carelessSession) { oneRow() },
		"1 Arrow batches were never released": func(rows arrow.RecordBatch, _ *carelessSession) { rows.Retain() },
		"already released":                    func(rows arrow.RecordBatch, _ *carelessSession) { rows.Release() },
		"released twice": func(rows arrow.RecordBatch, s *carelessSession) {
			s.releaseAtClose = append(s.releaseAtClose, rows)
		},
	} {
		allocator := memory.DefaultAllocator
		testkit.Fails(t, runCheck(t, withMisuse(misuse), "OneRow"), complaint)
		testkit.Equal(t, memory.DefaultAllocator == allocator, true)
	}
}

func TestAnEngineMayHoldItsOwnReferenceUntilItCloses(t *testing.T) {
	fixture := withMisuse(func(rows arrow.RecordBatch, s *carelessSession) {
		rows.Retain()
		s.releaseAtClose = append(s.releaseAtClose, rows)
	})
	testkit.Must(t, runCheck(t, fixture, "OneRow"))
}

func TestAnEngineMayLeaveMemoryToTheCollectorUnlessItAsksForTheCheck(t *testing.T) {
	fixture := withMisuse(func(arrow.RecordBatch, *carelessSession) { oneRow() })
	fixture.CheckMemory = false
	testkit.Must(t, runCheck(t, fixture, "OneRow"))
}
