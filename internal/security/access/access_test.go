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
	testkit.Equal(t, []bool{ada.MayUse("local"), ada.MayWrite("local"), ada.MayUse("flink"), bob.MayWrite("flink"), p.User("Bob", nil).MayUse("flink")},
		[]bool{true, false, false, true, false})
	may := bob.Topics("local")
	testkit.Equal(t, []bool{may("k", "public.a", false), may("k", "staging-1", true), may("prod", "orders", true)}, []bool{true, true, true})
	testkit.Equal(t, []bool{may("k", "public.a", true), may("k", "staging-10", false), may("k", "orders", false), may("", "orders", false)}, []bool{false, false, false, false})
	testkit.Equal(t, bob.Topics("flink")("", "public.a", false), false)
	testkit.Equal(t, []bool{p.User("eve", nil).Topics("flink") == nil, p.User("eve", nil).Topics("local") == nil, p.User("x", []string{"ops"}).Topics("flink") == nil},
		[]bool{true, false, true})
	testkit.Equal(t, []bool{policyOf(t, "").User("ada", nil).MayWrite("local"), policyOf(t, "rules: []").User("ada", nil).MayUse("local")}, []bool{true, false})
}

func TestActingForOthersGivesNoAdminRights(t *testing.T) {
	p := policyOf(t, `proxies: [{users: [hue], act_for: {users: ["*"]}}, {groups: [bots], act_for: {groups: [lab]}}]`)
	outcome := func(u User, name string, groups ...string) [2]bool {
		other, allowed := u.ActFor(name, groups)
		return [2]bool{allowed, other.Admin}
	}
	bot := p.User("bot", []string{"bots"})
	testkit.Equal(t, outcome(p.User("hue", nil), "root"), [2]bool{true, false})
	testkit.Equal(t, outcome(p.User("root", nil), "x", "ops"), [2]bool{true, true})
	testkit.Equal(t, []bool{outcome(bot, "ada", "lab")[0], outcome(bot, "ada")[0], outcome(p.User("ada", nil), "bob")[0]}, []bool{true, false, false})
}
