package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
)

var errRightsLost = engine.Errorf(engine.Denied, "The session was closed because the user's rights have changed; connect again")

func (m *Manager) options() *Options { return m.current.Load() }

// Reconfigure takes new options with the same engines and budget. Limits hold from the next admission, also for those who wait, and defaults from the next session.
// A session whose user loses a right is closed, since its engines and its streams still have that right.
func (m *Manager) Reconfigure(options Options) {
	options.Policy = cmp.Or(options.Policy, &access.Policy{TrustsNames: true})
	m.current.Store(&options)
	m.admission.Reconfigure(options.Limits.Queue, options.Limits.QueueTimeout)
	for _, s := range m.Sessions(everyone) {
		s.followPolicy()
	}
}

func (s *Session) followPolicy() {
	options := s.manager.options()
	old := s.user.Load()
	user, allowed := options.Policy.User(s.owner, s.ownerGroups), true
	if s.owner != old.Name {
		user, allowed = user.ActFor(old.Name, s.actedGroups)
	}
	// An engine may have given the session a group's database.
	hasLeft := func(group string) bool { return !slices.Contains(user.Groups, group) }
	if !allowed || slices.ContainsFunc(old.Groups, hasLeft) || !user.HasAllOf(*old, slices.Collect(maps.Keys(options.Engines))) {
		s.end(errRightsLost)
	} else if !s.user.CompareAndSwap(old, &user) {
		s.followPolicy()
	}
}
