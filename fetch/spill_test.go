package fetch

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/spill"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const mebibyte = 1 << 20

func (f *fixture) inMemory() int64 { return f.asCandidate().memory / mebibyte }

func (f *fixture) expectCount(from, to int) {
	f.t.Helper()
	for n := from; n <= to; n++ {
		f.expect(1, strconv.Itoa(n), 0)
	}
}

func TestAFullBudgetFlushesTheLargestUntilBelowHalf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := Options{Budget: newBudget(t, Limits{Memory: 9 * mebibyte})}
		small := fill(t, "wide:1", options)
		large := fill(t, "wide:1 wide:1 wide:1 wide:1", options)
		medium := fill(t, "wide:2", options)
		time.Sleep(activeTime)
		written := options.Budget.Usage().DiskWritten
		testkit.Equal(t, written, 0)
		last := fill(t, "wide:1 wide:1", options)
		testkit.Equal(t, []int64{small.inMemory(), medium.inMemory(), large.inMemory(), last.inMemory()}, []int64{1, 0, 0, 2})
		for _, file := range spillFiles(t, options.Budget) {
			info, err := os.Stat(file)
			testkit.Must(t, err)
			testkit.Equal(t, info.Mode().Perm(), 0o600)
		}
		large.expectCount(1, 4)
		large.expect(1, "", 0)
		medium.expect(5, "1,2", 0)
	})
}

func TestAStalledClientTakesOneWindowOfDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalls := 0
		f := fill(t, "wide:1 repeat", Options{
			Budget:  newBudget(t, Limits{IdleFlush: time.Minute}),
			Stalled: func() bool { stalls++; return stalls == 3 },
		})
		time.Sleep(59 * time.Second)
		testkit.Equal(t, f.inMemory(), 4)
		time.Sleep(time.Hour)
		testkit.Equal(t, []int64{f.inMemory(), f.engine.Batches.Load()}, []int64{0, 4})
		f.expectCount(1, 9)
		synctest.Wait()
		testkit.Equal(t, stalls, 3)
	})
}

func TestAClientThatKeepsUpNeverTouchesTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget(t, Limits{Memory: 3 * mebibyte, IdleFlush: time.Minute})
		f := fill(t, "endless sleep:1h wide:1 repeat", Options{Budget: budget, Rewind: 100 * mebibyte})
		for n := 1; n < 20; n++ {
			f.expect(1, strconv.Itoa(n), time.Hour)
		}
		written := budget.Usage().DiskWritten
		testkit.Equal(t, written, 0)
		testkit.Equal(t, f.inMemory() <= 3, true)
	})
}

func TestProducersStallDuringAFlushAndWakeWhenItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget(t, Limits{Memory: 5 * mebibyte, Disk: 1})
		large := fill(t, "wide:3 stall", Options{Budget: budget})
		large.flushLock <- struct{}{}
		time.Sleep(activeTime)
		other := fill(t, "wide:2 wide:1 stall", Options{Budget: budget})
		testkit.Equal(t, other.engine.Batches.Load(), 1)
		fill(t, "rows:1 rows:1", Options{Budget: budget}).expect(2, "1,2", 0)

		<-large.flushLock
		synctest.Wait()
		_, err := large.fetch(1)
		testkit.Fails(t, err, "fetch.disk")
		testkit.Equal(t, large.filled.Load(), true)
		other.expect(3, "1,2,3", 0)
	})
}

func TestAnIdleFlushThatFailsLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fill(t, "rows:2", Options{Budget: newBudget(t, Limits{Disk: 1, IdleFlush: time.Minute})})
		time.Sleep(time.Hour)
		f.expect(5, "1,2", 0)
	})
}

func TestRewind(t *testing.T) {
	withBuffer(t, "rows:3 rows:3 wide:1 wide:1 rows:2", Options{Rewind: 3 * mebibyte / 2}, func(t *testing.T, f *fixture) {
		move := func(direction Direction, maxRows int64, want string) {
			t.Helper()
			f.direction = direction
			f.expect(maxRows, want, 0)
		}
		move(Prior, 2, "1,2")
		move(Next, 2, "3,4")
		move(Next, 3, "5,6,7")
		move(Prior, 3, "2,3,4")
		move(Prior, 3, "1,2,3")
		move(First, 5, "1,2,3,4,5")
		move(Next, 3, "6,7,8")
		f.direction = First
		_, err := f.fetch(1)
		testkit.Fails(t, err, "before row 8", "tailgate.result.rewind (1536KiB)", "tailgate.result.spool")
		move(Next, 5, "9,10")
		move(Prior, 1, "8")
	})
}

func TestASpoolDrainsWithoutItsClientAndCanBeReadAgain(t *testing.T) {
	withBuffer(t, "wide:1 repeat", Options{Spool: true, RowCap: 30}, func(t *testing.T, f *fixture) {
		time.Sleep(capProbeTime)
		synctest.Wait()
		testkit.Equal(t, f.filled.Load(), true)
		testkit.Equal(t, f.asCandidate().memory, int64(0))
		f.expectCount(1, 30)
		f.direction = First
		f.expect(2, "1,2", 0)
		testkit.Equal(t, f.inMemory(), 0)
	})
}

func TestASpoolThatFillsItsQuotaFailsAfterItsRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fill(t, "wide:1 repeat", Options{Budget: newBudget(t, Limits{Disk: 13 * mebibyte}), Spool: true})
		// Its last rows are still in memory, and may take the last quarter.
		testkit.Must(t, f.flush(0, forMemory))
		f.expectCount(1, 12)
		_, err := f.fetch(1)
		testkit.Fails(t, err, "three quarters", "fetch.disk, which is 13MiB")
		testkit.Equal(t, f.Status().Drained, true)
	})
}

func TestALargeBatchIsReadBackAPageAtATime(t *testing.T) {
	withBuffer(t, "wide:40", Options{Spool: true}, func(t *testing.T, f *fixture) {
		onDisk := f.options.Budget.Usage().Disk
		testkit.Equal(t, []int64{int64(len(spillFiles(t, f.options.Budget))), onDisk / mebibyte}, []int64{40, 40})
		for range 20 {
			testkit.Must(t, f.Fetch(t.Context(), Request{MaxRows: 1000}, func(Page) (int, error) { return 1, nil }))
			testkit.Equal(t, f.inMemory() <= maxPageBytes/mebibyte, true)
		}
		f.expectCount(21, 40)
	})
}

func TestRowsKeptForRewindingMakeWayOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget(t, Limits{Memory: 5 * mebibyte, Disk: 6 * mebibyte, IdleFlush: time.Minute})
		hoarder := fill(t, "wide:4", Options{Budget: budget, Rewind: 1 << 40})
		hoarder.expectCount(1, 4)
		time.Sleep(time.Hour)
		testkit.Equal(t, len(spillFiles(t, budget)), 4)
		fill(t, "wide:5", Options{Budget: budget}).expectCount(1, 5)
		hoarder.expect(1, "", 0)
	})
}

func TestADamagedFileFailsOnlyItsResult(t *testing.T) {
	for want, damage := range map[string]func(path string, content []byte) error{
		"checksum": func(path string, content []byte) error {
			content[len(content)/2] ^= 1
			return os.WriteFile(path, content, 0o600)
		},
		"is damaged":   func(path string, content []byte) error { return os.Truncate(path, int64(len(content)-9)) },
		"no such file": func(path string, _ []byte) error { return os.Remove(path) },
	} {
		synctest.Test(t, func(t *testing.T) {
			options := Options{Budget: newBudget(t, Limits{}), Spool: true}
			f, other := fill(t, "wide:1 wide:1 wide:1", options), fill(t, "rows:2", options)
			path := spillFiles(t, options.Budget)[1]
			content, err := os.ReadFile(path)
			testkit.Must(t, errors.Join(err, damage(path, content)))
			f.expect(1, "1", 0)
			for range 2 {
				_, err = f.fetch(1)
				testkit.Fails(t, err, "cannot be read back", want)
			}
			other.expect(2, "1,2", 0)
		})
	}
}

func TestADiskThatCannotBeWrittenFailsTheResultWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget(t, Limits{Memory: mebibyte})
		testkit.Must(t, os.Remove(budget.limits.Directory))
		_, err := fill(t, "wide:2", Options{Budget: budget}).fetch(1)
		testkit.Fails(t, err, "cannot be written to disk", "no such file")
	})
}

func TestLeftoversAreSwept(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"7" + spill.Extension, "lost+found"} {
		testkit.Must(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	testkit.Equal(t, len(spillFiles(t, newBudget(t, Limits{Directory: directory}))), 0)
	_, err := os.Stat(filepath.Join(directory, "lost+found"))
	testkit.Must(t, err)
}

func TestRandomSchedulesDeliverTheRightRowsAndFreeEveryByte(t *testing.T) {
	spilled := int64(0)
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			budget := newBudget(t, Limits{Memory: 20_000, IdleFlush: 2 * time.Second})
			var results sync.WaitGroup
			for i := range uint64(4) {
				results.Go(func() { readAtRandom(t, budget, allocator, seed*4+i) })
			}
			results.Wait()
			synctest.Wait()
			allocator.AssertSize(t, 0)
			written := budget.Usage().DiskWritten
			spilled += written
		})
	}
	testkit.Equal(t, spilled > mebibyte, true)
}

// readAtRandom reads a result whose rows are their own offsets.
func readAtRandom(t *testing.T, budget *Budget, allocator memory.Allocator, seed uint64) {
	const total = 500
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	producer, consumer := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	options := Options{Budget: budget, Rewind: consumer.Int64N(5000), Spool: seed%4 == 0}
	buffer := NewBuffer(engine.ResultInfo{Schema: schema}, options)
	defer buffer.Abort(io.EOF)
	go func() {
		var made int64
		_ = buffer.Fill(t.Context(), func(context.Context) (engine.Batch, error) {
			<-time.After(time.Duration(producer.IntN(2)*producer.IntN(2)*producer.IntN(7)) * time.Second)
			if made == total {
				return engine.Batch{}, io.EOF
			}
			builder := array.NewRecordBuilder(allocator, schema)
			defer builder.Release()
			for end := min(made+1+producer.Int64N(20), total); made < end; made++ {
				builder.Field(0).(*array.Int64Builder).Append(made)
			}
			return engine.Batch{Rows: builder.NewRecordBatch()}, nil
		})
	}()
	errEncoding := errors.New("encoding failed")
	var next, pageStart int64
	for ended := false; !ended; {
		<-time.After(time.Duration(consumer.IntN(4)) * time.Second)
		request, want := Request{MaxRows: 1 + consumer.Int64N(30)}, next
		if dice := consumer.IntN(200); dice == 0 {
			request.Direction, want = First, 0
		} else if dice < 15 {
			request.Direction, want = Prior, max(0, pageStart-request.MaxRows)
		}
		ctx, cancel := WithTimeout(t.Context(), 5*time.Second)
		err := buffer.Fetch(ctx, request, func(page Page) (int, error) {
			var values []int64
			for _, batch := range page.Batches {
				values = append(values, batch.Column(0).(*array.Int64).Values()...)
			}
			for i, value := range append(values, want+int64(len(values))) {
				testkit.Equal(t, value, page.Offset+int64(i))
			}
			if ended = len(values) == 0; ended || consumer.IntN(10) == 0 {
				return len(values), errEncoding
			}
			taken := 1 + consumer.IntN(len(values))
			pageStart, next = want, want+int64(taken)
			return taken, nil
		})
		cancel()
		if err != nil && !errors.Is(err, ErrTimeout) && !errors.Is(err, errEncoding) {
			testkit.Fails(t, err, "Cannot rewind")
			testkit.Equal(t, request.Direction != Next && !options.Spool, true)
		}
	}
	testkit.Equal(t, next, total)
}
