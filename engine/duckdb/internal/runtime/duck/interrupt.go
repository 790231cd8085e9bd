package duck

import (
	"context"
	"time"

	bindings "github.com/duckdb/duckdb-go-bindings"
)

const (
	// interruptDelay is how long a call gets to return by itself, since an interrupt aborts an open transaction.
	interruptDelay = 100 * time.Millisecond
	// interruptInterval is how often the interrupt is repeated, since one that comes before DuckDB has started is lost.
	interruptInterval = 2 * time.Millisecond
)

// interruptible runs a call into DuckDB, and interrupts it when ctx ends. A call that then fails gives ctx's cause.
func (c *Conn) interruptible(ctx context.Context, call func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	returned := make(chan struct{})
	interrupterDone := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupterDone)
		c.interruptUntil(returned, interruptDelay)
	})
	err := call()
	close(returned)
	stoppedInTime := stop()
	if stoppedInTime {
		return err
	}
	// A late interrupt must not hit the connection's next call.
	<-interrupterDone
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

// interruptSoon interrupts the connection's query unless stop is called within interruptDelay.
// No interrupt comes after stop has returned.
func (c *Conn) interruptSoon() (stop func()) {
	returned := make(chan struct{})
	interrupterDone := make(chan struct{})
	timer := time.AfterFunc(interruptDelay, func() {
		defer close(interrupterDone)
		c.interruptUntil(returned, 0)
	})
	return func() {
		close(returned)
		stoppedInTime := timer.Stop()
		if !stoppedInTime {
			<-interrupterDone
		}
	}
}

// interruptUntil waits for the delay, and then interrupts the connection's query again and again until returned closes.
func (c *Conn) interruptUntil(returned <-chan struct{}, delay time.Duration) {
	for {
		select {
		case <-returned:
			return
		case <-time.After(delay):
			bindings.Interrupt(c.handle)
			delay = interruptInterval
		}
	}
}
