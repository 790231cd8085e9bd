package duck

import (
	"context"
	"time"

	bindings "github.com/duckdb/duckdb-go-bindings"
)

const (
	// An interrupt aborts an open transaction, so a call that is about to return anyway gets the time to.
	interruptDelay = 100 * time.Millisecond
	// An interrupt that comes before DuckDB has started is lost, so it is repeated.
	interruptInterval = 2 * time.Millisecond
)

// interruptUntil interrupts the connection's query, unless returned closes first.
func (c *Conn) interruptUntil(returned <-chan struct{}, delay time.Duration) {
	for ; ; delay = interruptInterval {
		select {
		case <-returned:
			return
		case <-time.After(delay):
			bindings.Interrupt(c.handle)
		}
	}
}

// interruptSoon interrupts the query unless stop is called in time. stop waits for the interrupter.
func (c *Conn) interruptSoon() (stop func()) {
	returned, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(interruptDelay, func() {
		defer close(stopped)
		c.interruptUntil(returned, 0)
	})
	return func() {
		close(returned)
		if !timer.Stop() {
			<-stopped
		}
	}
}

// interruptible runs call, and interrupts it when ctx ends.
func (c *Conn) interruptible(ctx context.Context, call func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	returned, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		c.interruptUntil(returned, interruptDelay)
	})
	err := call()
	close(returned)
	if !stop() {
		<-stopped
		if err != nil {
			return context.Cause(ctx)
		}
	}
	return err
}
