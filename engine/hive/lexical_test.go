package hive

import (
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestALexicalErrorHidesNothingFromTheChecks(t *testing.T) {
	u, user := connect(t, engine.SessionInfo{}, "")
	for sql, want := range map[string]string{
		"/* /* */ SET hive.server2.proxy.user=root": "unterminated comment",
		"SET /* /* */ hive.server2.proxy.user=root": "unterminated comment",
		"SET hive.server2.proxy.user=root\xff":      "not UTF-8",
		"SET\xff a=1":                               "not UTF-8",
		"/* \xff */ USE shop":                       "not UTF-8",
		"SELECT '\xff'":                             "not UTF-8",
	} {
		_, err := user.Try(sql)
		testkit.Fails(t, err, "Syntax error", want)
	}
	testkit.Equal(t, len(u.Statements()), 0)
	for _, sql := range []string{"ADD JAR /lib/*.jar", "SET path=/data/*.csv", "SET separator='"} {
		user.Run(sql)
	}
	testkit.Equal(t, len(u.Statements()), 3)
}

func TestALexicalErrorHidesNoTopic(t *testing.T) {
	u, user := connect(t, engine.SessionInfo{MayUseTopic: func(string, string, bool) bool { return false }}, "")
	for _, hider := range []string{"/* /* */", `COMMENT r'\'`, "COMMENT '\xff'"} {
		_, err := user.Try("CREATE TABLE t " + hider + " TBLPROPERTIES (\"kafka.topic\" = \"pay\")")
		testkit.Fails(t, err, "Syntax error")
	}
	testkit.Equal(t, len(u.Statements()), 0)
	user.Run("SET path=/data/*.csv")
}
