package fetch

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// pulled returns how many batches the engine has given, once all has come to rest.
func (f *fixture) pulled() int64 {
	synctest.Wait()
	return f.engine.Batches.Load()
}

func TestAResultOnDemandIsNotReadAhead(t *testing.T) {
	for _, options := range []Options{{Rewind: 1 << 20}, {Spool: true, RowCap: 100}} {
		withBuffer(t, "endless on-demand rows:2 repeat", options, func(t *testing.T, f *fixture) {
			testkit.Equal(t, f.pulled(), 0)
			f.expect(1, "1", 0)
			f.expect(10, "2", 0)
			testkit.Equal(t, f.pulled(), 1)
			f.direction = First
			f.expect(10, "1,2", 0)
			testkit.Equal(t, f.pulled(), 1)
			f.direction = Next
			f.expect(10, "3,4", 0)
			testkit.Equal(t, f.pulled(), 2)
		})
	}
}

func TestABatchOnDemandThatComesAfterTheTimeoutIsKept(t *testing.T) {
	withBuffer(t, "endless on-demand empty sleep:25s rows:1 repeat", Options{}, func(t *testing.T, f *fixture) {
		f.timeout = 10 * time.Second
		for range 2 {
			_, err := f.fetch(10)
			testkit.Equal(t, errors.Is(err, ErrTimeout), true)
		}
		<-time.After(time.Hour)
		f.timeout = 0
		f.expect(10, "1", 0)
		f.expect(10, "2", 25*time.Second)
	})
}

func TestAResultOnDemandStallsAndEnds(t *testing.T) {
	stalls := make(chan struct{}, 1)
	stalled := func() bool {
		stalls <- struct{}{}
		return true
	}
	withBuffer(t, "on-demand rows:1", Options{Stalled: stalled}, func(t *testing.T, f *fixture) {
		<-time.After(2 * stallTime)
		testkit.Equal(t, len(stalls), 1)
		f.expect(10, "1", 0)
		f.expect(10, "", 0)
	})
}
