package await

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestPollsSlowDownWithTheTimeIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for idle, want := range map[time.Duration]time.Duration{
			0:                     time.Millisecond,
			80 * time.Millisecond: 10 * time.Millisecond,
			time.Hour:             50 * time.Millisecond,
		} {
			before := time.Now()
			testkit.Must(t, NextPoll(t.Context(), before.Add(-idle), 50*time.Millisecond))
			testkit.Equal(t, time.Since(before), want)
		}
	})
}

func TestDetachedWorkIsHandedOverOrDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		var owner sync.WaitGroup
		var discarded []time.Duration
		run := func(length time.Duration) (time.Duration, error) {
			work := func() (time.Duration, error) { return length, Sleep(t.Context(), length) }
			return Detached(ctx, &owner, 2*time.Second, work, func(late time.Duration) { discarded = append(discarded, late) })
		}
		value, err := run(time.Second)
		testkit.Equal(t, value, time.Second)
		testkit.Equal(t, err, nil)
		_, err = run(3 * time.Second)
		testkit.Equal(t, err, context.Canceled)
		owner.Wait()
		testkit.Equal(t, discarded, []time.Duration{3 * time.Second})
	})
}
