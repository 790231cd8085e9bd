package session

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
)

// An engine in a worker process reports work that goes on after its cancel. Such an operation is stuck: it keeps its
// places and stays listed even after it has been closed, but no client waits for it.

// supervisedView is an operation as the supervisor of a worker sees it.
type supervisedView struct{ operation *Operation }

func (v supervisedView) ID() string { return v.operation.id }

func (v supervisedView) MarkStuck(stall workers.Stall) {
	o, s := v.operation, v.operation.session
	isFirst := o.stall.Swap(&stall) == nil
	s.manager.addStuck(o)
	s.logger.Warn("an operation has not stopped", "operation", o.id, "engine", o.engine, "stops_by", stall.Deadline)
	if isFirst {
		close(o.stuck)
	}
	if s.ctx.Err() != nil {
		s.stopWaiting()
	}
}

// isStuck reports whether the operation's work should have stopped, and still runs.
func (o *Operation) isStuck() bool {
	stall := o.stall.Load()
	return stall != nil && !stall.IsOver()
}

// addStuck lists an operation, and forgets those whose work has stopped since.
func (m *Manager) addStuck(o *Operation) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.stuck, func(other *Operation, _ struct{}) bool { return !other.isStuck() })
	m.stuck[o] = struct{}{}
}

func (m *Manager) stuckOperations() []*Operation {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.stuck)), func(o *Operation) bool { return !o.isStuck() })
}

// listedOperations returns the operations that have a handle, and those that have been closed but are stuck.
func (m *Manager) listedOperations() []*Operation {
	listed := m.allOperations()
	for _, o := range m.stuckOperations() {
		if !slices.Contains(listed, o) {
			listed = append(listed, o)
		}
	}
	return listed
}

func (s *Session) hasStuckOperation() bool {
	return slices.ContainsFunc(s.manager.stuckOperations(), func(o *Operation) bool { return o.session == s })
}

// waitUnlessStuck is wait, but also returns nil once stuck has closed.
func waitUnlessStuck(ctx context.Context, done, stuck <-chan struct{}) error {
	select {
	case <-done:
	case <-stuck:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (v operationView) Force(ctx context.Context, by activity.Viewer) error {
	o := v.operation
	if !by.Admin {
		return engine.Errorf(engine.Denied, "Only an admin may force an operation to stop; see admin.users")
	}
	o.session.recordControl(by, "force operation", o.id)
	o.stop(engine.Errorf(engine.Cancelled, "The query was cancelled by %s", by.User))
	if err := waitUnlessStuck(ctx, o.done, o.stuck); err != nil {
		return err
	}
	if stall := o.stall.Load(); stall != nil {
		stall.Force()
	}
	return wait(ctx, o.done)
}

// hasUnknownOutcome reports whether err is that of a write which may have taken effect.
func hasUnknownOutcome(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.SQLState == workers.OutcomeUnknown
}
