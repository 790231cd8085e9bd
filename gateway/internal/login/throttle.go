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
	// regularFor is how long a name counts as a regular of the address from which it has logged in.
	regularFor = 7 * 24 * time.Hour
)

// throttle slows the guessing of passwords, in ways that neither hanging up nor guessing in parallel can skip.
//
// After failures under one name, each attempt with that name waits before its check. Failures under other names must
// not cost a good login that time. So at the address only an attempt that has failed waits, and keeps its slot
// meanwhile, even if its client leaves.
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
	// regularUntil is set for a name that has logged in from the address.
	regularUntil time.Time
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

// plainName drops letter case and spaces. A directory ignores them, so a guesser must gain nothing by varying them.
func plainName(user string) string { return strings.ToLower(strings.Join(strings.Fields(user), "")) }

// run calls attempt, which returns whom it has let in, once it has had its turn. It counts one that fails.
// It returns an error only if ctx ends before that turn.
func (t *throttle) run(ctx context.Context, address, user string, attempt func() (admitted string, ok bool)) error {
	origin := originOf(address)
	name := plainName(user)
	ofName := t.acquire(fmt.Sprintf("%s %.64s", origin, name), userAtAddress)
	ofAddress := t.acquire(origin, wholeAddress)
	counters := []*failureCounter{ofName, ofAddress}
	defer t.release(counters)

	// A token comes without a name, and the tokens of different people must not count as one user's.
	if name != "" {
		if err := ofName.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer ofName.slots.Release(1)
		if delay := t.delay(ofName); delay > 0 {
			if err := await.Sleep(ctx, delay); err != nil {
				return err
			}
		}
	}
	// A regular does not queue behind a flood of others' failures. That gives a guesser a try a minute at the name.
	freeSlot := func() {}
	if name == "" || !t.isRegular(ofName) {
		if err := ofAddress.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		freeSlot = func() { ofAddress.slots.Release(1) }
	}
	var penalty time.Duration
	defer func() { servePenalty(ctx, penalty, freeSlot) }()

	admitted, ok := attempt()
	if !ok {
		penalty = t.delay(ofAddress)
		t.countFailure(counters)
		return nil
	}
	// A success clears nothing: a guesser with a token or an account of its own could have one at any time.
	if plainName(admitted) == name {
		t.noteRegular(ofName)
	}
	return nil
}

// servePenalty calls freeSlot once the penalty is over. It waits for that, unless ctx ends first.
func servePenalty(ctx context.Context, penalty time.Duration, freeSlot func()) {
	end := time.Now().Add(penalty)
	if penalty > 0 && await.Sleep(ctx, penalty) != nil {
		time.AfterFunc(time.Until(end), freeSlot)
		return
	}
	freeSlot()
}

// isRegular reports whether a name has logged in from its address lately, and has no failures there.
func (t *throttle) isRegular(ofName *failureCounter) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(ofName.regularUntil) && ofName.failures() == 0
}

func (t *throttle) noteRegular(ofName *failureCounter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ofName.regularUntil = time.Now().Add(regularFor)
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

// evict drops unused counters: all that hold nothing, and others until a quarter of the room is free.
// The caller holds mu.
func (t *throttle) evict() {
	now := time.Now()
	maps.DeleteFunc(t.counters, func(_ string, counter *failureCounter) bool {
		isEmpty := counter.clearAt.Before(now) && counter.regularUntil.Before(now)
		return counter.attempts == 0 && (isEmpty || len(t.counters) > maxCounters/4*3)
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
