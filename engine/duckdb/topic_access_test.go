package duckdb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAUserReachesOnlyTheirTopics(t *testing.T) {
	t.Parallel()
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

// newHiddenTopic returns a user who may read only the topic open, and one who has used the topic payroll in every way.
func newHiddenTopic(t *testing.T) (ada, owner *user) {
	t.Helper()
	owner, cluster := newKafkaUser(t)
	for _, topic := range []string{"open", "payroll"} {
		cluster.CreateTopic(t, topic, 1)
		owner.run("FROM kafka."+topic+" LIMIT 0", "FROM kafka_snapshot."+topic)
	}
	commit(t, cluster, "both", "open", 0, 0)
	commit(t, cluster, "both", "payroll", 0, 0)
	commit(t, cluster, "payroll-readers", "payroll", 0, 0)
	owner.run(
		cluster.DDL("declared", "payroll", "n INT"),
		"CREATE VIEW wrapped AS FROM kafka_snapshot.payroll",
		"CREATE VIEW hinted AS FROM kafka.payroll "+boundedHint,
		"CREATE MACRO called() AS TABLE FROM kafka.payroll",
		"CREATE VIEW allowed AS FROM kafka.open",
	)
	mayUse := func(_, topic string, _ bool) bool { return topic == "open" }
	return owner.as(engine.SessionInfo{MayUseTopic: mayUse}), owner
}

func TestTopicRulesHoldInTheSchemasOfACluster(t *testing.T) {
	t.Parallel()
	ada, _ := newHiddenTopic(t)
	ada.expect("SHOW TABLES IN kafka_snapshot", "open")
	ada.expect("SELECT topic FROM kafka_info.topics", "open")
	ada.expect("SELECT topic FROM kafka_info.partitions", "open")
	ada.expect("SELECT group_id, topic FROM kafka_info.consumer_groups", "both|open")
	ada.expect("FROM kafka_info.topics WHERE topic = 'payroll'", "")
	ada.expect("FROM kafka_info.consumer_groups WHERE group_id = 'payroll-readers'", "")
	// A topic that exists must not be told from one that does not.
	for _, topic := range []string{"payroll", "absent"} {
		for _, sql := range []string{
			"FROM kafka_snapshot.%s", "FROM kafka.%s LIMIT 0", "DESCRIBE SELECT * FROM kafka.%s",
			"DROP VIEW kafka.%s", "CREATE VIEW v AS FROM kafka.%s",
		} {
			ada.expectError(fmt.Sprintf(sql, topic), "may not read")
		}
	}
	ada.expectError("SHOW CREATE TABLE declared", "may not read")
	testkit.Contains(t, ada.run("SHOW CREATE TABLE allowed"), "open")
}

// The statements come from DuckDB's own lists, so a version that gains another way to show views fails the test.
func TestDuckDBsCatalogNamesNoForbiddenTopic(t *testing.T) {
	t.Parallel()
	ada, owner := newHiddenTopic(t)
	statements := []string{
		"SHOW ALL TABLES", "SHOW ALL", "DESCRIBE", "PRAGMA show_tables", "PRAGMA show_tables_expanded",
		"CALL duckdb_views()", "FROM query_table('system.main.duckdb_views')",
		"FROM payrol", "FROM kafka.payrol", "FROM kafka_snapshot.payrol", "INSERT INTO payrol VALUES (1)",
		"DROP VIEW payrol", "PRAGMA table_info('kafka.payrol')", "SUMMARIZE payrol",
		"FROM duckdb_views() WHERE CASE WHEN view_name LIKE 'pay%' THEN view_name::INT > 0 END",
		"FROM duckdb_columns() WHERE CASE WHEN table_name LIKE 'pay%' THEN table_name::INT > 0 END",
	}
	const sources = `SELECT 'system.' || schema_name || '.' || view_name FROM duckdb_views() WHERE database_name = 'system'
		UNION SELECT function_name || '()' FROM duckdb_functions()
		WHERE function_type = 'table' AND regexp_matches(function_name, '^(duckdb|pragma)_')`
	for source := range strings.FieldsSeq(owner.run(sources)) {
		statements = append(statements, "SELECT t FROM "+source+" t WHERE contains(t::STRING, 'payrol')")
	}
	namesIt := func(u *user, sql string) bool {
		rows, err := u.try(sql)
		return strings.Contains(fmt.Sprint(rows, err), "payroll")
	}
	ada.run("USE kafka")
	for _, sql := range statements {
		if namesIt(ada, sql) {
			t.Errorf("%s names the topic", sql)
		}
	}
	owner.run("USE kafka")
	for _, sql := range statements[:7] {
		testkit.Equal(t, namesIt(owner, sql), true)
	}
	const listed = "SELECT table_schema, table_name FROM information_schema.tables " +
		"WHERE table_schema IN ('default', 'kafka') ORDER BY ALL"
	ada.expect(listed, "default|allowed default|declared default|hinted default|wrapped kafka|open")
	ada.expect("SELECT count(*) FROM information_schema.columns WHERE table_name = 'open'", "10")
}

func TestTopicRulesCannotBeTakenOffDuckDBsCatalog(t *testing.T) {
	t.Parallel()
	ada, owner := newHiddenTopic(t)
	for _, sql := range []string{
		"FROM system.main.duckdb_views()",
		"FROM main.duckdb_columns()",
		"CREATE OR REPLACE TEMP MACRO duckdb_views() AS TABLE SELECT 1",
		"DROP MACRO TABLE temp.duckdb_views",
		"EXPORT DATABASE '" + owner.spec.FilesDir + "/all'",
	} {
		ada.expectError(sql, "only for users who may read every topic")
		owner.run(sql)
	}
	ada.expectError("FROM sql_auto_complete('FROM kafka.pay')", "only for admins")
	ada.expectError("SELECT tailgate_may_see(1, 'FROM kafka.payroll')", "not allowed")
}
