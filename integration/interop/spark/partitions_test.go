//go:build interop

package spark

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// embeddedPartitionsAreSparks sends the same statements to Spark and to the embedded engine.
// After each write, both must have the same rows, with their columns in the same order, and the same partitions.
func embeddedPartitionsAreSparks(t *testing.T, s stage) {
	spark := s.client.Connect(t, "jdbc:hive2://"+s.spark.Name+"/default")
	embedded := s.client.Connect(t, s.JDBCURL())
	state := func(j jdbc.Connection) string {
		lines := strings.Split(j.All("SELECT * FROM parts")+"\n"+j.All("SHOW PARTITIONS parts"), "\n")
		slices.Sort(lines)
		return strings.Join(lines, " ")
	}
	const (
		mode      = "SET spark.sql.sources.partitionOverwriteMode="
		overwrite = "INSERT OVERWRITE TABLE parts "
	)
	for _, sql := range []string{
		"SET hive.exec.dynamic.partition.mode=nonstrict",
		"CREATE TABLE parts USING parquet PARTITIONED BY (p, q) AS SELECT * FROM VALUES " +
			"(1, 'a', 1), (2, 'a', 2), (1, 'b/c', 3), (1, '', 4), (NULL, 'b/c', 5) AS v (q, p, n)",
		mode + "dynamic",
		overwrite + "VALUES (6, 'a', 1), (7, NULL, 1), (8, 'b/c', NULL)",
		overwrite + "PARTITION (p = 'b/c', q = '01') SELECT 0 WHERE false",
		mode + "static",
		overwrite + "PARTITION (p = 'b/c', q) VALUES (9, 3)",
		"ALTER TABLE parts ADD COLUMNS (m INT)",
		overwrite + "PARTITION (p, q) VALUES (10, 11, 'z', 1)",
		"DROP TABLE parts",

		"CREATE TABLE parts (n INT) PARTITIONED BY (p STRING) STORED AS PARQUET",
		"INSERT INTO parts VALUES (1, 'a'), (2, 'b'), (3, NULL)",
		overwrite + "PARTITION (p) VALUES (4, 'a'), (5, '')",
		"ALTER TABLE parts DROP PARTITION (p = 'b')",
		"DROP TABLE parts",

		// With no format, a table is a data source even if it is declared as in Hive.
		"CREATE TABLE parts (n INT) PARTITIONED BY (p STRING)",
		"ALTER TABLE parts ADD PARTITION (p = 01)",
		overwrite + "PARTITION (p) VALUES (1, 'a')",
		"DROP TABLE parts",
	} {
		spark.Run(sql)
		embedded.Run(sql)
		if !strings.HasPrefix(sql, "SET") && !strings.HasPrefix(sql, "DROP") {
			testkit.Equal(t, sql+": "+state(embedded), sql+": "+state(spark))
		}
	}
}
