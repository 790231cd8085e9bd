package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// takeoverTime is how long an operation outlives its last connection, for another one to go on with it.
	takeoverTime = 400 * time.Millisecond
	// verdictTime is how long an engine gets to say whether a write that was stopped took effect after all.
	verdictTime = 3 * time.Second
)

var (
	errCancelled        = engine.Errorf(engine.Cancelled, "The query was cancelled")
	errDisconnected     = engine.Errorf(engine.Cancelled, "The query was cancelled because its client disconnected")
	errPageLost         = engine.Errorf(engine.Cancelled, "The query was cancelled because a page of its rows could not be sent to the client")
	errOperationClosed  = engine.Errorf(engine.Cancelled, "The operation was closed")
	errOperationExpired = engine.Errorf(engine.Cancelled, "The operation expired")
)

// Cancel stops the work and fails every fetch. It waits for nothing.
// A write that takes effect all the same ends as Finished, so that nobody repeats it.
func (o *Operation) Cancel() { o.stop(errCancelled) }

// LosePage is Cancel, for when rows that were fetched have not reached the client.
func (o *Operation) LosePage() { o.stop(errPageLost) }

// Close cancels the operation, forgets its handle, and waits until the engine has stopped.
func (o *Operation) Close(ctx context.Context) error {
	o.end(errOperationClosed)
	return wait(ctx, o.done)
}

func (o *Operation) end(cause error) {
	o.session.forget(o)
	o.told.Store(true)
	o.idle.stop()
	o.stop(cause)
	o.log.close()
}

func (o *Operation) stop(cause error) {
	o.mu.Lock()
	o.interrupt(cause)
	buffer := o.buffer
	if buffer != nil {
		o.changeState(stateAfter(cause), cause)
	}
	cause = o.status.Err
	o.mu.Unlock()
	// Removing its files may take a while, and status calls must not wait for that.
	if buffer != nil {
		buffer.Abort(cause)
	}
}

// timeOut differs from stop in that the rows that are already buffered still go first.
func (o *Operation) timeOut(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.interrupt(cause)
}

// interrupt needs o.mu. Only a write waits for the engine's answer before it leaves Running.
func (o *Operation) interrupt(cause error) {
	first := o.ctx.Err() == nil
	o.cancel(cause)
	switch {
	case o.status.State != Running:
	case !o.mayWrite:
		o.changeState(stateAfter(cause), cause)
	case first:
		o.verdict = time.AfterFunc(verdictTime, func() {
			o.failIfRunning(fmt.Errorf("%w, but the engine has not confirmed that: it may still take effect", cause))
		})
	}
}

// abandon stops the work if no other connection wants it. A result that is complete stays, for it costs no work.
func (o *Operation) abandon(gone ...*Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.readers)
	for _, client := range gone {
		delete(o.readers, client)
	}
	if len(o.readers) == before || !o.isAbandoned() {
		return
	}
	time.AfterFunc(takeoverTime, func() {
		o.mu.Lock()
		abandoned := o.isAbandoned()
		o.mu.Unlock()
		if abandoned {
			o.stop(errDisconnected)
		}
	})
}

func (o *Operation) isAbandoned() bool { return len(o.readers) == 0 && o.ctx.Err() == nil }

func stateAfter(err error) State {
	if known, ok := errors.AsType[*engine.Error](err); ok && known.Class == engine.Cancelled {
		return Cancelled
	} else if errors.Is(err, errQueryTimeout) {
		return TimedOut
	}
	return Failed
}

func (o *Operation) fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changeState(stateAfter(err), err)
}

func (o *Operation) failIfRunning(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.status.State == Running {
		o.changeState(stateAfter(err), err)
	}
}

// changeState needs o.mu, and reports whether the change was legal.
func (o *Operation) changeState(next State, err error) bool {
	if !o.status.State.canBecome(next) {
		return false
	}
	if o.status.State == Running {
		o.status.Completed = time.Now()
		close(o.ready)
	}
	if o.verdict != nil {
		o.verdict.Stop()
	}
	o.status.State, o.status.Err = next, err
	return true
}

// queuedFirst stops those that wait before the rest, or the end of another would admit them.
func queuedFirst(operations []*Operation, stop func(*Operation)) {
	var rest []*Operation
	for _, o := range operations {
		if o.Status().Queued {
			stop(o)
		} else {
			rest = append(rest, o)
		}
	}
	for _, o := range rest {
		stop(o)
	}
}
