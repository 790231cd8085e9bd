package topics

import (
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTopicsThatAStatementNames(t *testing.T) {
	info := engine.SessionInfo{MayUseTopic: func(_, topic string, write bool) bool {
		return topic == "own" || topic == "news" && !write
	}}
	for sql, allowed := range map[string]bool{
		"CREATE TABLE t (topic STRING) WITH ('connector'='kafka', 'topic' = 'own')": true,
		"SELECT * FROM t /*+ OPTIONS('topic'='news;own') */ WHERE topic = 'pay'":    true,
		"CREATE TABLE t USING csv OPTIONS (header true, sep ';')":                   true,
		"CREATE TABLE t WITH ('topic'='news')":                                      false,
		"CREATE TABLE t WITH ('a'='b', 'TOPIC'='own;pay') LIKE u":                   false,
		"CREATE TABLE t WITH ('topic-pattern'='own')":                               false,
		"CREATE TABLE t WITH ('to'\n'pic'='pay')":                                   false,
		"CREATE TABLE t WITH ('topic'='own'\n'ers')":                                false,
		`CREATE TABLE t WITH (U&'\0074opic'='pay')`:                                 false,
		"CREATE TABLE t WITH (N'topic'='pay')":                                      false,
		"CREATE TABLE t WITH (_UTF8'topic'='pay')":                                  false,
		"SELECT * FROM t /*+ `OPTIONS`('topic'='pay') */":                           false,
		"FROM t /*+ OPTIONS('topic'='news') */ SELECT *":                            false,
		"VALUES (SELECT a FROM t /*+ OPTIONS('topic'='news') */)":                   false,
		"WITH a AS (TABLE t /*+ OPTIONS('topic'='news') */) INSERT INTO u TABLE a":  false,
		"ALTER TABLE t SET ('topic'='pay')":                                         false,
		"SELECT * FROM t /*+ OPTIONS(`topic`='pay') */":                             false,
		"INSERT INTO t /*+ OPTIONS('topic'='news') */ VALUES (1)":                   false,
		"CREATE TABLE t USING kafka OPTIONS (subscribe 'own, pay')":                 false,
		"CREATE TABLE t STORED BY 'x' TBLPROPERTIES ('kafka.topic'='pay')":          false,
	} {
		scanned := sqltext.Flink.Scan(sql)
		testkit.Must(t, scanned.Err())
		if err := Check(info, scanned); (err == nil) != allowed {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
