package duckdb

import (
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
)

func TestAUserReachesOnlyTheirTopics(t *testing.T) {
	owner, cluster := newKafkaUser(t)
	for i, topic := range []string{"t-own", "t-news", "t-pay"} {
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, fmt.Sprintf(`{"n": %d}`, i))
	}
	owner.run(
		cluster.DDL("own", "t-own", "n INT", bounded),
		cluster.DDL("news", "t-news", "n INT", bounded),
		cluster.DDL("pay", "t-pay", "n INT", bounded),
		"CREATE VIEW wrapped AS FROM pay",
		"CREATE MACRO hidden() AS TABLE FROM kafka.`t-pay`",
		cluster.Table("every", "n INT", "'connector'='kafka'", "'topic-pattern'='t-.*'", "'format'='json'", bounded),
	)
	ada := owner.as(engine.SessionInfo{MayUseTopic: func(cluster, topic string, write bool) bool {
		return cluster == "kafka" && (topic == "t-own" || topic == "t-news" && !write)
	}})
	ada.expect("SHOW TABLES IN kafka", "t-news t-own")
	ada.expect("SELECT n FROM every ORDER BY n", "0 1")
	for _, sql := range []string{
		"FROM kafka.`t-pay`",
		"FROM pay",
		"SELECT count(*) FROM wrapped",
		"FROM hidden()",
		"CREATE TABLE loot AS FROM pay",
		"FROM own /*+ OPTIONS('topic'='t-own;t-pay') */",
		`FROM tailgate_stream('{"cluster": "kafka", "topic": "t-pay"}')`,
		"INSERT INTO own FROM pay",
		cluster.DDL("mine", "t-pay", "n INT"),
		cluster.DDL("inferred", "t-pay", ""),
	} {
		ada.expectError(sql, `may not read the topic "t-pay"`)
	}
	ada.expectError("FROM kafka.absent", "may not read")
	ada.expectError("INSERT INTO news VALUES (7)", `may not write the topic "t-news"`)
	ada.expectError("CREATE OR REPLACE VIEW kafka.`t-pay` AS SELECT 1", "take it for a topic")
	ada.run("INSERT INTO own FROM news", "USE kafka")
	ada.expectError("CREATE TABLE `t-new` (a INT)", "take it for a topic")
	owner.expect("SELECT n FROM every ORDER BY n", "0 1 1 2")
}
