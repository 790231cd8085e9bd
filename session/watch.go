package session

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
)

// Viewer is somebody who looks at work or stops it, and needs no handle for that.
type Viewer struct {
	User, Address string
	// Proxy is who acts for User, and sees only what it has opened for that user.
	Proxy string
	// Admin sees everyone's work. Others see what they have opened, and what has been opened for them.
	Admin bool
}

func (v Viewer) sees(s *Session) bool {
	if v.Proxy != "" && !v.Admin {
		return v.Proxy == s.owner && v.User == s.User()
	}
	return v.Admin || v.User == s.owner || v.User == s.User()
}

// Sessions returns those that v sees, the oldest first.
func (m *Manager) Sessions(v Viewer) []*Session {
	m.mu.RLock()
	all := slices.Collect(maps.Values(m.sessions))
	m.mu.RUnlock()
	all = slices.DeleteFunc(all, func(s *Session) bool { return !v.sees(s) })
	slices.SortFunc(all, func(a, b *Session) int { return a.started.Compare(b.started) })
	return all
}

// Operations returns those that v sees, the oldest first.
func (m *Manager) Operations(v Viewer) []*Operation {
	m.mu.RLock()
	all := slices.Collect(maps.Values(m.operations))
	m.mu.RUnlock()
	all = slices.DeleteFunc(all, func(o *Operation) bool { return !v.sees(o.session) })
	slices.SortFunc(all, func(a, b *Operation) int { return a.started.Compare(b.started) })
	return all
}

// shortestID is how much of an ID must be typed.
const shortestID = 8

// FindSession takes an ID, or its start. Another user's session is not found.
func (m *Manager) FindSession(v Viewer, id string) (*Session, error) {
	return findByID("session", id, m.Sessions(v))
}

// FindOperation is FindSession for an operation.
func (m *Manager) FindOperation(v Viewer, id string) (*Operation, error) {
	return findByID("operation", id, m.Operations(v))
}

func findByID[T interface{ Handle() Handle }](kind, id string, all []T) (found T, _ error) {
	id = strings.ToLower(strings.TrimSpace(id))
	all = slices.DeleteFunc(all, func(each T) bool { return !strings.HasPrefix(each.Handle().String(), id) })
	switch {
	case len(id) < shortestID || len(all) > 1:
		return found, engine.Errorf(engine.Invalid, "Give the %s's id, or at least its first %d characters and enough to tell it from the others", kind, shortestID)
	case len(all) == 0:
		return found, engine.Errorf(engine.NotFound, "No open %s that you may see has the id %.40q", kind, id)
	}
	return all[0], nil
}

// Kill is Cancel, with an error that says who has asked for it.
func (o *Operation) Kill(v Viewer) {
	o.session.recordIntervention(v, "cancel operation", o.id)
	o.stop(engine.Errorf(engine.Cancelled, "The query was cancelled by %s", v.User))
}

// Evict is Close, with an error that says who has asked for it.
func (o *Operation) Evict(ctx context.Context, v Viewer) error {
	// The console closes each of its own statements this way.
	if v.User != o.session.owner || !o.isSpent() {
		o.session.recordIntervention(v, "close operation", o.id)
	}
	o.end(engine.Errorf(engine.Cancelled, "The operation was closed by %s", v.User))
	return wait(ctx, o.done)
}

// Evict is Close, with an error that says who has asked for it.
func (s *Session) Evict(ctx context.Context, v Viewer) error {
	s.recordIntervention(v, "close session", "")
	s.end(engine.Errorf(engine.Cancelled, "The session was closed by %s", v.User))
	return wait(ctx, s.done)
}

func (s *Session) recordIntervention(v Viewer, call, operation string) {
	s.manager.options().Audit.Record(audit.Event{
		Kind: audit.Control, Outcome: audit.OK, User: v.User, Proxy: v.Proxy, Client: v.Address, Call: call, Session: s.info.ID, Operation: operation,
	})
}
