package duckdb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAnOverwriteReplacesThePartitionsThatSparksWould(t *testing.T) {
	u := newUser(t, "")
	const (
		byRows   = "PARTITION (p, q) VALUES (9, 'a', 1), (9, '', 1)"
		byPrefix = "PARTITION (p = 'a', q) VALUES (9, 1)"
	)
	for _, c := range []struct{ format, mode, write, want string }{
		{"USING parquet", "static", byRows, "9 9"},
		{"USING parquet", "static", byPrefix, "3 4 9"},
		{"USING parquet", "DYNAMIC", byRows, "2 3 9 9"},
		{"USING parquet", "dynamic", byPrefix, "2 3 4 9"},
		{"USING parquet", "dynamic", "SELECT * FROM t WHERE false", "1 2 3 4"},
		{"USING parquet", "dynamic", "PARTITION (q = '01', p = 'a') SELECT 9 WHERE false", "2 3 4"},
		{"USING parquet", "static", "PARTITION (p = NULL, q = 1) VALUES (9)", "1 2 3 9"},
		{"USING parquet", "static", "PARTITION (p = 'a', q = 1) IF NOT EXISTS VALUES (9)", "1 2 3 4"},
		{"STORED AS orc", "static", byRows, "2 3 9 9"},
		{"STORED AS orc", "static", "SELECT n + 10, p, q FROM t WHERE n = 3", "1 2 4 13"},
	} {
		u.run("CREATE OR REPLACE TABLE t (q INT, p STRING, n INT) "+c.format+" PARTITIONED BY (p, q)",
			"INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 1), (4, '', 1)",
			"SET spark.sql.sources.partitionOverwriteMode="+c.mode,
			"INSERT OVERWRITE TABLE t "+c.write)
		u.expect("SELECT n FROM t ORDER BY n", c.want)
		u.expect("SELECT n FROM t WHERE p = ''", "")
	}
	testkit.Contains(t, u.log.String(), "also drops the partitions that get no new rows")
	for sql, want := range map[string]string{
		"INSERT OVERWRITE t PARTITION (p = 'a') VALUES (1, 1)":              "each partition column",
		"INSERT OVERWRITE t PARTITION (p, q = 1) VALUES (1, 'a')":           "p needs a value",
		"INSERT OVERWRITE t PARTITION (p = 'a', q = 1.5) VALUES (1)":        "no value of the partition column q",
		"INSERT OVERWRITE t PARTITION (p = upper('a'), q) VALUES (1, 1)":    "must be a literal",
		"INSERT OVERWRITE t PARTITION (n = 1) VALUES (1)":                   "no partition column",
		"INSERT OVERWRITE t (n, p) VALUES (1, 'a')":                         "q must be among the columns",
		"INSERT INTO t PARTITION (p = 'a', q = 1) VALUES (1, 'a', 1)":       "3 values",
		"ALTER TABLE t DROP COLUMN p":                                       "is a partition column",
		"EXPLAIN ANALYZE ALTER TABLE t RENAME TO u":                         "by itself",
		"ALTER TABLE t RENAME q TO r":                                       "is a partition column",
		"CREATE TABLE bad (a INT) PARTITIONED BY (b)":                       "not among the table's columns",
		"CREATE TABLE bad (a INT, b INT) PARTITIONED BY (b INT)":            "defined twice",
		"CREATE TABLE bad USING delta PARTITIONED BY (b) AS SELECT 1 AS a":  `"b"`,
		"ALTER TABLE t ADD PARTITION (p = 'z', q = 1) LOCATION '/anywhere'": "LOCATION",
	} {
		u.expectError(sql, want)
	}
	u.expect("SELECT n FROM t ORDER BY n", "1 2 4 13")
	u.expect("SHOW TABLES", "t")
}

func TestPartitionsAreListedAddedAndDropped(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE t (n INT) PARTITIONED BY (day DATE COMMENT 'of sale', shop STRING) STORED AS parquet",
		"INSERT INTO TABLE t PARTITION (day = '2024-1-2', shop) VALUES (1, 'a/b'), (2, NULL)",
		"INSERT OVERWRITE TABLE t PARTITION (day = DATE '2024-01-03', shop = 7) SELECT 1 WHERE false",
		"ALTER TABLE t ADD IF NOT EXISTS PARTITION (day = '2024-01-03', shop = '7') PARTITION (day = NULL, shop = 'x')")
	u.expect("SHOW PARTITIONS t", "day=2024-01-02/shop=__HIVE_DEFAULT_PARTITION__ day=2024-01-02/shop=a%2Fb "+
		"day=2024-01-03/shop=7 day=__HIVE_DEFAULT_PARTITION__/shop=x")
	u.expect("SHOW PARTITIONS t PARTITION (shop = 'a/b')", "day=2024-01-02/shop=a%2Fb")
	u.expectError("ALTER TABLE t ADD PARTITION (day = '2024-01-02', shop = 'a/b')", "already exists")
	u.expectError("ALTER TABLE t DROP PARTITION (shop = 'none')", "has no partition shop=none")
	u.run("ALTER TABLE t DROP PARTITION (shop = '__HIVE_DEFAULT_PARTITION__'), PARTITION (day = NULL) PURGE",
		"ALTER TABLE t ADD COLUMNS `m` BIGINT, k DECIMAL(3, 1)")
	u.expect("SELECT n, m, k, day::STRING, shop FROM t", "1|(null)|(null)|2024-01-02|a/b")
	u.expect("DESCRIBE t", "n|int|(null) m|bigint|(null) k|decimal(3,1)|(null) day|date|of sale shop|string|(null) "+
		"# Partition Information|| # col_name|data_type|comment day|date|of sale shop|string|(null)")
	u.run("TRUNCATE TABLE t PARTITION (day = '2024-01-02')")
	u.expect("FROM t", "")
	u.expect("SHOW PARTITIONS t", "day=2024-01-02/shop=a%2Fb day=2024-01-03/shop=7")

	u.run("CREATE TABLE moved PARTITIONED BY (p) AS SELECT '' AS p, 1 AS n",
		"CREATE TABLE kept USING delta PARTITIONED BY (p) AS SELECT 2 AS p, 1 AS n",
		"INSERT INTO kept PARTITION (p = 3) VALUES (4)",
		"CREATE TABLE plain (partition INT)", "ALTER TABLE plain ADD columns INT", "ALTER TABLE plain DROP partition",
		"ALTER TABLE plain ADD COLUMNS tags ARRAY<INT>")
	u.expect("FROM moved", "1|(null)")
	u.expect("FROM kept", "2|1 3|4")
	u.expect("SHOW COLUMNS IN plain", "columns tags")
	u.expectError("SHOW PARTITIONS plain", "has no partitions")
}

func TestALayoutFollowsItsTable(t *testing.T) {
	spec := testSpec(t, "")
	const ddl = "CREATE TABLE shop.t (n INT NOT NULL DEFAULT 1 COMMENT 'c') COMMENT 'sold' PARTITIONED BY (p STRING) " +
		`ROW FORMAT DELIMITED FIELDS TERMINATED BY '\001' NULL DEFINED AS '' STORED AS textfile ` +
		"TBLPROPERTIES ('it\\'s' = 'v', a.b = 1)"
	const layouts = "SELECT count(*) FROM duckdb_sequences()"
	t.Run("create", func(t *testing.T) {
		u := userOf(t, spec)
		u.run("CREATE DATABASE shop", ddl, "CREATE TABLE IF NOT EXISTS shop.t (other INT) TBLPROPERTIES ('x' = 'y')",
			"ALTER TABLE shop.t RENAME TO shop.`New One`", "CREATE TABLE shop.t (n INT)")
		u.expect("SHOW TBLPROPERTIES shop.t", "")
		u.expect("SELECT comment FROM duckdb_tables() WHERE table_name = 'New One'", "sold")
		u.expectError("ALTER TABLE shop.t RENAME TO default.t", "another database")
	})
	t.Run("open again", func(t *testing.T) {
		u := userOf(t, spec)
		u.run("USE shop", "DROP TABLE t", "ALTER TABLE `new one` RENAME TO t")
		u.expect("SHOW TBLPROPERTIES t", "a.b|1 it's|v")
		shown := u.run("SHOW CREATE TABLE t")
		u.run("DROP TABLE t")
		u.expect(layouts, "0")
		u.run(shown, "CREATE TABLE twin LIKE t")
		u.expect("SHOW CREATE TABLE t", shown)
		u.expect("DESCRIBE twin", u.run("DESCRIBE t"))
		u.expect("SHOW TBLPROPERTIES twin", "")
		testkit.Contains(t, u.run("SHOW CREATE TABLE twin"), "NOT NULL")
		testkit.Contains(t, u.run("SHOW CREATE TABLE twin"), "STORED AS textfile")

		u.run("BEGIN", "ALTER TABLE t SET TBLPROPERTIES ('k' = 'new', 'comment' = 'gone')",
			"ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS (a.b, 'it\\'s')", "ALTER TABLE t ADD PARTITION (p = 1)")
		u.expect("SHOW TBLPROPERTIES t", "k|new")
		testkit.Contains(t, u.run("DESCRIBE EXTENDED t"), "Comment|gone| Table Properties|[k=new]")
		u.another().expect("SHOW TBLPROPERTIES shop.t ('a.b')", "a.b|1")
		u.run("ALTER TABLE t RENAME TO u", "DROP TABLE u", "ROLLBACK")
		u.expect("SHOW CREATE TABLE t", shown)
		u.expect("SHOW PARTITIONS t", "")

		u.run("CREATE TEMPORARY TABLE t (n INT) PARTITIONED BY (q INT)", "INSERT OVERWRITE t PARTITION (q = 1) SELECT 1")
		u.expect("SHOW PARTITIONS t", "q=1")
		u.run("DROP TABLE t", "CREATE TEMPORARY VIEW t AS SELECT 1", "DROP TABLE IF EXISTS t")
		u.expect("SHOW CREATE TABLE t", shown)
		u.run("CREATE OR REPLACE TABLE t AS SELECT 1 AS p")
		u.expectError("SHOW PARTITIONS t", "has no partitions")
		u.run("USE default", "DROP DATABASE shop CASCADE")
		u.expect(layouts, "0")
	})
}

func TestWhatDbtAsksOfATable(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE s USING delta AS SELECT 1 AS id, 'a' AS v, [{n: 1::BIGINT}] AS parts")
	u.expect("SHOW TABLE EXTENDED IN default LIKE '*'", "default|s|false|Catalog: tailgate\nDatabase: default\nTable: s\n"+
		"Type: MANAGED\nProvider: delta\nSchema: root\n |-- id: integer (nullable = true)\n"+
		" |-- v: string (nullable = true)\n |-- parts: array (nullable = true)\n"+
		" |    |-- element: struct (containsNull = true)\n |    |    |-- n: long (nullable = true)\n")
	u.run("ALTER TABLE s CHANGE COLUMN id SET NOT NULL")
	u.expectError("INSERT INTO s (v) VALUES ('no id')", "NOT NULL")
	u.expectError("SHOW TABLE EXTENDED IN nope LIKE '*'", "[SCHEMA_NOT_FOUND]")
	u.expectError("DESCRIBE EXTENDED nope", "[TABLE_OR_VIEW_NOT_FOUND]")
	const merge = "MERGE INTO %s AS d USING changes c ON c.id = d.id " +
		"WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
	u.run("CREATE VIEW changes AS SELECT 'x' AS kind, 'b' AS v, range AS id, NULL AS parts FROM range(1, 3)",
		fmt.Sprintf(merge, "s"), "CREATE TABLE plain (a STRING, b STRING, id INT, c INT)", fmt.Sprintf(merge, "plain"))
	u.expect("SELECT id, v FROM s ORDER BY id", "1|b 2|b")
	u.expect("SELECT a, b, id FROM plain ORDER BY id", "x|b|1 x|b|2")
	testkit.Equal(t, strings.Count(u.log.String(), "takes the columns by position"), 1)

	for _, sql := range []string{
		"ANALYZE TABLE %s PARTITION (p) COMPUTE STATISTICS FOR COLUMNS id", "REFRESH TABLE %s", "MSCK REPAIR TABLE %s",
		"ALTER TABLE %s RECOVER PARTITIONS",
	} {
		u.expect(fmt.Sprintf(sql, "s"), "")
		u.expectError(fmt.Sprintf(sql, "nope"), "Table not found")
	}
	testkit.Contains(t, u.log.String(), "REFRESH TABLE did nothing")
}
