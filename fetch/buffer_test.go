package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testkit"
)

type fixture struct {
	*Buffer
	t       *testing.T
	engine  *fakeengine.Engine
	log     []string
	timeout time.Duration
}

// withBuffer runs test on a fake clock, with a buffer that is being filled by script.
func withBuffer(t *testing.T, script string, options Options, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, engine: &fakeengine.Engine{}}
		session, _ := f.engine.Open(t.Context(), engine.SessionInfo{})
		result, err := session.Execute(t.Context(), engine.Request{SQL: script})
		testkit.Must(t, err)
		if options.Budget == nil {
			options.Budget = NewBudget(1 << 30)
		}
		options.Log = func(line string) { f.log = append(f.log, line) }
		f.Buffer = NewBuffer(result.Info(), options)
		go func() { _ = f.Fill(t.Context(), result.Next) }()
		synctest.Wait()
		test(t, f)
		f.Abort(errors.New("test over"))
		testkit.Equal(t, options.Budget.Used(), 0)
	})
}

// fetch returns the rows with commas between them.
func (f *fixture) fetch(maxRows int64) (string, error) {
	var rows []string
	ctx, cancel := WithTimeout(f.t.Context(), f.timeout)
	defer cancel()
	err := f.Fetch(ctx, Request{MaxRows: maxRows}, func(page Page) (int, error) {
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
	withBuffer(t, "empty sleep:100h empty rows:1 stall", Options{}, func(_ *testing.T, f *fixture) { f.expect(10, "1", 100*time.Hour) })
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
		testkit.Must(t, f.ReachedFailure())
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
		budget  int64
		batches int64
	}{{"wide:1 repeat", 1 << 30, 4}, {"endless wide:1 repeat", 1 << 30, 1}, {"wide:1 repeat", 2 << 20, 2}, {"wide:1 repeat", 0, 1}} {
		withBuffer(t, c.script, Options{Budget: NewBudget(c.budget)}, func(t *testing.T, f *fixture) {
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
	for script, cut := range map[string]bool{"rows:2 rows:2": true, "rows:3 rows:1": true, "endless rows:3 stall": true, "rows:3 stall": true, "rows:3": false} {
		withBuffer(t, script, Options{RowCap: 3}, func(t *testing.T, f *fixture) {
			f.expect(10, "1,2,3", 0)
			rest, err := f.fetch(10)
			testkit.Must(t, err)
			testkit.Equal(t, rest, "")
			testkit.Equal(t, strings.Contains(fmt.Sprint(f.log), "cut at 3 rows"), cut)
		})
	}
}

func TestFromStartWorksOnlyBeforeTheFirstRow(t *testing.T) {
	withBuffer(t, "rows:2", Options{}, func(t *testing.T, f *fixture) {
		takeOne := func(Page) (int, error) { return 1, nil }
		testkit.Must(t, f.Fetch(t.Context(), Request{MaxRows: 5, FromStart: true}, takeOne))
		testkit.Fails(t, f.Fetch(t.Context(), Request{MaxRows: 5, FromStart: true}, takeOne), "Cannot rewind")
		f.expect(5, "2", 0)
	})
}

func TestBadSourcesFailTheResult(t *testing.T) {
	for want, source := range map[string]Source{
		"connection: EOF": func(context.Context) (engine.Batch, error) {
			return engine.Batch{}, fmt.Errorf("connection: %w", io.EOF)
		},
		"neither rows nor": func(context.Context) (engine.Batch, error) { return engine.Batch{}, nil },
		"do not match": func(context.Context) (engine.Batch, error) {
			return engine.Batch{Rows: arrowrows.Build(arrowrows.Strings("a", "b"), [][]any{{}})}, nil
		},
	} {
		f := &fixture{t: t, Buffer: NewBuffer(engine.ResultInfo{Schema: arrowrows.Strings("a")}, Options{Budget: NewBudget(1)})}
		testkit.Fails(t, f.Fill(t.Context(), source), want)
		_, err := f.fetch(1)
		testkit.Fails(t, err, want)
	}
}

func TestRandomSchedulesDeliverEachRowOnceAndFreeEveryByte(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			producer, consumer := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			buffer := NewBuffer(engine.ResultInfo{Schema: schema}, Options{Budget: NewBudget(3000)})
			var made, seen int64
			go func() {
				_ = buffer.Fill(t.Context(), func(context.Context) (engine.Batch, error) {
					<-time.After(time.Duration(producer.IntN(3)*producer.IntN(6)) * time.Second)
					if made > 500 {
						return engine.Batch{}, io.EOF
					}
					builder := array.NewRecordBuilder(allocator, schema)
					defer builder.Release()
					for range 1 + producer.IntN(20) {
						builder.Field(0).(*array.Int64Builder).Append(made)
						made++
					}
					return engine.Batch{Rows: builder.NewRecordBatch()}, nil
				})
			}()
			errEncoding := errors.New("encoding failed")
			for ended := false; !ended; {
				<-time.After(time.Duration(consumer.IntN(2)) * time.Second)
				ctx, cancel := WithTimeout(t.Context(), 5*time.Second)
				err := buffer.Fetch(ctx, Request{MaxRows: 1 + consumer.Int64N(30)}, func(page Page) (int, error) {
					testkit.Equal(t, page.Offset, seen)
					var values []int64
					for _, batch := range page.Batches {
						values = append(values, batch.Column(0).(*array.Int64).Values()...)
					}
					if ended = len(values) == 0; ended || consumer.IntN(10) == 0 {
						return len(values), errEncoding
					}
					values = values[:1+consumer.IntN(len(values))]
					for _, value := range values {
						testkit.Equal(t, value, seen)
						seen++
					}
					return len(values), nil
				})
				cancel()
				if !errors.Is(err, ErrTimeout) && !errors.Is(err, errEncoding) {
					testkit.Must(t, err)
				}
			}
			testkit.Equal(t, seen, made)
			allocator.AssertSize(t, 0)
		})
	}
}
