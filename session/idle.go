package session

import (
	"sync"
	"time"
)

// lifetime holds a session's three timeouts. Zero is never.
type lifetime struct{ idle, operationIdle, disconnected time.Duration }

// idleTimer calls expire after a timeout with no activity. A call in progress, such as
// a waiting fetch, is activity throughout. Activity does not reset the timer, which looks when it fires.
type idleTimer struct {
	expire func()

	mu       sync.Mutex
	timeout  time.Duration
	lastUsed time.Time
	holds    int
	timer    *time.Timer
	stopped  bool
}

func (t *idleTimer) setTimeout(timeout time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timeout, t.lastUsed = timeout, time.Now()
	t.arm(timeout)
}

func (t *idleTimer) arm(after time.Duration) {
	if t.timer != nil {
		t.timer.Stop()
	}
	if t.timeout > 0 && !t.stopped {
		t.timer = time.AfterFunc(after, t.check)
	}
}

func (t *idleTimer) check() {
	t.mu.Lock()
	left := t.timeout
	if t.holds == 0 {
		left -= time.Since(t.lastUsed)
	}
	expired := left <= 0 && t.timeout > 0 && !t.stopped
	if !expired {
		t.arm(left)
	}
	t.mu.Unlock()
	if expired {
		t.expire()
	}
}

// elapsed is zero during a call.
func (t *idleTimer) elapsed() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.holds > 0 || t.lastUsed.IsZero() {
		return 0
	}
	return time.Since(t.lastUsed)
}

func (t *idleTimer) touch() { t.addHolds(0) }

func (t *idleTimer) hold() (release func()) {
	t.addHolds(1)
	return func() { t.addHolds(-1) }
}

func (t *idleTimer) addHolds(delta int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds += delta
	t.lastUsed = time.Now()
}

func (t *idleTimer) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.arm(0)
}
