package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
)

// errQueryTimeout is final, so its SQLSTATE is not the fetch timeout's, on which clients retry.
var errQueryTimeout error = &engine.Error{Class: engine.Timeout, Code: 50002, Message: "Query timed out"}

// run is the operation's goroutine.
func (o *Operation) run(j job) {
	defer o.cancel(nil)
	logger := o.session.logger
	clock := startQueryClock(j.timeout, o.timeOut)
	defer clock.pause()

	err := o.attempt(j, asQuery, clock)
	if errors.Is(err, errNoStreamSlot) {
		o.mu.Lock()
		o.endless = true
		o.mu.Unlock()
		err = o.attempt(j, asQuery|asStream, clock)
	}
	if err != nil && o.ctx.Err() != nil {
		err = context.Cause(o.ctx)
	}
	if err = o.session.withoutSecrets(err); err != nil {
		o.failIfRunning(err)
	}
	o.noteEnd(err)
	o.recordEnd(j, err)
	logger.Debug("operation ended", "operation", o.id, "engine", j.settings.engine,
		"elapsed", time.Since(o.started), "error", err)
}

// errNoStreamSlot means that a query turned out to be endless. It has been closed, so as to wait for its place holding nothing.
var errNoStreamSlot = errors.New("no stream may start now")

func (o *Operation) attempt(j job, r role, clock *queryClock) error {
	m := o.session.manager
	if !j.exempt {
		if err := o.reserve(j, r); err != nil {
			return err
		}
	}
	defer m.admission.Release(o.id)
	m.running.Add(1)
	defer m.running.Add(-1)
	defer m.meters.close(o)
	_, err := guard(o.session.logger, func() (any, error) {
		backend, err := o.backendFor(j)
		if err != nil {
			return nil, err
		}
		result, err := j.execute(o.ctx, backend, o)
		if err != nil {
			return nil, err
		}
		defer o.session.closeInEngine("result", result.Close)
		if result.Info().Unbounded {
			if err := o.startStream(j.settings.engine, r); err != nil && j.mayWrite {
				return nil, err
			} else if err != nil {
				return nil, errNoStreamSlot
			}
			o.recordStreaming(j)
		}
		defer o.becomeStreamInTime(j.settings.engine)()
		defer clock.pause()
		return nil, o.drain(result, j.settings, clock)
	})
	return err
}

func (o *Operation) backendFor(j job) (engine.Session, error) {
	if j.local {
		return nil, nil
	}
	return o.session.backend(o.ctx, j.settings.engine)
}

func (o *Operation) noteEnd(err error) {
	o.mu.Lock()
	o.ended, o.failure = time.Now(), err
	o.mu.Unlock()
	if observer := o.session.manager.options().Observer; observer != nil {
		observer.Ended(o.engine, outcomeOf(err))
	}
}

// drain publishes the result and pulls its rows into the buffer.
func (o *Operation) drain(result engine.Result, settings settings, clock *queryClock) error {
	info := result.Info()
	var buffer *fetch.Buffer
	if info.Schema != nil {
		if settings.spool && info.Unbounded && settings.rowCap == 0 {
			settings.spool = false
			o.log.add("The result is endless and has no row cap, so tailgate.result.spool does not apply to it.")
		}
		buffer = fetch.NewBuffer(info, fetch.Options{
			Budget: o.session.manager.options().Budget,
			RowCap: settings.rowCap,
			Rewind: settings.rewind,
			Spool:  settings.spool,
			Log:    o.log.add,
			// A client that stalls must not keep short queries waiting.
			Stalled: func() bool { return info.Unbounded || o.becomeStream(settings.engine) == nil },
			Failed:  o.cancel,
		})
	}
	if o.publish(info, buffer); buffer == nil {
		return nil
	} else if cause := context.Cause(o.ctx); cause != nil {
		// Whoever stopped the operation may have come before the buffer.
		buffer.Abort(cause)
		return cause
	}
	next := func(ctx context.Context) (engine.Batch, error) {
		// A finite result is not charged for the time that it waits for its client.
		if !info.Unbounded {
			clock.resume()
			defer clock.pause()
		}
		batch, err := guard(o.session.logger, func() (engine.Batch, error) { return result.Next(ctx) })
		if observer := o.session.manager.options().Observer; batch.Rows != nil && o.rows.add(batch.Rows.NumRows()) && observer != nil {
			observer.FirstRow(o.engine, time.Since(o.started))
		}
		return batch, o.session.withoutSecrets(err)
	}
	// A malformed batch can panic outside Next. Fetches must not wait for a goroutine that has gone.
	failure, panicked := guard(o.session.logger, func() (error, error) { return buffer.Fill(o.ctx, next), nil })
	if panicked != nil {
		buffer.Abort(panicked)
	}
	return cmp.Or(failure, panicked)
}

func (o *Operation) publish(info engine.ResultInfo, buffer *fetch.Buffer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changeState(Finished, nil) {
		o.buffer, o.status.HasResultSet, o.status.RowsAffected = buffer, buffer != nil, info.RowsAffected
		o.endless = info.Unbounded
	}
}

// queryClock enforces the query timeout. Only the operation's goroutine uses it.
type queryClock struct {
	timer     *time.Timer
	left      time.Duration
	resumedAt time.Time
	running   bool
}

func startQueryClock(timeout time.Duration, expire func(cause error)) *queryClock {
	if timeout <= 0 {
		return &queryClock{}
	}
	timer := time.AfterFunc(timeout, func() { expire(fmt.Errorf("%w after %s", errQueryTimeout, timeout)) })
	return &queryClock{timer: timer, left: timeout, resumedAt: time.Now(), running: true}
}

func (c *queryClock) pause() {
	if c.running {
		c.timer.Stop()
		c.left -= time.Since(c.resumedAt)
		c.running = false
	}
}

func (c *queryClock) resume() {
	if c.timer != nil && !c.running {
		c.resumedAt, c.running = time.Now(), true
		c.timer.Reset(c.left)
	}
}
