package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/sqlcheck"
	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

var errRightsLost = engine.Errorf(engine.Denied,
	"The session was closed because the user's rights have changed; connect again")

// setUser decides under whose name the session runs: the owner's, or that of the user whom the owner asks to act for.
func (s *Session) setUser(ctx context.Context, actFor string) error {
	user := s.manager.hooks().Policy.User(s.owner, s.ownerGroups)
	s.manager.hooks().OnLogin(s.owner, ledger.Login{Groups: s.ownerGroups})
	if actFor != "" && actFor != s.owner {
		isAdmin := user.Admin
		var err error
		user, err = s.actFor(ctx, user, actFor)
		if err != nil {
			return err
		}
		s.manager.hooks().OnLogin(user.Name, ledger.Login{Groups: s.actedForGroups, NeverAdmin: !isAdmin})
	}
	s.user.Store(&user)
	s.info.User = user.Name
	s.info.Groups = user.Groups
	s.info.Admin = user.Admin
	return nil
}

// actFor returns the other user, if the policy lets the owner act for them.
func (s *Session) actFor(ctx context.Context, owner access.User, other string) (access.User, error) {
	denied := engine.Errorf(engine.Denied, "%s may not act for %.300s; see access.proxies", s.owner, other)
	// This comes first, so that only a proxy can make the server ask the directory about others.
	if !owner.IsProxy() {
		return access.User{}, denied
	}
	name := other
	if lookUp := s.manager.hooks().LookUp; lookUp != nil {
		var err error
		name, s.actedForGroups, err = lookUp(ctx, other)
		if err != nil {
			return access.User{}, err
		}
	}
	user, allowed := owner.ActFor(name, s.actedForGroups)
	if !allowed {
		return access.User{}, denied
	}
	return user, nil
}

// proxy returns who acts for the user, or nothing if nobody does.
func (s *Session) proxy() string {
	if s.owner == s.User() {
		return ""
	}
	return s.owner
}

// followPolicy gives the session its user's rights under a new policy.
// If the user has lost a right it ends the session, whose engines and streams still have that right.
func (s *Session) followPolicy() {
	for {
		old := s.user.Load()
		user, keepsRights := s.userUnder(s.manager.current.Load(), old)
		if !keepsRights {
			s.end(errRightsLost)
			return
		}
		if s.user.CompareAndSwap(old, &user) {
			return
		}
	}
}

func (s *Session) userUnder(current *configuration, old *access.User) (user access.User, keepsRights bool) {
	user = current.hooks.Policy.User(s.owner, s.ownerGroups)
	if s.owner != old.Name {
		var allowed bool
		user, allowed = user.ActFor(old.Name, s.actedForGroups)
		if !allowed {
			return user, false
		}
	}
	// A group counts as a right, since an engine may have given the session the group's database.
	for _, group := range old.Groups {
		if !slices.Contains(user.Groups, group) {
			return user, false
		}
	}
	return user, user.HasAllOf(*old, current.engineNames())
}

// topicCheckFor returns an engine's SessionInfo.MayUseTopic. It follows reloads, which can only add rights.
func (s *Session) topicCheckFor(engineName string) func(cluster, topic string, write bool) bool {
	if s.user.Load().Topics(engineName) == nil {
		return nil
	}
	return func(cluster, topic string, write bool) bool {
		mayUse := s.user.Load().Topics(engineName)
		return mayUse == nil || mayUse(cluster, topic, write)
	}
}

func (o *Options) engineNames() []string { return slices.Sorted(maps.Keys(o.Engines)) }

func (m *Manager) usableEngines(user *access.User) []string {
	return slices.DeleteFunc(m.options().engineNames(), func(name string) bool { return !user.MayUse(name) })
}

// firstEngine returns where a user's sessions start.
// One who may not use the default engine gets the first that they may.
func (m *Manager) firstEngine(user *access.User) string {
	options := m.options()
	name := cmp.Or(options.UserEngines[user.Name], options.DefaultEngine)
	if user.MayUse(name) {
		return name
	}
	if usable := m.usableEngines(user); len(usable) > 0 {
		return usable[0]
	}
	return name
}

// checkEngine refuses an engine that the user may not use.
func (s *Session) checkEngine(name string) error {
	user := s.user.Load()
	if user.MayUse(name) {
		return nil
	}
	usable := s.manager.usableEngines(user)
	if len(usable) == 0 {
		return engine.Errorf(engine.Denied, "%s may not use any engine; see access.rules", s.User())
	}
	return engine.Errorf(engine.Denied,
		"%s may not use the engine %s, only %s; see access.rules", s.User(), name, strings.Join(usable, ", "))
}

// checkStatement applies the access rules to a statement and its overlay, on the engine that it would run on.
func (s *Session) checkStatement(statement *parsed.Statement, overlay map[string]string, engineName string) error {
	if err := s.checkEngine(engineName); err != nil {
		return err
	}
	if err := s.checkReadOnly(statement, engineName); err != nil {
		return err
	}
	if !s.user.Load().HasLocks() {
		return nil
	}
	changed, err := sqlcheck.ChangedSetting(statement)
	if err != nil {
		return engine.Errorf(engine.Denied, "The statement was not run, since it might change a locked setting: %w", err)
	}
	return s.checkLocks(append(slices.Sorted(maps.Keys(overlay)), changed))
}

// readOnlyState is the standard SQLSTATE of a write in a read-only transaction.
const readOnlyState = "25006"

// checkReadOnly refuses a read-only user's statement that might write, unless the engine does that itself.
func (s *Session) checkReadOnly(statement *parsed.Statement, engineName string) error {
	if s.user.Load().MayWrite(engineName) {
		return nil
	}
	enforcer, ok := s.manager.options().Engines[engineName].(engine.ReadOnlyEnforcer)
	if ok && enforcer.EnforcesReadOnly() {
		return nil
	}
	reason := sqlcheck.OnlyReads(statement)
	if reason == nil {
		return nil
	}
	refusal := engine.Errorf(engine.Denied,
		"%s may only read on the engine %s, and the statement is not certain to do no more: %v", s.User(), engineName, reason)
	refusal.SQLState = readOnlyState
	return refusal
}

// checkLocks refuses the first of the keys that the user may not set.
func (s *Session) checkLocks(keys []string) error {
	user := s.user.Load()
	if !user.HasLocks() {
		return nil
	}
	for _, key := range keys {
		if key == "" || s.manager.hooks().Keys.IsSentUnasked(key) {
			continue
		}
		if slices.ContainsFunc(s.manager.lockableNames(key), user.IsLocked) {
			return engine.Errorf(engine.Denied, "The setting %.300s is locked; see access.locked_settings", key)
		}
	}
	return nil
}

// lockableNames returns the names under which a lock applies to key. One of the session's own settings has several.
func (m *Manager) lockableNames(key string) []string {
	aliases := m.hooks().Keys.Aliases()
	plain := access.PlainKey(key)
	own := cmp.Or(aliases[plain].Key, plain)
	names := []string{plain, own}
	// Another alias counts only where a lock spells it out: a pattern for another server's keys is not one for ours.
	for _, lock := range m.hooks().Policy.LockedSettings {
		if alias, isAlias := aliases[strings.ToLower(lock)]; isAlias && alias.Key == own {
			names = append(names, lock)
		}
	}
	return names
}
