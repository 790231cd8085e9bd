package session

import (
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// errQueryTimeout is final, so its SQLSTATE is not the fetch timeout's, on which clients retry.
var errQueryTimeout error = &engine.Error{Class: engine.Timeout, Code: 50002, Message: "Query timed out"}

// queryClock enforces the query timeout, and can be paused while a result waits for its client.
// Only the operation's goroutine uses it.
type queryClock struct {
	// timer is nil where there is no timeout.
	timer     *time.Timer
	left      time.Duration
	resumedAt time.Time
	running   bool
}

// startQueryClock calls expire once the clock has run for timeout. Zero is no timeout.
func startQueryClock(timeout time.Duration, expire func(cause error)) *queryClock {
	if timeout <= 0 {
		return &queryClock{}
	}
	timer := time.AfterFunc(timeout, func() { expire(fmt.Errorf("%w after %s", errQueryTimeout, timeout)) })
	return &queryClock{timer: timer, left: timeout, resumedAt: time.Now(), running: true}
}

func (c *queryClock) pause() {
	if !c.running {
		return
	}
	c.timer.Stop()
	c.left -= time.Since(c.resumedAt)
	c.running = false
}

func (c *queryClock) resume() {
	if c.timer == nil || c.running {
		return
	}
	c.resumedAt = time.Now()
	c.running = true
	c.timer.Reset(c.left)
}
