package duckdb

import (
	"strings"
	"testing"
)

func TestHivesOperatorsAndClauses(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE t AS SELECT * FROM VALUES (1, 'ab', 7), (2, NULL, NULL) AS v (id, s, n)")
	for _, c := range [][2]string{
		{"SELECT 7 DIV 2, -7 div 2, 7.5 DIV 2, 1 + 2 * 7 DIV 4 * 2 x, 100 DIV 5 DIV 3, 7 DIV -2, 5 DIV 25e-1",
			"3|-3|3|7|6|-3|2"},
		{"SELECT 1 | 6 DIV 2, CASE WHEN true THEN 9 END DIV 2 + 1, 9::INT DIV (1 + 1), div(9, 2), 2 * 3 % 4 DIV 2",
			"3|5|4|4|1"},
		{"SELECT 9007199254740993::DECIMAL(20, 0) DIV 1, sum(t.n) DIV count(*) FILTER (id > 0) FROM t",
			"9007199254740993|3"},
		{"SELECT sum(n) OVER () DIV 2 FROM t WHERE id BETWEEN 3 DIV 2 AND 1", "3"},
		{"SELECT 'x' || s RLIKE 'x' || 'a', s NOT REGEXP '^b' b, NOT s RLIKE 'b', n RLIKE '7' FROM t ORDER BY id",
			"true|true|false|true (null)|(null)|(null)|(null)"},
		{"SELECT list_transform(['a', 'b'], lambda x: x RLIKE 'a' OR false)::STRING", "[true, false]"},
		{"SELECT n <=> NULL, s <=> 'a' || 'b', n = 8 <=> false, NOT n + 1 <=> 8 FROM t ORDER BY id",
			"false|true|true|false true|false|false|true"},
		{"SELECT NULL <=> NULL", "true"},
		{"SELECT max(n) <=> min(n) FROM t", "true"},
		{"SELECT count(*) FROM t a JOIN t b ON a.s <=> b.s AND a.n <=> b.n", "2"},
		{"SELECT a.id FROM t a LEFT SEMI JOIN t b ON a.n = b.n", "1"},
		{"SELECT a.id FROM t a LEFT ANTI JOIN t b ON a.n = b.n", "2"},
		{"SELECT id FROM t DISTRIBUTE BY s, abs(n) SORT BY id DESC LIMIT 1", "2"},
		{"SELECT count(*) FROM (SELECT id FROM t DISTRIBUTE BY id) a, (SELECT id FROM t CLUSTER BY id LIMIT 1) b", "2"},
		{"SELECT count(*) OVER (DISTRIBUTE BY id SORT BY n), count(*) OVER (CLUSTER BY id) FROM t", "1|1 1|1"},
		{"SELECT int('5') + bigint(1), string(5) || 'a', double('1.5'), boolean('true'), decimal(2.4), " +
			"string(timestamp('2024-02-29')), map('k', tinyint(1))['k']", "6|5a|1.5|true|2|2024-02-29 00:00:00|1"},
		{"SELECT string(trunc('2024-05-15', 'MM')), string(trunc(DATE '2024-05-15', 'year')), " +
			"string(timestamp_millis(1500)), to_unix_timestamp('02.01.1970', 'dd.MM.yyyy')",
			"2024-05-01|2024-01-01|1970-01-01 00:00:01.5|86400"},
		{"SELECT string(from_utc_timestamp('2024-01-01', 'Z')), year(TIMESTAMP '2024-01-01' AT TIME ZONE 'Z')",
			"2024-01-01 00:00:00|2024"},
		// These have always run.
		{"SELECT [1, 0] <=> [0, 1], [1, 0] <=> '[1, 0]', trunc(1.59, 1), trunc(1.59, '1')", "1|0|1.5|1.5"},
		{"SELECT [1, 0] <=> '0,1,'[1:3].string_split(',')::DOUBLE[]", "1"},
		{"WITH RECURSIVE w AS (SELECT 1), div(a) USING KEY (a) AS (SELECT 2 UNION FROM div) FROM div, w", "2|1"},
		{"SELECT div + 1 div, 2 rlike FROM (SELECT 1) div (div), range(1) sort", "2|2"},
		{"WITH w AS (SELECT 1), string(a) AS (SELECT 2) SELECT a, NULL::MAP(INT, DECIMAL(5)), 1::DECIMAL(5), " +
			"FLOAT(3) '1' FROM string", "2|(null)|1|1"},
	} {
		u.expect(c[0], c[1])
	}
	u.run("ALTER TABLE t ADD COLUMN b BOOLEAN", "UPDATE t SET b = n <=> 7, id = id * 4 DIV 2",
		"INSERT OVERWRITE t SELECT * FROM t WHERE NOT s <=> s || 'x' OR n <=> NULL",
		"CREATE VIEW v AS SELECT id, b, s <=> s FROM t", "SET TIME ZONE 'Z'")
	u.expect("FROM v ORDER BY id", "2|true|true 4|false|true")
	u.expectError("SELECT n <=> 1, [1, 0] <=> [0, 1] FROM t", "list_cosine_distance")
	u.expectError("SELECT trunc('2024-05-15', 'DD')", "takes the units")
	if plan := u.run("EXPLAIN SELECT * FROM t a JOIN t b ON a.id <=> b.id"); !strings.Contains(plan, "Hash Join") {
		t.Errorf("a join on <=> is planned as %s", plan)
	}

	u.run("CREATE MACRO main.timestamp_millis(x) AS 'mine'", "CREATE MACRO string(x) AS 'too'")
	u.expect("SELECT timestamp_millis(1), string(1)", "mine|too")
	u.run("CREATE SCHEMA own", "CREATE MACRO own.div(a, b) AS a - b", "CREATE VIEW own.v AS SELECT div(7, 2)")
	u.expect("SELECT *, div(7, 2) FROM own.v", "5|3")
}

func TestLateralView(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE t (id INT, col ARRAY<ARRAY<INT>>, m MAP<STRING, INT>, "+
		"s ARRAY<STRUCT<a: INT, b: STRING>>, j STRING)",
		`INSERT INTO t VALUES (1, [[1, 2], [3]], map('k', 5), [{a: 1, b: 'x'}], '{"a": {"b": 1}, "c.d": "x", "0": null}'),
			(2, [], NULL, NULL, '[1]')`)
	for _, c := range [][2]string{
		{"SELECT id, y.col FROM t LATERAL VIEW explode(col) x LATERAL VIEW explode(x.col) y ORDER BY 2", "1|1 1|2 1|3"},
		{"SELECT id, p, c[1] FROM t LATERAL VIEW OUTER posexplode(col) x AS p, c WHERE id > 0 ORDER BY id, p",
			"1|0|1 1|1|3 2|(null)|(null)"},
		{"SELECT id, k, v FROM t, range(1) LATERAL VIEW explode_outer(m) x k, v SORT BY id", "1|k|5 2|(null)|(null)"},
		{"SELECT x.* FROM t LATERAL VIEW posexplode(m) x AS p, k, v", "0|k|5"},
		{"SELECT id, a, b FROM t LATERAL VIEW inline(s) x", "1|1|x"},
		{"SELECT x.* FROM t LATERAL VIEW json_tuple(j, 'a', 'c.d', '0') x AS a, b, c ORDER BY id",
			`{"b":1}|x|(null) (null)|(null)|(null)`},
		{"SELECT sum(n) FROM (SELECT 1) LATERAL VIEW explode(array(1, 9 DIV 2)) x AS n", "5"},
		{"SELECT id + n FROM demo.ticks LATERAL VIEW explode([id]) x AS n LIMIT 2", "2 4"},
		{"SELECT id, n FROM demo.ticks LATERAL VIEW OUTER explode([id][2:]) x AS n LIMIT 1", "1|(null)"},
	} {
		u.expect(c[0], c[1])
	}
	u.expectError("SELECT * FROM t LATERAL VIEW explode(m) x AS entry", "MAP")
	u.expectError("SELECT * FROM t LATERAL VIEW explode(col) x AS a, b, c", "cannot give 3 columns")
	u.expectError("SELECT * FROM t LATERAL VIEW stack(1, id) x", "does not support")
}
