package login

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// pace says how the attempts under one key are slowed.
type pace struct {
	// turns is how many are checked at once, and free how many failures cost nothing.
	turns, free int
	// The delay doubles with each further failure. One failure is forgotten in each forgiveness.
	firstDelay, longestDelay, forgiveness time.Duration
}

// No count is kept for a user alone, so nobody can slow a login from another address.
// An address gets the gentler pace, since a whole office may share one.
var (
	userAtAddress = pace{turns: 2, free: 2, firstDelay: 250 * time.Millisecond, longestDelay: 8 * time.Second, forgiveness: time.Minute}
	wholeAddress  = pace{turns: 4, free: 20, firstDelay: 50 * time.Millisecond, longestDelay: time.Second, forgiveness: 10 * time.Second}
)

const (
	maxTallies = 50_000
	// maxExcess bounds the failures that count beyond the free ones, and so the time until all are forgotten.
	maxExcess = 15
)

// throttle makes an attempt wait before its check. A wait after it could be skipped, by hanging up or by guessing in parallel.
type throttle struct {
	mu      sync.Mutex
	tallies map[string]*tally
}

type tally struct {
	pace
	turn chan struct{}
	// These are guarded by throttle.mu. The failures are all forgotten at clearAt.
	users   int
	clearAt time.Time
}

func newThrottle() *throttle { return &throttle{tallies: map[string]*tally{}} }

// originOf takes a /64 for one address, since any IPv6 host can have them all.
func originOf(address string) string {
	parsed, err := netip.ParseAddrPort(address)
	if host := parsed.Addr().Unmap(); err == nil && host.Is6() {
		return netip.PrefixFrom(host.WithZone(""), 64).Masked().String()
	} else if err == nil {
		return host.String()
	}
	return address
}

// run fails only if ctx ends before the attempt's turn.
func (t *throttle) run(ctx context.Context, address, user string, attempt func() (failed bool)) error {
	origin := originOf(address)
	// A directory ignores letter case and spaces.
	own := t.take(fmt.Sprintf("%s %.64s", origin, strings.ToLower(strings.Join(strings.Fields(user), ""))), userAtAddress)
	shared := t.take(origin, wholeAddress)
	defer t.putBack(own, shared)
	for _, each := range []*tally{own, shared} {
		select {
		case each.turn <- struct{}{}:
			defer func() { <-each.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if delay := t.delay(each); delay > 0 {
			if await.Sleep(ctx, delay) != nil {
				return ctx.Err()
			}
		}
	}
	// A success clears nothing: a guesser with a token or an account of its own could have one at any time.
	if attempt() {
		t.count(own, shared)
	}
	return nil
}

func (t *throttle) take(key string, p pace) *tally {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tallies[key] == nil {
		if now := time.Now(); len(t.tallies) >= maxTallies {
			maps.DeleteFunc(t.tallies, func(_ string, old *tally) bool {
				return old.users == 0 && (old.clearAt.Before(now) || len(t.tallies) > maxTallies/4*3)
			})
		}
		t.tallies[key] = &tally{pace: p, turn: make(chan struct{}, p.turns)}
	}
	t.tallies[key].users++
	return t.tallies[key]
}

func (t *throttle) putBack(tallies ...*tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, each := range tallies {
		each.users--
	}
}

func (t *throttle) delay(each *tally) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if excess := each.failures() - each.free; excess > 0 {
		return min(each.firstDelay<<(excess-1), each.longestDelay)
	}
	return 0
}

func (t *throttle) count(tallies ...*tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, each := range tallies {
		each.clearAt = time.Now().Add(time.Duration(min(each.failures()+1, each.free+maxExcess)) * each.forgiveness)
	}
}

func (t *tally) failures() int {
	left := max(time.Until(t.clearAt), 0)
	return int((left + t.forgiveness - 1) / t.forgiveness)
}
