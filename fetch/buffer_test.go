package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/spill"
	"github.com/tailgate-sql/tailgate/internal/testing/arrowcheck"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

type fixture struct {
	*Buffer
	t         *testing.T
	engine    *fakeengine.Engine
	log       []string
	timeout   time.Duration
	direction Direction
	filled    atomic.Bool
}

// arrowMemory belongs to the newest budget. No test here runs in parallel.
var arrowMemory *arrowcheck.Tracker

// newBudget checks at the end that nothing is left in memory or on disk, by the budget's count and by Arrow's.
func newBudget(t *testing.T, limits Limits) *Budget {
	t.Helper()
	limits.Memory = cmp.Or(limits.Memory, 1<<30)
	limits.Disk = cmp.Or(limits.Disk, 1<<30)
	limits.Directory = cmp.Or(limits.Directory, t.TempDir())
	tracker := arrowcheck.Start()
	arrowMemory = tracker
	t.Cleanup(func() { testkit.Must(t, tracker.Stop()) })
	budget, err := NewBudget(limits)
	testkit.Must(t, err)
	t.Cleanup(func() {
		budget.Close()
		usage := budget.Usage()
		testkit.Equal(t, []int64{usage.Memory, usage.Disk, int64(len(spillFiles(t, budget)))}, []int64{0, 0, 0})
	})
	return budget
}

// watched makes the test fail unless each batch from next is released exactly once.
func watched(next source) source {
	tracker := arrowMemory
	return func(ctx context.Context) (engine.Batch, error) {
		batch, err := next(ctx)
		tracker.Watch(batch.Rows)
		return batch, err
	}
}

func spillFiles(t *testing.T, budget *Budget) []string {
	files, err := filepath.Glob(filepath.Join(budget.limits.Directory, "*"+spill.Extension))
	testkit.Must(t, err)
	return files
}

// fill returns a buffer that script has filled as far as it can for now. It needs a fake clock.
func fill(t *testing.T, script string, options Options) *fixture {
	t.Helper()
	f := &fixture{t: t, engine: &fakeengine.Engine{}}
	session, _ := f.engine.Open(t.Context(), engine.SessionInfo{})
	result, err := session.Execute(t.Context(), engine.Request{SQL: script})
	testkit.Must(t, err)
	ctx, cancel := context.WithCancelCause(t.Context())
	options.Log, options.Failed = func(line string) { f.log = append(f.log, line) }, cancel
	f.Buffer = NewBuffer(result.Info(), options)
	go func() {
		_ = f.Fill(ctx, watched(result.Next))
		f.filled.Store(true)
	}()
	t.Cleanup(func() {
		f.Abort(errors.New("test over"))
		synctest.Wait()
	})
	synctest.Wait()
	return f
}

func withBuffer(t *testing.T, script string, options Options, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options.Budget = newBudget(t, Limits{})
		test(t, fill(t, script, options))
	})
}

// fetch returns the rows with commas between them.
func (f *fixture) fetch(maxRows int64) (string, error) {
	var rows []string
	ctx, cancel := WithTimeout(f.t.Context(), f.timeout)
	defer cancel()
	err := f.Fetch(ctx, Request{MaxRows: maxRows, Direction: f.direction}, func(page Page) (int, error) {
		for _, batch := range page.Batches {
			for i := range int(batch.NumRows()) {
				row := ""
				for _, column := range batch.Columns() {
					row += strings.TrimSpace(column.ValueStr(i))
				}
				rows = append(rows, row)
			}
		}
		return len(rows), nil
	})
	return strings.Join(rows, ","), err
}

func (f *fixture) expect(maxRows int64, want string, after time.Duration) {
	f.t.Helper()
	start := time.Now()
	got, err := f.fetch(maxRows)
	testkit.Must(f.t, err)
	testkit.Equal(f.t, got, want)
	testkit.Equal(f.t, time.Since(start), after)
}

func TestReadyRowsGoAtOnceWithoutFillingThePage(t *testing.T) {
	withBuffer(t, "rows:2 rows:3 stall", Options{}, func(_ *testing.T, f *fixture) {
		f.expect(3, "1,2,3", 0)
		f.expect(1000, "4,5", 0)
	})
}

func TestFetchWaitsWithoutATimeoutAndPastEmptyBatches(t *testing.T) {
	withBuffer(t, "empty sleep:100h empty rows:1 stall", Options{}, func(_ *testing.T, f *fixture) {
		f.expect(10, "1", 100*time.Hour)
	})
}

func TestTimeoutLosesNoRow(t *testing.T) {
	withBuffer(t, "rows:1 sleep:25s rows:2", Options{}, func(t *testing.T, f *fixture) {
		f.timeout = 10 * time.Second
		f.expect(10, "1", 0)
		for range 2 {
			_, err := f.fetch(10)
			testkit.Equal(t, errors.Is(err, ErrTimeout) && strings.HasPrefix(err.Error(), "Fetch timed out"), true)
		}
		f.expect(10, "2,3", 5*time.Second)
	})
}

func TestEndRepeats(t *testing.T) {
	withBuffer(t, "rows:1", Options{}, func(_ *testing.T, f *fixture) {
		for _, want := range []string{"1", "", ""} {
			f.expect(10, want, 0)
		}
	})
}

func TestFailureFollowsItsRowsAndRepeats(t *testing.T) {
	withBuffer(t, "rows:2 fail", Options{}, func(t *testing.T, f *fixture) {
		f.expect(1, "1", 0)
		testkit.Must(t, f.Status().Err)
		f.expect(1, "2", 0)
		for range 2 {
			_, err := f.fetch(1)
			testkit.Fails(t, err, "scripted failure")
		}
	})
}

func TestAbortWakesEveryWaitingFetch(t *testing.T) {
	withBuffer(t, "stall", Options{}, func(t *testing.T, f *fixture) {
		failures := make(chan error, 2)
		for range 2 {
			go func() {
				_, err := f.fetch(1)
				failures <- err
			}()
		}
		synctest.Wait()
		f.Abort(errors.New("cancelled"))
		testkit.Fails(t, <-failures, "cancelled")
		testkit.Fails(t, <-failures, "cancelled")
	})
}

func TestAbortComesBeforeBufferedRows(t *testing.T) {
	withBuffer(t, "rows:5", Options{}, func(t *testing.T, f *fixture) {
		f.Abort(errors.New("cancelled"))
		_, err := f.fetch(1)
		testkit.Fails(t, err, "cancelled")
	})
}

func TestFullBufferStopsThePull(t *testing.T) {
	for _, c := range []struct {
		script  string
		batches int64
	}{{"wide:1 repeat", 4}, {"endless wide:1 repeat", 1}} {
		withBuffer(t, c.script, Options{}, func(t *testing.T, f *fixture) {
			testkit.Equal(t, f.engine.Batches.Load(), c.batches)
			f.expect(1, "1", 0)
			synctest.Wait()
			testkit.Equal(t, f.engine.Batches.Load(), c.batches+1)
		})
	}
}

func TestChangelogGetsAnOpColumn(t *testing.T) {
	withBuffer(t, "changelog rows:4", Options{}, func(t *testing.T, f *fixture) {
		testkit.Equal(t, f.Schema().Field(0).Name, "op")
		f.expect(10, "+I1,-U2,+U3,-D4", 0)
	})
}

func TestRowCapLogsOnlyWhenItCuts(t *testing.T) {
	for script, cut := range map[string]bool{
		"rows:2 rows:2":        true,
		"rows:3 rows:1":        true,
		"endless rows:3 stall": true,
		"rows:3 stall":         true,
		"rows:3":               false,
	} {
		withBuffer(t, script, Options{RowCap: 3}, func(t *testing.T, f *fixture) {
			f.expect(10, "1,2,3", 0)
			rest, err := f.fetch(10)
			testkit.Must(t, err)
			testkit.Equal(t, rest, "")
			testkit.Equal(t, strings.Contains(fmt.Sprint(f.log), "cut at 3 rows"), cut)
		})
	}
}

func TestBadSourcesFailTheResult(t *testing.T) {
	for want, next := range map[string]source{
		"connection: EOF": func(context.Context) (engine.Batch, error) {
			return engine.Batch{}, fmt.Errorf("connection: %w", io.EOF)
		},
		"neither rows nor": func(context.Context) (engine.Batch, error) { return engine.Batch{}, nil },
		"do not match": func(context.Context) (engine.Batch, error) {
			return engine.Batch{Rows: arrowrows.Build(arrowrows.Strings("a", "b"), [][]any{{}})}, nil
		},
	} {
		info := engine.ResultInfo{Schema: arrowrows.Strings("a")}
		f := &fixture{t: t, Buffer: NewBuffer(info, Options{Budget: newBudget(t, Limits{})})}
		testkit.Fails(t, f.Fill(t.Context(), watched(next)), want)
		_, err := f.fetch(1)
		testkit.Fails(t, err, want)
	}
}

func TestAFetchOfNoRowsIsRefusedAndDoesNotPassForTheEnd(t *testing.T) {
	withBuffer(t, "rows:1", Options{}, func(t *testing.T, f *fixture) {
		_, err := f.fetch(0)
		testkit.Fails(t, err, "at least one row")
		f.expect(1, "1", 0)
	})
}
