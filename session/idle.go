package session

import (
	"sync"
	"time"
)

// timeouts say when a session and its operations expire. Zero is never.
type timeouts struct {
	idle, operationIdle time.Duration
	// disconnected replaces idle while no connection that has used the session is open.
	disconnected time.Duration
}

// idleTimer calls expire after a timeout with no activity. A call in progress, such as
// a waiting fetch, is activity throughout.
// Activity only notes the time, which is cheap. The timer compares that when it fires, and is then set again.
type idleTimer struct {
	expire func()

	mu       sync.Mutex
	timeout  time.Duration
	lastUsed time.Time
	// holds counts the calls in progress.
	holds   int
	timer   *time.Timer
	stopped bool
}

// setTimeout starts the count again, with a new timeout. Zero is none.
func (t *idleTimer) setTimeout(timeout time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timeout = timeout
	t.lastUsed = time.Now()
	t.arm(timeout)
}

// arm makes check run after the given time, unless there is no timeout. It needs t.mu.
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

// elapsed returns the time since the last activity, which is zero during a call.
func (t *idleTimer) elapsed() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.holds > 0 || t.lastUsed.IsZero() {
		return 0
	}
	return time.Since(t.lastUsed)
}

// touch notes activity.
func (t *idleTimer) touch() { t.addHolds(0) }

// hold notes activity that lasts until release is called.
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
