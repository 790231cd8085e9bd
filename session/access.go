package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/sqlcheck"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

var proxyKeys = []string{"hive.server2.proxy.user", "kyuubi.session.proxy.user"}

// takeUser decides whose session it is. No spelling of a proxy key is left for a backend to see.
func (s *Session) takeUser(ctx context.Context, login Login) error {
	options := s.manager.options()
	user := options.Policy.User(login.User, login.Groups)
	other := ""
	for _, key := range slices.Sorted(maps.Keys(s.info.Settings)) {
		if slices.Contains(proxyKeys, access.PlainKey(key)) {
			other = cmp.Or(s.take(key), other)
		}
	}
	if other != "" && other != login.User {
		name, groups, allowed := other, []string(nil), user.IsProxy()
		if allowed && options.LookUp != nil {
			var err error
			if name, groups, err = options.LookUp(ctx, other); err != nil {
				return err
			}
		}
		actedFor, mayAct := user.ActFor(name, groups)
		if !allowed || !mayAct {
			return engine.Errorf(engine.Denied, "%s may not act for %.300s; see access.proxies", login.User, other)
		}
		user, s.actedGroups = actedFor, groups
	}
	s.user.Store(&user)
	s.info.User, s.info.Groups, s.info.Admin = user.Name, user.Groups, user.Admin
	return nil
}

// proxy is who acts for the user, or empty if nobody does.
func (s *Session) proxy() string {
	if s.owner == s.User() {
		return ""
	}
	return s.owner
}

// topicsOn follows the policy, which can only grow while the session lasts.
func (s *Session) topicsOn(engineName string) func(cluster, topic string, write bool) bool {
	if s.user.Load().Topics(engineName) == nil {
		return nil
	}
	return func(cluster, topic string, write bool) bool {
		mayUse := s.user.Load().Topics(engineName)
		return mayUse == nil || mayUse(cluster, topic, write)
	}
}

func (m *Manager) usableEngines(user *access.User) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.options().Engines)), func(name string) bool { return !user.MayUse(name) })
}

func (s *Session) checkEngine(name string) error {
	if s.user.Load().MayUse(name) {
		return nil
	} else if usable := s.manager.usableEngines(s.user.Load()); len(usable) > 0 {
		return engine.Errorf(engine.Denied, "%s may not use the engine %s, only %s; see access.rules", s.User(), name, strings.Join(usable, ", "))
	}
	return engine.Errorf(engine.Denied, "%s may not use any engine; see access.rules", s.User())
}

// isUnasked holds for what drivers send by themselves, so that a wide lock does not shut them all out.
func isUnasked(key string) bool {
	return key == "hive.server2.thrift.resultset.default.fetch.size" || strings.HasPrefix(key, "kyuubi.client.") ||
		key == "kyuubi.operation.get.current.catalog" || key == "kyuubi.operation.set.current.catalog"
}

// checkLocks knows a setting of the gateway by each of its names.
func (s *Session) checkLocks(keys ...string) error {
	for _, key := range keys {
		plain := access.PlainKey(key)
		names := []string{plain, cmp.Or(kyuubiKeys[plain], plain)}
		for alias, own := range kyuubiKeys {
			// A lock on kyuubi.* is not one on tailgate.*.
			if own == names[1] && slices.ContainsFunc(s.manager.options().Policy.LockedSettings, func(lock string) bool { return strings.EqualFold(lock, alias) }) {
				names = append(names, alias)
			}
		}
		if key != "" && !isUnasked(key) && slices.ContainsFunc(names, s.user.Load().IsLocked) {
			return engine.Errorf(engine.Denied, "The setting %.300s is locked; see access.locked_settings", key)
		}
	}
	return nil
}

// checkStatement is for what the client has sent, on the engine that it would run on.
func (s *Session) checkStatement(statement *parsed.Statement, overlay map[string]string, engineName string) error {
	if err := s.checkEngine(engineName); err != nil {
		return err
	}
	if !s.user.Load().MayWrite(engineName) {
		if err := sqlcheck.OnlyReads(statement); err != nil {
			return &engine.Error{Class: engine.Denied, SQLState: "25006", Message: fmt.Sprintf(
				"%s may only read on the engine %s, and the statement is not certain to do no more: %v", s.User(), engineName, err)}
		}
	}
	if !s.user.Load().HasLocks() {
		return nil
	}
	key, err := sqlcheck.ChangedSetting(statement)
	if err != nil {
		return engine.Errorf(engine.Denied, "The statement was not run, since it might change a locked setting: %w", err)
	}
	return s.checkLocks(append(slices.Sorted(maps.Keys(overlay)), key)...)
}
