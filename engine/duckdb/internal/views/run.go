package views

import (
	"context"
	"errors"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
)

// keep is a view's goroutine. It runs the view until ctx ends or the view stops, and retries what may pass.
func (m *Manager) keep(ctx context.Context, v *view) {
	var retries retries
	for {
		began, checkpoint := time.Now(), v.snapshot().checkpoint
		err := panics.CatchAndLog(m.Logger, func() error { return m.run(ctx, v) })
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, upkeep.ErrRightsChanged):
			continue
		}
		if v.snapshot().checkpoint != checkpoint || time.Since(began) > healthyRun {
			retries.reset()
		}
		pause, mayRetry := retries.after(err)
		if !mayRetry {
			m.settle(ctx, v, v.withState(upkeep.Failed, causeOf(err)))
			return
		}
		m.announce(v, v.withState(upkeep.Retrying, err.Error()))
		if await.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// run runs a view from its stored checkpoint, until there is an error.
func (m *Manager) run(ctx context.Context, v *view) error {
	permit, err := m.Keeper.Start(ctx, v.describe())
	if err != nil {
		return err
	}
	defer permit.Close()
	defer v.forgetMeters()
	ctx = permit.Context()
	p, err := m.planRun(ctx, v, permit)
	if err == nil {
		defer p.close()
	} else {
		permit.EndWork(false)
	}
	// The view stays at work through its first step, so it is blamed if opening or reading a stream crashes the worker.
	for err == nil {
		var hasAdvanced bool
		hasAdvanced, err = m.step(ctx, v, p)
		permit.EndWork(hasAdvanced)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// planRun plans a view with its owner's rights, to go on from its checkpoint.
func (m *Manager) planRun(ctx context.Context, v *view, permit upkeep.Run) (*plan, error) {
	// Only the registry knows whether a step that was cancelled, or seemed to fail, has been committed.
	stored, err := m.readEntry(ctx, v.ID)
	if err != nil {
		return nil, err
	}
	v.setProgress(stored.progress)
	if err := checkRights(permit.Owner(), v.Topics); err != nil {
		return nil, err
	}
	p, err := m.plan(ctx, job{
		definition:     v.definition,
		user:           permit.Owner(),
		skipsMalformed: stored.skipsMalformed,
		request:        m.requestFor(v),
		store:          runtime.ViewStore{Checkpoint: stored.checkpoint, BeforeWork: permit.BeginWork},
	})
	if err != nil {
		return nil, err
	}
	if err := m.checkSameTopics(p, v.definition); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// requestFor returns what a running view has in place of a client's request.
func (m *Manager) requestFor(v *view) engine.Request {
	return engine.Request{
		Log:      func(line string) { m.Logger.Info("materialized view", "view", v.FullName(), "log", line) },
		Progress: func(engine.Progress) {},
		Meter:    func(string) *engine.Meter { return v.newMeter() },
	}
}

// step waits for records, and commits their changes together with the checkpoint. That makes each count exactly once.
func (m *Manager) step(ctx context.Context, v *view, p *plan) (hasAdvanced bool, _ error) {
	var made progress
	var failure error
	err := p.Step(ctx, func(conn *duck.Conn, step runtime.ViewStep) error {
		hasAdvanced, failure = !step.IsReplaying, step.Failure
		if !hasAdvanced {
			return nil
		}
		made = progress{checkpoint: step.Checkpoint, rows: step.Rows, updatedAt: time.Now()}
		return conn.Exec(ctx, m.registry().setProgress(v.ID, made))
	})
	if err != nil {
		return false, err
	}
	if hasAdvanced {
		v.setProgress(made)
	}
	if failure != nil {
		return hasAdvanced, failure
	}
	// The first step of a run needs no records, so this ends a retry on a quiet topic too.
	m.announce(v, v.withState(upkeep.Running, ""))
	v.setStepped(hasAdvanced)
	return hasAdvanced, nil
}

// settle stops a view for good. If that cannot be stored, the view is tried again when the database next opens.
func (m *Manager) settle(ctx context.Context, v *view, s status) {
	if err := m.storeStatus(ctx, v, s); err != nil {
		m.Logger.Warn("the state of a materialized view could not be stored", "view", v.FullName(), "error", err)
	}
	m.announce(v, s)
}

// announce changes a view's status in memory, and tells the log and the keeper if the state is a new one.
func (m *Manager) announce(v *view, s status) {
	wasInState := v.currentStatus().state == s.state
	v.setStatus(s)
	if wasInState {
		return
	}
	if s.state == upkeep.Running {
		m.Logger.Info("a materialized view is updated again", "view", v.FullName())
	} else {
		m.Logger.Warn("a materialized view is not being updated", "view", v.FullName(), "state", s.state, "error", s.cause)
	}
	m.report()
}
