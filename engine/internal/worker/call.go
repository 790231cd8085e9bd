package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// errNotSent is the error of a call that a process has certainly not had, so that it may go to the next one.
var errNotSent = errors.New("the worker process has ended")

// call is one call into a worker, from its first message until the worker's Done or the end of the process.
type call struct {
	id        uint64
	process   *process
	operation workers.Operation
	// session is nil for a call on the engine. statement and result are nil unless the call is an Execute.
	session   *Session
	statement *parsed.Statement
	result    *result
	planning  planning.Grant

	// cancelledAt is set once, under process.mu. isKnownStuck belongs to the watching goroutine.
	cancelledAt  time.Time
	isKnownStuck bool

	// The others are set before done closes. wasInTransaction is only for a statement that is lost.
	done             chan struct{}
	outcome          link.Done
	isLost           bool
	wasInTransaction bool
}

func (p *process) newCall(ctx context.Context, s *Session) *call {
	return &call{process: p, session: s, operation: workers.OperationFrom(ctx), done: make(chan struct{})}
}

// register gives the call its number, unless the process is ending.
func (c *call) register() error {
	p := c.process
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ending != nil {
		return errNotSent
	}
	p.lastCall++
	c.id = p.lastCall
	p.calls[c.id] = c
	if c.planning > planning.Unreserved {
		p.notePlanning()
	}
	return nil
}

// send sends the call's first message. If it fails, the process is ending.
func (c *call) send(body any) error {
	p := c.process
	p.sendPrivate()
	if err := p.link.Send(c.id, body); err == nil {
		return nil
	}
	p.mu.Lock()
	delete(p.calls, c.id)
	p.mu.Unlock()
	// The receiving goroutine is about to find the link broken too, and knows better why.
	<-p.exited
	return errNotSent
}

// sendPrivate tells the worker of the server's private files, if a reload has changed them.
func (p *process) sendPrivate() {
	if p.options.Private == nil {
		return
	}
	p.privateMu.Lock()
	defer p.privateMu.Unlock()
	if paths := p.options.Private(); !slices.Equal(paths, p.sentPrivate) {
		p.sentPrivate = paths
		p.link.Queue(0, link.Private{Paths: paths}, nil)
	}
}

// begin sends the call's first message, and cancels the call when ctx ends, until stopWatching is called.
// The watch starts first, since a worker that has stopped reading makes the sending wait.
func (c *call) begin(ctx context.Context, body any) (stopWatching func() bool, _ error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := c.register(); err != nil {
		return nil, err
	}
	sent := make(chan struct{})
	defer close(sent)
	stopWatching = context.AfterFunc(ctx, func() {
		c.startStopClock()
		<-sent
		c.cancel()
	})
	if err := c.send(body); err != nil {
		stopWatching()
		return nil, err
	}
	return stopWatching, nil
}

// startStopClock has the process ended if the call does not end in time; see watch.go.
func (c *call) startStopClock() {
	c.process.mu.Lock()
	defer c.process.mu.Unlock()
	if c.cancelledAt.IsZero() {
		c.cancelledAt = time.Now()
	}
}

// cancel asks the worker to stop the call, unless it has ended.
func (c *call) cancel() {
	if !c.isDone() {
		_ = c.process.link.Send(c.id, link.Cancel{})
	}
}

func (c *call) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// invoke makes a session's call, and returns its value. If ctx ends, it waits until the worker has stopped or has been
// ended for not stopping, since the call may take effect all the same.
func (p *process) invoke(ctx context.Context, s *Session, body any) (any, error) {
	c := p.newCall(ctx, s)
	stopWatching, err := c.begin(ctx, body)
	if err != nil {
		return nil, err
	}
	defer stopWatching()
	<-c.done
	return c.outcome.Value, c.err()
}

// probe makes a call of the server's own, and returns its value. If ctx ends, it returns at once and does not hold
// that against the worker, which may only be busy.
func (p *process) probe(ctx context.Context, body any) (any, error) {
	c := p.newCall(ctx, nil)
	if err := c.register(); err != nil {
		return nil, err
	}
	// If the sending fails, the process is ending, and the call is lost with it.
	p.inBackground(func() {
		p.sendPrivate()
		_ = p.link.Send(c.id, body)
	})
	select {
	case <-c.done:
		return c.outcome.Value, c.err()
	case <-ctx.Done():
		p.inBackground(c.cancel)
		return nil, fmt.Errorf("the worker process has not answered: %w", context.Cause(ctx))
	}
}

// err returns the error of a call that is done.
func (c *call) err() error {
	switch {
	case c.isLost:
		return c.process.lossError()
	case c.outcome.Need != nil:
		return c.outcome.Need
	case c.outcome.Error != nil:
		return c.outcome.Error
	}
	return nil
}

// handle acts on one of the worker's messages about the call.
func (c *call) handle(message link.Message) error {
	switch body := message.Body.(type) {
	case link.State:
		c.session.keep(body)
	case link.Done:
		c.outcome = body
		c.finish()
	default:
		return c.result.handle(message)
	}
	return nil
}

// lose ends the call for a process that has exited.
func (c *call) lose() {
	c.isLost = true
	if c.statement != nil {
		state := c.session.lastState()
		c.wasInTransaction = state != nil && state.InTransaction
	}
	c.finish()
}

func (c *call) finish() {
	close(c.done)
	if c.result != nil {
		c.result.finish()
	}
}
