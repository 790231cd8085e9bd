package duckdb

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestDescribeColumnOfTableNamedLikeAQuery(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, table := range []string{"pivot", "unpivot", "summarize"} {
		u.run("CREATE TABLE `" + table + "` (n INT COMMENT 'c')")
		u.expect("DESCRIBE "+table+" n", "col_name|n data_type|int comment|c")
	}
}

func TestInsertFindsUnreadTopicInCurrentDatabase(t *testing.T) {
	t.Parallel()
	for _, sql := range []string{"INSERT INTO t VALUES ('k', 'v')", "INSERT INTO t (value) SELECT 'v'"} {
		u, cluster := newKafkaUser(t)
		cluster.CreateTopic(t, "t", 1)
		u.run("USE kafka", sql)
		records := cluster.Committed(t, "t")
		testkit.Equal(t, len(records), 1)
		testkit.Equal(t, string(records[0].Value), "v")
	}
}
