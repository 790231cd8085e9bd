package access

import (
	"path"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/settings/problems"
)

// wildcard stands for every user, engine or topic.
const wildcard = "*"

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
			require(name == wildcard || slices.Contains(engines, name),
				"rules: rule %d: want an engine among %s, not %q", i+1, strings.Join(engines, ", "), name)
		}
		for _, pattern := range rule.Topics {
			require(isPattern(pattern),
				"rules: rule %d: the topic %q is no name and no pattern with * and ?", i+1, pattern)
		}
	}
	for i, proxy := range c.Proxies {
		require(!proxy.isEmpty() && !proxy.ActFor.isEmpty(),
			"proxies: entry %d needs users or groups, and the same under act_for", i+1)
	}
	for _, pattern := range c.LockedSettings {
		require(isPattern(pattern), "locked_settings: %q is no name and no pattern with * and ?", pattern)
		require(pattern == wildcard || PlainKey(pattern) != wildcard,
			"locked_settings: %q would lock all settings, since a prefix can be left out; name them", pattern)
	}
	return found.Err()
}

func isPattern(pattern string) bool { return pattern != "" && !strings.ContainsAny(pattern, `[]\ ,`) }

// matches reports whether name fits a pattern with * and ?. A slash in name is a character like any other.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "\x00")) // Check has seen the pattern.
	return matched
}

func (w Who) isEmpty() bool { return len(w.Users)+len(w.Groups) == 0 }

func (w Who) includes(u User) bool {
	return slices.Contains(w.Users, wildcard) || slices.Contains(w.Users, u.Name) ||
		slices.ContainsFunc(w.Groups, func(group string) bool { return slices.Contains(u.Groups, group) })
}
