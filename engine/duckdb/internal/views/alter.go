package views

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const alterUsage = "ALTER MATERIALIZED VIEW name SUSPEND | RESUME [SKIP MALFORMED] | REBUILD"

// alter runs an ALTER MATERIALIZED VIEW. r is past those words.
func (s *Session) alter(ctx context.Context, r sqltext.Reader, request engine.Request) (started *view, _ error) {
	mayBeMissing := r.Accept("IF", "EXISTS")
	path := readName(&r)
	action := r.Peek()
	if path == nil || !r.AcceptAny("SUSPEND", "RESUME", "REBUILD") {
		return nil, syntaxError(r, alterUsage)
	}
	skipsMalformed := action.Is("RESUME") && r.Accept("SKIP", "MALFORMED")
	if !r.Done() {
		return nil, syntaxError(r, alterUsage)
	}
	v, err := s.find(ctx, path, mayBeMissing)
	switch {
	case err != nil || v == nil:
		return nil, err
	case action.Is("SUSPEND"):
		return nil, s.manager.suspend(ctx, v)
	case action.Is("RESUME"):
		return v, s.manager.resume(ctx, v, skipsMalformed)
	}
	return s.rebuild(ctx, v, request)
}

// suspend stops a view, and returns once its rows no longer change. One that had failed keeps the cause.
func (m *Manager) suspend(ctx context.Context, v *view) error {
	return m.whileStopped(ctx, []*view{v}, func() error {
		return m.changeStatus(ctx, v, v.withState(upkeep.Suspended, v.currentStatus().cause))
	})
}

// resume has a view go on from its checkpoint.
func (m *Manager) resume(ctx context.Context, v *view, skipsMalformed bool) error {
	return m.whileStopped(ctx, []*view{v}, func() error {
		return m.admit(v.definition, func() error {
			return m.changeStatus(ctx, v, status{state: upkeep.Running, skipsMalformed: skipsMalformed})
		})
	})
}

// changeStatus stores a stopped view's new status. It also takes in a step that was committed as the view stopped.
func (m *Manager) changeStatus(ctx context.Context, v *view, s status) error {
	stored, err := m.readEntry(ctx, v.ID)
	if err != nil {
		return err
	}
	v.setProgress(stored.progress)
	if err := m.storeStatus(ctx, v, s); err != nil {
		return err
	}
	v.setStatus(s)
	return nil
}

// rebuild empties a view, and starts it as CREATE would.
func (s *Session) rebuild(ctx context.Context, v *view, request engine.Request) (started *view, _ error) {
	isStopped := func(user *view) bool { return !user.isActive() }
	if running := slices.DeleteFunc(s.manager.usersOf(v.Object()), isStopped); len(running) > 0 {
		failure := engine.Errorf(engine.Invalid, "REBUILD would empty %s while it is joined by %s, whose rows would "+
			"then be wrong. Use SUSPEND first, and RESUME once %[1]s has caught up", v.FullName(), listOf(running))
		failure.SQLState = "2BP01"
		return nil, failure
	}
	p, err := s.planAsUser(ctx, v.definition, request)
	if err != nil {
		return nil, err
	}
	return s.install(ctx, v.definition, p, v)
}
