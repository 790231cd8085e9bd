// Package access is the one policy for all engines: who may use what, only read, act for others, or change a setting.
//
// config.go has the rules as they are written. Start with [Policy.User], which returns what answers for one person.
// What a statement might do is for package sqlcheck to say.
package access

import (
	"slices"
	"strings"
)

// Policy is a configuration in use, and must not be changed.
// Its zero value lets everyone use everything, and nobody act for another.
type Policy struct {
	Config
	Admins Who
	// TrustsNames means that no login is checked, so that a client could as well connect as the one it acts for.
	TrustsNames bool
}

// User is somebody under a policy.
type User struct {
	Name string
	// Groups is sorted.
	Groups []string
	// Admin is exempt from the rules and the locks.
	Admin  bool
	policy *Policy
}

// User returns the user of that name, with the policy's own groups added to those of the login.
func (p *Policy) User(name string, groups []string) User {
	u := User{Name: name, Groups: slices.Clone(groups), policy: p}
	for group, members := range p.Groups {
		if slices.Contains(members, name) {
			u.Groups = append(u.Groups, group)
		}
	}
	slices.Sort(u.Groups)
	u.Groups = slices.Compact(u.Groups)
	u.Admin = p.Admins.includes(u)
	return u
}

// IsProxy reports whether there is anyone that u may act for.
func (u User) IsProxy() bool {
	return u.actsForAnyone() || slices.ContainsFunc(u.policy.Proxies, func(proxy Proxy) bool { return proxy.includes(u) })
}

func (u User) actsForAnyone() bool { return u.Admin || u.policy.TrustsNames && u.policy.Proxies == nil }

// ActFor returns the other user, who is an admin only if u is one too, and whether u may act for them.
func (u User) ActFor(name string, groups []string) (other User, allowed bool) {
	other = u.policy.User(name, groups)
	other.Admin = other.Admin && u.Admin
	allows := func(proxy Proxy) bool { return proxy.includes(u) && proxy.ActFor.includes(other) }
	return other, u.actsForAnyone() || slices.ContainsFunc(u.policy.Proxies, allows)
}

// isGranted reports whether a rule lets u read, or write, on the engine, and also meets the condition.
func (u User) isGranted(engine string, write bool, condition func(Rule) bool) bool {
	if u.Admin || u.policy.Rules == nil {
		return true
	}
	return slices.ContainsFunc(u.policy.Rules, func(rule Rule) bool {
		return rule.coversEngine(engine) && rule.includes(u) && (!write || !rule.ReadOnly) && condition(rule)
	})
}

func anyRule(Rule) bool { return true }

// MayUse reports whether u may open a session on the engine.
func (u User) MayUse(engine string) bool { return u.isGranted(engine, false, anyRule) }

// MayWrite reports whether u may do more on the engine than read.
func (u User) MayWrite(engine string) bool { return u.isGranted(engine, true, anyRule) }

// Topics returns what tells whether u may read or write a topic through the engine, or nil if no topic is barred.
// The cluster is empty where it is not known.
func (u User) Topics(engine string) func(cluster, topic string, write bool) bool {
	if u.isGranted(engine, u.MayWrite(engine), Rule.coversAllTopics) {
		return nil
	}
	return func(cluster, topic string, write bool) bool {
		return u.isGranted(engine, write, func(rule Rule) bool { return rule.coversTopic(cluster, topic) })
	}
}

// HasAllOf reports whether u has every right on the engines that old has.
// A topic's pattern is covered only by itself or by "*".
func (u User) HasAllOf(old User, engines []string) bool {
	if old.Admin {
		return u.Admin
	}
	oldRules := old.policy.Rules
	if oldRules == nil {
		oldRules = []Rule{{Who: Who{Users: []string{wildcard}}, Engines: engines, Topics: []string{wildcard}}}
	}
	for _, rule := range oldRules {
		for _, engine := range engines {
			if rule.includes(old) && rule.coversEngine(engine) && !u.hasRightsOf(rule, engine) {
				return false
			}
		}
	}
	return true
}

// hasRightsOf reports whether u has, on the engine, all that a rule of another policy grants.
func (u User) hasRightsOf(other Rule, engine string) bool {
	write := !other.ReadOnly
	for _, pattern := range other.Topics {
		coversPattern := func(rule Rule) bool { return rule.coversAllTopics() || slices.Contains(rule.Topics, pattern) }
		if !u.isGranted(engine, write, coversPattern) {
			return false
		}
	}
	return u.isGranted(engine, write, anyRule)
}

func (r Rule) coversEngine(engine string) bool {
	return slices.Contains(r.Engines, wildcard) || slices.Contains(r.Engines, engine)
}

func (r Rule) coversAllTopics() bool { return slices.Contains(r.Topics, wildcard) }

func (r Rule) coversTopic(cluster, topic string) bool {
	return slices.ContainsFunc(r.Topics, func(pattern string) bool {
		clusterPattern, topicPattern, namesCluster := strings.Cut(pattern, "/")
		if !namesCluster {
			return matches(pattern, topic)
		}
		return cluster != "" && matches(clusterPattern, cluster) && matches(topicPattern, topic)
	})
}
