package login

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// backoff says how the attempts that share a counter are slowed.
type backoff struct {
	// concurrency is how many attempts are checked at once.
	concurrency int64
	// freeFailures is how many failures cause no delay.
	freeFailures int
	// The delay starts at firstDelay, and doubles with each further failure up to longestDelay.
	firstDelay, longestDelay time.Duration
	// forgetEvery is the time in which one failure is forgotten.
	forgetEvery time.Duration
}

// Each attempt counts for its user at its address, and for the whole address.
// No count is kept for a user alone, so nobody can slow a login from another address.
// The address is slowed more gently, since a whole office may share one.
var (
	userAtAddress = backoff{
		concurrency:  2,
		freeFailures: 2,
		firstDelay:   250 * time.Millisecond,
		longestDelay: 8 * time.Second,
		forgetEvery:  time.Minute,
	}
	wholeAddress = backoff{
		concurrency:  4,
		freeFailures: 20,
		firstDelay:   50 * time.Millisecond,
		longestDelay: time.Second,
		forgetEvery:  10 * time.Second,
	}
)

const (
	maxCounters = 50_000
	// maxExcessFailures bounds the failures that count beyond the free ones, and so the time until all are forgotten.
	maxExcessFailures = 15
)

// throttle slows the guessing of passwords. It makes an attempt wait before its check,
// because a wait after it could be skipped, by hanging up or by guessing in parallel.
type throttle struct {
	mu       sync.Mutex
	counters map[string]*failureCounter
}

// failureCounter counts the recent failures of one address, or of one user at one address.
type failureCounter struct {
	backoff
	// slots is held by each attempt that is waiting out its delay or being checked.
	slots *semaphore.Weighted

	// throttle.mu guards the rest.

	// attempts counts those that are using the counter, which must not be evicted meanwhile.
	attempts int
	// clearAt is when all failures will have been forgotten. Their number follows from it.
	clearAt time.Time
}

func newThrottle() *throttle { return &throttle{counters: map[string]*failureCounter{}} }

// originOf returns what counts as a client's address: its host, or for IPv6 its /64, since any host can have all that.
func originOf(address string) string {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return address
	}
	host := parsed.Addr().Unmap()
	if host.Is6() {
		return netip.PrefixFrom(host.WithZone(""), 64).Masked().String()
	}
	return host.String()
}

// run calls attempt once it has waited for its turn and its delay, and counts it if it fails.
// It returns an error only if ctx ends before that turn.
func (t *throttle) run(ctx context.Context, address, user string, attempt func() (failed bool)) error {
	origin := originOf(address)
	// A directory ignores letter case and spaces, so a guesser must gain nothing by varying them.
	name := strings.ToLower(strings.Join(strings.Fields(user), ""))
	counters := []*failureCounter{
		t.acquire(fmt.Sprintf("%s %.64s", origin, name), userAtAddress),
		t.acquire(origin, wholeAddress),
	}
	defer t.release(counters)
	for _, counter := range counters {
		if err := counter.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer counter.slots.Release(1)
		if delay := t.delay(counter); delay > 0 {
			if err := await.Sleep(ctx, delay); err != nil {
				return err
			}
		}
	}
	failed := attempt()
	// A success clears nothing: a guesser with a token or an account of its own could have one at any time.
	if failed {
		t.countFailure(counters)
	}
	return nil
}

// acquire returns the counter for a key, which it creates if need be, and keeps it from eviction until release.
func (t *throttle) acquire(key string, b backoff) *failureCounter {
	t.mu.Lock()
	defer t.mu.Unlock()
	counter := t.counters[key]
	if counter == nil {
		if len(t.counters) >= maxCounters {
			t.evict()
		}
		counter = &failureCounter{backoff: b, slots: semaphore.NewWeighted(b.concurrency)}
		t.counters[key] = counter
	}
	counter.attempts++
	return counter
}

// evict drops unused counters: all that have no failures, and others until a quarter of the room is free.
// The caller holds mu.
func (t *throttle) evict() {
	now := time.Now()
	maps.DeleteFunc(t.counters, func(_ string, counter *failureCounter) bool {
		return counter.attempts == 0 && (counter.clearAt.Before(now) || len(t.counters) > maxCounters/4*3)
	})
}

func (t *throttle) release(counters []*failureCounter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, counter := range counters {
		counter.attempts--
	}
}

// delay returns how long the next attempt on a counter must wait.
func (t *throttle) delay(counter *failureCounter) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	excess := counter.failures() - counter.freeFailures
	if excess <= 0 {
		return 0
	}
	return min(counter.firstDelay<<(excess-1), counter.longestDelay)
}

func (t *throttle) countFailure(counters []*failureCounter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, counter := range counters {
		failures := min(counter.failures()+1, counter.freeFailures+maxExcessFailures)
		counter.clearAt = time.Now().Add(time.Duration(failures) * counter.forgetEvery)
	}
}

// failures returns how many failures are not yet forgotten. The caller holds throttle.mu.
func (c *failureCounter) failures() int {
	left := max(time.Until(c.clearAt), 0)
	return int((left + c.forgetEvery - 1) / c.forgetEvery)
}
