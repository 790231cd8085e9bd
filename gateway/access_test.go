package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const policy = `
rules:
  - {groups: [a], engines: [fake, other], topics: [orders]}
  - {users: [reader], engines: [other], read_only: true}
proxies:
  - {users: [hue], act_for: {groups: [a], users: [reader]}}
locked_settings: [tailgate.result.max_rows, kyuubi.operation.query.timeout, "hive.*"]
`

func startWithPolicy(t *testing.T) *server {
	return startGuarded(t, func(c *config.Config) {
		testkit.Must(t, yaml.Unmarshal([]byte(policy), &c.Access))
		c.Engines["other"], c.DefaultEngine, c.Admin.Users = config.Engine{Type: "fake"}, "fake", []string{"root"}
	})
}

func (s *server) as(user string, settings map[string]string) *client {
	c := s.dial(known(user))
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, settings)
	return c
}

func (c *client) refusal(sql string, overlay map[string]string) string {
	c.t.Helper()
	return c.failed(c.ExecuteStatement(c.t.Context(), &tcli.TExecuteStatementReq{
		SessionHandle: c.session,
		Statement:     sql,
		ConfOverlay:   overlay,
	}))
}

func TestEnginesAndReadOnlyUsers(t *testing.T) {
	s := startWithPolicy(t)
	testkit.Contains(t, s.enter(known("bob"), nil), "may not use any engine")
	testkit.Contains(t, s.enter(known("reader"), map[string]string{"kyuubi.engine.type": "fake"}),
		"may not use the engine fake, only other")
	testkit.Contains(t, s.enter(known("reader"), map[string]string{
		"kyuubi.engine.session.initialize.sql": "DROP TABLE t",
	}), "may only read")
	reader := s.as("reader", nil)
	testkit.Contains(t, reader.refusal("SET tailgate.engine=fake", nil), "42501", "may not use")
	testkit.Contains(t, reader.refusal("SELECT 1", map[string]string{"tailgate.engine": "fake"}), "42501",
		"may not use")
	testkit.Contains(t, reader.refusal("DROP TABLE t", nil), "25006", "starts with DROP")
	testkit.Equal(t, len(s.engine.Statements()), 0)
	reader.expectPage(next(reader.execute("SELECT rows:1", false)), 0, "1")

	s.as("ada", nil).execute("DROP TABLE t", false)
	info := s.engine.LastSession.Load()
	testkit.Equal(t, info.Groups, []string{"a"})
	testkit.Equal(t, info.Admin, false)
	testkit.Equal(t, info.MayUseTopic("k", "orders", true), true)
	testkit.Equal(t, info.MayUseTopic("k", "pay", false), false)
	s.as("root", nil)
	info = s.engine.LastSession.Load()
	testkit.Equal(t, info.Admin && info.MayUseTopic == nil, true)
}

func TestActingForAnother(t *testing.T) {
	s := startWithPolicy(t)
	for _, key := range []string{
		"hive.server2.proxy.user",
		"set:hiveconf:hive.server2.proxy.user",
		"set:hivevar:hiveconf:Kyuubi.Session.Proxy.User",
	} {
		testkit.Equal(t, s.enter(known("hue"), map[string]string{key: "ada"}), "ada")
		testkit.Equal(t, len(s.engine.LastSession.Load().Settings), 0)
		testkit.Contains(t, s.enter(known("hue"), map[string]string{key: "root"}), "hue may not act for root")
		testkit.Contains(t, s.enter(known("ada"), map[string]string{key: "alan"}), "ada may not act for alan")
	}
	proxied := s.as("hue", map[string]string{"hive.server2.proxy.user": "reader"})
	testkit.Contains(t, proxied.refusal("DROP TABLE t", nil), "reader may only read")
	testkit.Contains(t, s.finish(), `"user":"reader","proxy":"hue"`,
		`"event":"session_opened","outcome":"refused","user":"hue"`)
}

func TestLockedSettingsAtConnectAndLater(t *testing.T) {
	s := startWithPolicy(t)
	ada := s.as("ada", map[string]string{
		"set:hiveconf:hive.server2.thrift.resultset.default.fetch.size": "1000",
		"kyuubi.engine.session.initialize.sql":                          "SELECT 1",
		"tailgate.fetch.timeout":                                        "1s",
	})
	for _, key := range []string{
		"tailgate.result.max_rows", "TAILGATE.Result.Max_Rows", "kyuubi.operation.result.max.rows",
		"kyuubi.session.engine.flink.max.rows",
		"tailgate.query.timeout", "hiveconf:hive.exec.pre.hooks"} {
		testkit.Contains(t, s.enter(known("ada"), map[string]string{"set:hivevar:" + key: "1"}), "is locked")
		testkit.Contains(t, s.enter(known("ada"), map[string]string{
			"kyuubi.engine.session.initialize.sql": "SET " + key + "=1",
		}), "is locked")
		for _, refusal := range []string{
			ada.refusal("SET "+key+"=1", nil),
			ada.refusal("RESET "+key, nil),
			ada.refusal("SELECT 1", map[string]string{key: "1"}),
		} {
			testkit.Contains(t, refusal, "42501", "is locked")
		}
		testkit.Equal(t, s.enter(known("root"), map[string]string{key: "1"}), "root")
	}
	ada.execute("SET tailgate.result.max_rows", false)
}

func TestTheAuditLogTellsASessionsStory(t *testing.T) {
	s := startWithPolicy(t)
	c := s.as("ada", nil)
	idle := func() {
		testkit.Eventually(t, "nothing runs", func() bool {
			return strings.Contains(s.askAdmin("/metrics", basic("root", "sesame-root"), nil),
				"tailgate_running_operations 0\n")
		})
	}
	c.expectPage(next(c.execute("SELECT rows:2", false)), 0, "1", "2")
	c.execute("INSERT update:5 'password'='hunter2'", false)
	c.refusal("DROP fail |", nil)
	c.refusal("SET hive.x=1", nil)
	c.succeeded(c.GetTypeInfo(t.Context(), &tcli.TGetTypeInfoReq{SessionHandle: c.session}))
	idle()
	c.expectPage(next(c.execute("SELECT endless rows:1 stall", false)), 0, "1")
	c.succeeded(c.CloseSession(t.Context(), &tcli.TCloseSessionReq{SessionHandle: c.session}))

	var story []string
	for line := range strings.Lines(s.finish()) {
		var e map[string]any
		if json.Unmarshal([]byte(line), &e) != nil || e["user"] != "ada" {
			continue
		}
		testkit.Contains(t, e["client"].(string), "127.0.0.1:")
		_, isTimed := e["duration_ms"]
		story = append(story, strings.ReplaceAll(fmt.Sprintln(e["event"], e["outcome"], e["engine"], e["sql"],
			e["call"], e["rows"], isTimed), "<nil> ", ""))
	}
	testkit.Equal(t, len(story), 10)
	testkit.Contains(t, strings.Join(story, ""), "login ok false\nsession_opened ok fake false\n",
		"statement ok fake SELECT rows:2 2 true\n",
		"statement ok fake INSERT update:5 'password'='******' 5 true\n", "statement failed fake DROP fail | 0 true\n",
		"statement refused fake SET hive.x=1 false\n",
		"statement ok fake GetTypeInfo ", "statement streaming fake SELECT endless rows:1 stall false\n",
		"statement cancelled fake SELECT endless rows:1 stall 1 true\nsession_closed ok true\n")
}
