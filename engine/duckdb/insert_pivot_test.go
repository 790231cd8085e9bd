package duckdb

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInsertIntoStreamFromPivot(t *testing.T) {
	t.Parallel()
	const source = "SELECT x FROM (PIVOT (SELECT 'x' AS name, 7 AS n) ON name USING max(n))"
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	u.run(cluster.DDL("s", "t", "n INT", bounded), "CREATE VIEW v AS FROM s")
	testkit.Equal(t, u.open("INSERT INTO s "+source).Info().RowsAffected, 1)
	u.expectError("INSERT INTO v "+source, "not an table")
	u.run("BEGIN")
	u.expectError("INSERT INTO s "+source, "cannot be rolled back")
	u.run("ROLLBACK")
	u.expect("FROM s", "7")
}
