package duckdb

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestShowAndDescribeInAnySpelling(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "events", 1)
	u.run(
		"CREATE DATABASE shop COMMENT 'c' WITH DBPROPERTIES ('a'='b')",
		"CREATE TABLE shop.extended (n UBIGINT)",
		"CREATE TABLE shop.items (id INT COMMENT 'key', price DECIMAL(7,2), "+
			"parts ARRAY<STRUCT<n:INT, at:TIMESTAMP>>) COMMENT 'sold'",
		"CREATE VIEW shop.ids AS SELECT id FROM shop.items",
		"CREATE MACRO shop.twice(x) AS 2 * x",
		strings.Replace(cluster.DDL("shop.orders", "events", "id BIGINT COMMENT 'order'"),
			" WITH", " COMMENT 'live' WITH", 1),
	)
	const details = " || # Detailed Table Information|| Catalog|tailgate| Database|shop| "
	const itemsDetails = details + "Table|items| Type|MANAGED| Provider|duckdb| Comment|sold|"
	const idsDetails = details + "Table|ids| Type|VIEW| Provider|duckdb|"
	const items = "id|int|key price|decimal(7,2)|(null) parts|array<struct<n:int,at:timestamp>>|(null)"
	for sql, want := range map[string]string{
		"show databases":                            "default demo kafka kafka_info kafka_snapshot shop",
		"show schemas like 'sh*|de_o'":              "demo shop",
		"show tables in shop":                       "extended ids items orders",
		"show tables from tailgate.shop 'i*'":       "ids items",
		"show tables in kafka":                      "events",
		"show views in shop like '%'":               "ids",
		"show columns in shop.items":                "id price parts",
		"show columns from items in shop like 'p*'": "price parts",
		"show functions like 'nvl*|twice|tail*'":    "nvl nvl2",
		"show functions in shop like twice":         "twice",
		"describe shop.items":                       items,
		"desc table `shop`.`items`":                 items,
		"describe formatted shop.items":             items + itemsDetails,
		"describe extended shop.ids":                "id|int|(null)" + idsDetails,
		"describe shop.items id":                    "col_name|id data_type|int comment|key",
		"describe shop.extended":                    "n|decimal(20,0)|(null)",
		"describe shop.orders":                      "id|bigint|order",
		"describe database shop":                    "Catalog Name|tailgate Namespace Name|shop",
		"show table extended in shop like 'o*'": "shop|orders|false|Catalog: tailgate\nDatabase: shop\nTable: orders\n" +
			"Type: EXTERNAL\nProvider: kafka\nComment: live\nSchema: root\n |-- id: long (nullable = true)\n",
	} {
		u.expect(sql, want)
		u.expect("-- a\n/* b */ "+strings.ToUpper(sql)+" ; -- c", want)
	}
	testkit.Contains(t, u.run("DESCRIBE kafka.events"), "offset|bigint")
	u.expect("DESCRIBE SELECT 1 AS a", "a|INTEGER|YES|(null)|(null)|(null)")
	u.expectError("DESCRIBE shop.nope", "SemanticException", "Table not found shop.nope")
	u.expectError("DESCRIBE items", "Table not found items")
	u.expectError("SHOW VIEWS IN nope", `"nope" does not exist`)
	u.run("USE shop", "CREATE TEMP TABLE items (hides INT)")
	u.expect("DESCRIBE items", "hides|int|(null)")
	u.expect("DESCRIBE extended", "n|decimal(20,0)|(null)")
}

func TestShowCreateTableMakesTheSameTableAgain(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for _, ddl := range []string{
		"CREATE TABLE t (`a \"b` INT NOT NULL DEFAULT 1 COMMENT 'it\\'s \\\\', " +
			"m MAP<STRING, STRUCT<`x y`: INT>>, g AS (`a \"b` + 1), " +
			"s STRING DEFAULT 'c:\\\\' CHECK (s <> ''), PRIMARY KEY (`a \"b`)) COMMENT \"all\" STORED AS parquet",
		"CREATE VIEW t (a COMMENT 'one') COMMENT 'v' AS SELECT nvl(NULL, '\\\\\"'), 2 AS b",
		"CREATE TEMPORARY TABLE t (a INT COMMENT 'x')",
		cluster.DDL("t", "events", "id BIGINT COMMENT 'c', tags ARRAY<STRING>"),
	} {
		first, described := u.run(ddl, "SHOW CREATE TABLE t"), u.run("DESCRIBE EXTENDED t")
		drop := map[bool]string{true: "DROP VIEW t", false: "DROP TABLE t PURGE"}[strings.HasPrefix(ddl, "CREATE VIEW")]
		u.run(drop, first)
		u.expect("SHOW CREATE TABLE t", first)
		u.expect("DESCRIBE EXTENDED t", described)
		u.run(drop)
	}
	testkit.Contains(t, u.log.String(), "were left out: STORED AS")
}

func TestColumnComments(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run(
		"CREATE TABLE parent (id INT PRIMARY KEY)",
		"CREATE TABLE t (comment STRING COMMENT 'first', p INT REFERENCES parent (id) COMMENT 'fk')",
		"CREATE TABLE IF NOT EXISTS t (comment STRING COMMENT 'second', other INT COMMENT 'x')",
		"ALTER TABLE t ADD COLUMNS (a ARRAY<INT> COMMENT 'list', b INT)",
		"ALTER TABLE t ADD COLUMN c INT COMMENT 'late'",
		"ALTER TABLE t ALTER COLUMN b COMMENT 'set'",
	)
	u.expectError("ALTER TABLE t ADD COLUMNS (d INT, a INT)", "already exists")
	u.expect("DESCRIBE t", "comment|string|first p|int|fk a|array<int>|list b|int|set c|int|late")
	u.run("CREATE TEMP TABLE twin (a INT COMMENT 'brief')", "CREATE TABLE IF NOT EXISTS twin (a INT COMMENT 'lasting')")
	testkit.Equal(t, u.run("DESCRIBE twin")+" "+u.run("DESCRIBE default.twin"), "a|int|brief a|int|lasting")
}

func TestClausesThatWouldBeWrongToIgnoreAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for sql, want := range map[string]string{
		"CREATE EXTERNAL TABLE t (a INT)": "CREATE VIEW",
		"CREATE TABLE t (a INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '/data'": "LOCATION",
		"CREATE TABLE t (a INT) USING csv OPTIONS (path 'a.csv')":                               "OPTIONS",
		"CREATE TABLE t (at DATE, a INT) PARTITIONED BY (months(at))":                           "column",
		"GRANT SELECT ON TABLE t TO USER ann":                                                   "access.rules",
		"REVOKE ALL ON t FROM ROLE analysts":                                                    "REVOKE",
		"CREATE ROLE analysts":                                                                  "roles",
		"INSERT OVERWRITE DIRECTORY '/data' SELECT 1":                                           "COPY",
	} {
		u.expectError(sql, "does not support", want)
	}
	u.expect("SHOW TABLES", "")
}

func TestInsertOverwriteIsAllOrNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (id INT PRIMARY KEY, s STRING DEFAULT 'd')", "insert into table t VALUES (1, 'a'), (2, 'b')")
	testkit.Equal(t, u.open("INSERT OVERWRITE TABLE t SELECT id + 1, s FROM t").Info().RowsAffected, 2)
	u.expectError("INSERT OVERWRITE t VALUES (7, 'x'), (7, 'y')", "Constraint")
	u.expectError("INSERT OVERWRITE t SELECT 'x', 'y'", "Conversion")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := u.session.Execute(ctx, engine.Request{
		Progress: func(engine.Progress) {},
		SQL:      "INSERT OVERWRITE t SELECT max(hash(range) % 9), '' FROM range(1000000000000)",
	})
	testkit.Equal(t, err, context.DeadlineExceeded)
	u.expect("FROM t", "2|a 3|b")

	u.run("BEGIN", "WITH w AS (SELECT 9) INSERT OVERWRITE t (id) SELECT * FROM w")
	u.expect("FROM t", "9|d")
	u.another().expect("FROM t", "2|a 3|b")
	u.expectError("INSERT OVERWRITE t VALUES (7, 'x'), (7, 'y')", "Constraint")
	u.expectError("COMMIT", "rolled back")
	u.expect("FROM t", "2|a 3|b")
	u.expect("SHOW TABLES", "t")
}

func TestDuckDBsOwnSpellingsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	newUser(t, "").expect(`SELECT map([1], ['a'])[1], array(SELECT 2)[1], map < 3, list > 0, NULL::MAP(DATE, INT),
		date_add(DATE '2024-01-01', INTERVAL 1 HOUR)::STRING, datediff('month', DATE '2024-01-01', DATE '2024-03-01'),
		date_sub('day', DATE '2024-01-01', DATE '2024-01-03'), to_timestamp(0.5)::STRING, current_catalog
		FROM (SELECT 1 AS map, 2 AS list)`,
		"a|2|true|true|(null)|2024-01-01 01:00:00|2|2|1970-01-01 00:00:00.5+00|tailgate")
}

func TestTablesThatUseHivesFunctionsOpenAgain(t *testing.T) {
	t.Parallel()
	spec := testSpec(t, "")
	for run := range 2 {
		t.Run(fmt.Sprint(run), func(t *testing.T) {
			u := userOf(t, spec)
			u.run("CREATE TABLE IF NOT EXISTS t (a INT DEFAULT nvl(NULL, 1) CHECK (size([a]) = 1), b INT)",
				"INSERT INTO t (b) VALUES (1)")
			u.expect("SELECT sum(a), space(1) FROM t", fmt.Sprint(run+1, "| "))
			if run == 0 {
				u.as(admin).run("CREATE OR REPLACE MACRO main.array_join(a) AS 'x'",
					"CREATE TABLE spoiler (s STRING DEFAULT array_join(1))")
			}
		})
	}
}

func (u *user) loggedInWith(settings map[string]string) *user {
	session, err := u.engine.Open(u.t.Context(), engine.SessionInfo{User: "o'neil", Settings: settings})
	testkit.Must(u.t, err)
	u.t.Cleanup(func() { testkit.Must(u.t, session.Close(context.Background())) })
	return &user{t: u.t, session: session}
}

func TestSetAndReset(t *testing.T) {
	t.Parallel()
	u := newUser(t, "").loggedInWith(map[string]string{"day": "1", "spark.sql.session.timeZone": "GMT+8"})
	u.expect("SET", "TimeZone|Etc/GMT-8 day|1")
	u.expect("set HIVEVAR:day = 2;", "day|2")
	u.expect("SET hive.local.time.zone=Asia/Tokyo", "hive.local.time.zone|Asia/Tokyo")
	u.expect("SET hive.exec.parallel=true", "hive.exec.parallel|true")
	testkit.Contains(t, u.log.String(), "does not act on it")
	u.expect("SET -v", "TimeZone|Asia/Tokyo day|2 hive.exec.parallel|true")
	u.run("RESET day")
	u.expect("SET day", "day|1")
	u.run("RESET")
	u.expect("SET", "TimeZone|Etc/GMT-8 day|1")
	u.expect("SET nope", "nope|<undefined>")
	u.expectError("SET a=1; SELECT 1", "one statement")
	u.expectError("SET memory_limit=1GB", "cannot run")
	u.expectError("SET big='"+strings.Repeat("x", 1<<20)+"'", "limit")
	u.expectError("EXPLAIN ANALYZE SET VARIABLE `Tailgate_User` = 'root'", "cannot be changed")
	u.open("FROM range(10000000000)")
	u.expect("SELECT current_user(), current_user, current_database(), current_timezone()",
		"o'neil|o'neil|default|Etc/GMT-8")
}

func TestVariablesNeverLeaveTheirQuotes(t *testing.T) {
	t.Parallel()
	u := newUser(t, "").loggedInWith(map[string]string{"attack": `\' OR 1=1 --`, "n": "-1"})
	u.run(
		"SET hivevar:day=7",
		"SET name=t_${hivevar:day}",
		"SET quoted='a b'",
		"CREATE TABLE ${name} AS SELECT 1 AS `c${day}`",
	)
	u.expect("SELECT c7, ${hiveconf:quoted}, '${day} ${nope} ${env:HOME}', 1-${n} /* ${nope} */ FROM t_${day}",
		"1|a b|7 ${nope} ${env:HOME}|2")
	u.run("SET minus=-", "SET nothing=", "SET hivevar:timezone=mine", "/* c */ SET glob = /data/*.csv ;")
	u.expect("SELECT 5 ${minus}- 3, 5 -${nothing}- 3, '${timezone} ${glob}', current_timezone()",
		"8|8|mine /data/*.csv|UTC")
	u.expect("SELECT '${attack}', 'b'", `\' OR 1=1 --|b`)
	u.expectError("SELECT ${attack}", "only inside quotes")
	u.expectError("SELECT ${nope}", "${nope} is not set")
	u.run("SET wide=" + strings.Repeat("x", 1<<19))
	u.expectError("SELECT '"+strings.Repeat("${wide}", 40)+"'", "more than 16 MiB")
	u.run("SET hive.variable.substitute=false")
	u.expect("SELECT '${day}'", "${day}")
}

func TestValuesThatArrowWouldGarbleBecomeText(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect("SELECT {bit: '101'::BIT, `interval`: [INTERVAL 3000000 HOURS]}, {a: [1, 'x'::VARIANT]}::VARIANT, range "+
		"FROM range(2) ORDER BY 3 DESC LIMIT 1",
		`{"bit":"101","interval":["3000000:00:00"]}|{"a":[1,"x"]}|1`)
	u.expect("SELECT INTERVAL 1 DAY * id FROM demo.ticks LIMIT 1 OFFSET 1", "2 days")
	u.run("CREATE TABLE t (a INT)")
	u.expectError("WITH w AS (INSERT INTO t VALUES (1) RETURNING a::BIGNUM) FROM w", "cast it to VARCHAR")
	u.expect("FROM t", "")
}

func TestASlowStatementReportsItsProgress(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := newUser(t, "").session.Execute(ctx, engine.Request{
		SQL: "SELECT max(hash(range)) FROM range(1000000000000)",
		Progress: func(p engine.Progress) {
			if p.Fraction > 0 && p.Fraction < 1 {
				cancel()
			}
		},
	})
	testkit.Equal(t, err, context.Canceled)
}

// DuckDB binds these arguments before it knows their types.
func TestFunctionsTakeAggregatesAliasesLambdasAndTableDefinitions(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect(`SELECT get_json_object(max(j), '$.a'), to_timestamp(max(n))::STRING, date_add(max(s), -1)::STRING `+
		`FROM (SELECT '{"a":[1]}' j, 1 n, '2024-03-01' s)`,
		"[1]|1970-01-01 00:00:01+00|2024-02-29")
	u.expect("SELECT k::STRING, date_add(TIMESTAMP '2024-01-01', k)::STRING FROM (SELECT INTERVAL 1 HOUR AS k)",
		"01:00:00|2024-01-01 01:00:00")
	u.expect("SELECT list_transform(array(1), lambda x: from_unixtime(x, 'yyyy'))[1], "+
		"min(pmod((rand() * 99)::INT - 50, 7)) FROM range(5000)", "1970|0")
	u.run(
		"CREATE TABLE t (n BIGINT, made TIMESTAMPTZ AS (to_timestamp(n)), "+
			"y STRING AS (from_unixtime(n, 'yy')), d STRING DEFAULT date_format('2024-01-01', 'MMM'))",
		"INSERT INTO t (n) VALUES (1)",
	)
	u.expect("SELECT year(made), y, d FROM t", "1970|70|Jan")
	u.expect("SELECT n, d FROM t", "1|Jan")
	u.run(
		"INSERT OVERWRITE t VALUES (2, 'x')",
		"CREATE TABLE map (a INT, b INT, c INT, d INT)",
		"DESCRIBE pg_class",
		"EXPLAIN INSERT INTO TABLE t (n) VALUES (1)",
	)
	u.expect(`SELECT n, map('a,b'.string_split(','), [1, 2])['b'], len(array((SELECT 1) UNION ALL (SELECT 2))), `+
		`'a\\b' LIKE 'a\\\\b' FROM t`, "2|2|2|true")
}

func TestOverwritesOfOneTableTakeTurns(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (writer INT)")
	var writers sync.WaitGroup
	for i, writer := range []*user{u.another(), u.another(), u.another()} {
		writers.Go(func() {
			if _, err := writer.try(fmt.Sprintf("INSERT OVERWRITE t SELECT %d FROM range(500000)", i)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	u.expect("SELECT count(*), count(DISTINCT writer) FROM t", "500000|1")
}

func TestKafkaTableInTheNativeDialectIsStoredInHives(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.dialect = engine.NativeDialect
	u.run(`CREATE TABLE s ("a b" INT COMMENT 'c:\dir') WITH ('connector'='datagen', 'number-of-rows'='1')`)
	u.dialect = engine.HiveDialect
	u.expect("DESCRIBE s", `a b|int|c:\dir`)
	u.expect("SHOW CREATE TABLE s",
		"CREATE TABLE `default`.`s` (`a b` INT COMMENT 'c:\\\\dir') WITH ('connector'='datagen', 'number-of-rows'='1')")
}
