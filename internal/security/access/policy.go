// Package access is the one policy for all engines: who may use what, only read, act for others, or change a setting.
package access

import (
	"path"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/settings/problems"
)

const everyone = "*"

// Who names people. The user "*" is everyone.
type Who struct {
	Users  []string `yaml:"users"`
	Groups []string `yaml:"groups"`
}

// Rule grants something. A user has what any of the rules grant.
type Rule struct {
	Who `yaml:",inline"`
	// Engines are names, or "*".
	Engines []string `yaml:"engines"`
	// Topics are patterns with * and ?. CLUSTER/PATTERN is for one cluster of the embedded engine.
	Topics   []string `yaml:"topics"`
	ReadOnly bool     `yaml:"read_only"`
}

// Proxy lets some people open sessions as others.
type Proxy struct {
	Who    `yaml:",inline"`
	ActFor Who `yaml:"act_for"`
}

// Config is the section `access`.
type Config struct {
	// Groups gives the members of each, beside those that a login reports.
	Groups map[string][]string `yaml:"groups"`
	// Rules being nil lets everyone read and write everywhere.
	Rules   []Rule  `yaml:"rules"`
	Proxies []Proxy `yaml:"proxies"`
	// LockedSettings are patterns with * and ?.
	LockedSettings []string `yaml:"locked_settings"`
}

// Check reports every problem, given the engines' names.
func (c Config) Check(engines []string) error {
	found := problems.List{Prefix: "access."}
	require := found.Require
	for i, rule := range c.Rules {
		require(!rule.isEmpty(), "rules: rule %d names no users and no groups", i+1)
		require(len(rule.Engines) > 0, `rules: rule %d names no engines; "*" is all of them`, i+1)
		for _, name := range rule.Engines {
			require(name == everyone || slices.Contains(engines, name), "rules: rule %d: want an engine among %s, not %q", i+1, strings.Join(engines, ", "), name)
		}
		for _, pattern := range rule.Topics {
			require(isPattern(pattern), "rules: rule %d: the topic %q is no name and no pattern with * and ?", i+1, pattern)
		}
	}
	for i, proxy := range c.Proxies {
		require(!proxy.isEmpty() && !proxy.ActFor.isEmpty(), "proxies: entry %d needs users or groups, and the same under act_for", i+1)
	}
	for _, pattern := range c.LockedSettings {
		require(isPattern(pattern), "locked_settings: %q is no name and no pattern with * and ?", pattern)
		require(pattern == everyone || PlainKey(pattern) != everyone, "locked_settings: %q would lock all settings, since a prefix can be left out; name them", pattern)
	}
	return found.Err()
}

func isPattern(pattern string) bool { return pattern != "" && !strings.ContainsAny(pattern, `[]\ ,`) }

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "\x00")) // Check has seen the pattern.
	return matched
}

func (w Who) isEmpty() bool { return len(w.Users)+len(w.Groups) == 0 }

func (w Who) includes(u User) bool {
	return slices.Contains(w.Users, everyone) || slices.Contains(w.Users, u.Name) ||
		slices.ContainsFunc(w.Groups, func(group string) bool { return slices.Contains(u.Groups, group) })
}

// Policy is not changed once it is in use. Its zero value lets everyone use everything, and nobody act for another.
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

// User adds the policy's own groups to those of the login.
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

// ActFor returns the other user, who is an admin only if u is one too.
func (u User) ActFor(name string, groups []string) (other User, allowed bool) {
	other = u.policy.User(name, groups)
	other.Admin = other.Admin && u.Admin
	return other, u.actsForAnyone() ||
		slices.ContainsFunc(u.policy.Proxies, func(proxy Proxy) bool { return proxy.includes(u) && proxy.ActFor.includes(other) })
}

func (u User) isGranted(engine string, write bool, covers func(Rule) bool) bool {
	return u.Admin || u.policy.Rules == nil || slices.ContainsFunc(u.policy.Rules, func(rule Rule) bool {
		return rule.covers(engine) && rule.includes(u) && (!write || !rule.ReadOnly) && covers(rule)
	})
}

// MayUse reports whether u may open a session on the engine.
func (u User) MayUse(engine string) bool {
	return u.isGranted(engine, false, func(Rule) bool { return true })
}

// MayWrite reports whether u may do more there than read.
func (u User) MayWrite(engine string) bool {
	return u.isGranted(engine, true, func(Rule) bool { return true })
}

// Topics returns what tells whether u may read or write a topic through the engine, or nil if no topic is barred.
// The cluster is empty where it is not known.
func (u User) Topics(engine string) func(cluster, topic string, write bool) bool {
	if u.isGranted(engine, u.MayWrite(engine), func(rule Rule) bool { return slices.Contains(rule.Topics, everyone) }) {
		return nil
	}
	return func(cluster, topic string, write bool) bool {
		return u.isGranted(engine, write, func(rule Rule) bool {
			return slices.ContainsFunc(rule.Topics, func(pattern string) bool {
				if only, rest, isQualified := strings.Cut(pattern, "/"); isQualified {
					return cluster != "" && matches(only, cluster) && matches(rest, topic)
				}
				return matches(pattern, topic)
			})
		})
	}
}

// HasAllOf reports whether u has every right on the engines that old has. A topic's pattern is covered only by itself or by "*".
func (u User) HasAllOf(old User, engines []string) bool {
	rules := old.policy.Rules
	if old.Admin {
		return u.Admin
	} else if rules == nil {
		rules = []Rule{{Who: Who{Users: []string{everyone}}, Engines: engines, Topics: []string{everyone}}}
	}
	for _, rule := range rules {
		for _, engine := range engines {
			lacks := func(pattern string) bool {
				return !u.isGranted(engine, !rule.ReadOnly, func(now Rule) bool {
					return pattern == "" || slices.Contains(now.Topics, pattern) || slices.Contains(now.Topics, everyone)
				})
			}
			if rule.includes(old) && rule.covers(engine) && (lacks("") || slices.ContainsFunc(rule.Topics, lacks)) {
				return false
			}
		}
	}
	return true
}

func (r Rule) covers(engine string) bool {
	return slices.Contains(r.Engines, everyone) || slices.Contains(r.Engines, engine)
}
