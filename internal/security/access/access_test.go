package access

import (
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func policyOf(t *testing.T, text string) *Policy {
	p := &Policy{Admins: Who{Users: []string{"root"}, Groups: []string{"ops"}}}
	testkit.Must(t, yaml.Unmarshal([]byte(text), &p.Config))
	testkit.Must(t, p.Check([]string{"local", "flink"}))
	return p
}

func TestRulesAddUp(t *testing.T) {
	p := policyOf(t, `
groups: {etl: [bob]}
rules:
  - {users: ["*"], engines: [local], topics: ["public.*"], read_only: true}
  - {groups: [etl], engines: ["*"], topics: ["staging-?", "prod/orders"]}
  - {users: [eve], engines: [flink], topics: ["*"]}`)
	ada, bob := p.User("ada", nil), p.User("bob", nil)
	testkit.Equal(t, ada.MayUse("local"), true)
	testkit.Equal(t, ada.MayWrite("local"), false)
	testkit.Equal(t, ada.MayUse("flink"), false)
	testkit.Equal(t, bob.MayWrite("flink"), true)
	testkit.Equal(t, p.User("Bob", nil).MayUse("flink"), false)
	may := bob.Topics("local")
	testkit.Equal(t, may("k", "public.a", false), true)
	testkit.Equal(t, may("k", "staging-1", true), true)
	testkit.Equal(t, may("prod", "orders", true), true)
	testkit.Equal(t, may("k", "public.a", true), false)
	testkit.Equal(t, may("k", "staging-10", false), false)
	testkit.Equal(t, may("k", "orders", false), false)
	testkit.Equal(t, may("", "orders", false), false)
	testkit.Equal(t, bob.Topics("flink")("", "public.a", false), false)
	testkit.Equal(t, p.User("eve", nil).Topics("flink") == nil, true)
	testkit.Equal(t, p.User("eve", nil).Topics("local") == nil, false)
	testkit.Equal(t, p.User("x", []string{"ops"}).Topics("flink") == nil, true)
	testkit.Equal(t, policyOf(t, "").User("ada", nil).MayWrite("local"), true)
	testkit.Equal(t, policyOf(t, "rules: []").User("ada", nil).MayUse("local"), false)
}

func TestActingForOthersGivesNoAdminRights(t *testing.T) {
	p := policyOf(t, `proxies: [{users: [hue], act_for: {users: ["*"]}}, {groups: [bots], act_for: {groups: [lab]}}]`)
	mayActFor := func(u User, name string, groups ...string) bool {
		_, allowed := u.ActFor(name, groups)
		return allowed
	}
	root, allowed := p.User("hue", nil).ActFor("root", nil)
	testkit.Equal(t, allowed, true)
	testkit.Equal(t, root.Admin, false)
	operator, allowed := p.User("root", nil).ActFor("x", []string{"ops"})
	testkit.Equal(t, allowed, true)
	testkit.Equal(t, operator.Admin, true)
	bot := p.User("bot", []string{"bots"})
	testkit.Equal(t, mayActFor(bot, "ada", "lab"), true)
	testkit.Equal(t, mayActFor(bot, "ada"), false)
	testkit.Equal(t, mayActFor(p.User("ada", nil), "bob"), false)
}
