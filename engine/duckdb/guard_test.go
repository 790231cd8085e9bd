package duckdb

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// scratch is an engine whose allowed directory holds its own state and a private file, as after --allow-dir . does.
type scratch struct {
	*user
	ada, bob *user
	places   *strings.Replacer
}

func atEveryLevel(t *testing.T, test func(t *testing.T, s scratch)) {
	for _, level := range []string{serverLevel, groupLevel, userLevel, connectionLevel} {
		t.Run(level, func(t *testing.T) {
			root, outside := t.TempDir(), t.TempDir()
			spec := testSpec(t, "{share_level: "+level+", allowed_directories: ["+root+"]}")
			spec.StateDir, spec.Private = filepath.Join(root, "state"), func() []string {
				return []string{filepath.Join(root, "spill"), filepath.Join(root, "users.csv"), filepath.Join(root, "audit.json*")}
			}
			for _, path := range []string{root + "/state/x", root + "/spill/rows", root + "/users.csv", root + "/open/a.csv", outside + "/a.csv"} {
				testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				testkit.Must(t, os.WriteFile(path, []byte("a\nhidden\n"), 0o600))
			}
			testkit.Must(t, os.Symlink(spec.StateDir, root+"/open/link"))
			t.Chdir(root)
			s := scratch{user: userOf(t, spec)}
			s.ada, s.bob = s.as(engine.SessionInfo{User: "ada", Groups: []string{"a"}}), s.as(engine.SessionInfo{User: "bob", Groups: []string{"b"}})
			s.bob.run("CREATE TABLE diary AS SELECT 'hidden' AS a", "CHECKPOINT")
			own, others := s.ada.session.(*session).engine.stateDir, s.bob.session.(*session).engine.stateDir
			testkit.Must(t, os.MkdirAll(own+"/tmp", 0o700))
			testkit.Must(t, os.WriteFile(own+"/tmp/spilled.tmp", []byte("a\nhidden\n"), 0o600))
			s.places = strings.NewReplacer("$root", root, "$outside", outside, "$own", own, "$bob", others)
			test(t, s)
		})
	}
}

func (s scratch) refuses(part string, statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		_, err := s.ada.try(s.places.Replace(sql))
		if failure, _ := errors.AsType[*engine.Error](err); failure == nil || failure.Class != engine.Denied || !strings.Contains(failure.Message, part) {
			s.t.Errorf("%s: want a refusal with %q, got %v", sql, part, err)
		}
	}
}

func TestNoUserReachesTheServersFilesOrAnotherTenants(t *testing.T) {
	atEveryLevel(t, func(t *testing.T, s scratch) {
		t.Setenv("HOME", s.places.Replace("$root"))
		for _, path := range []string{
			"$outside/a.csv", "$own/tailgate.duckdb", "$bob/tailgate.duckdb", "$own/tailgate.duckdb.wal", "$own/tmp/spilled.tmp", "$own/tmp/*", "$root/spill/rows",
			"users.csv", "*.csv", "$root/**", "$root/s?ill/*", "$root/[!x]pill/*", "open/../spill/rows", "op*/../spill/rows", "open/link/x", "open/no/../link/*", "./spill//rows",
			"file://$root/spill/rows", "~/spill/rows", `$root\\spill\\*`, "/proc/self/fd/7", "/proc/self/cwd/spill/rows", "$root",
		} {
			s.refuses("Cannot access", "FROM read_blob('"+path+"')", "FROM system.main.`READ_TEXT`(['open/a.csv', '"+path+"'])",
				"FROM glob('"+path+"')", "COPY (SELECT 1) TO '"+path+"'")
		}
		s.ada.run("CREATE TABLE t (a STRING)")
		s.refuses("Cannot access",
			"FROM '$bob/tailgate.duckdb'", "FROM `$bob/tailgate`.duckdb", "DESCRIBE SELECT * FROM users.csv", "SUMMARIZE '$own/tmp/*[p.csv?]'", "FROM read_duckdb('$bob/tailgate.duckdb')",
			"FROM histogram('users.csv', a)", "COPY t FROM '$root/spill/rows'", "COPY t (a) FROM `spill/rows`", "EXPORT DATABASE '$own'", "FROM read_text('audit.json.1')", "FROM read_text('aud*')",
			"SUMMARIZE 'users'\n'.csv'", "FROM (values: 'users.csv' CROSS JOIN t)", "PREPARE p AS FROM t JOIN t u ON $where, glob('spill/*')", "FROM t JOIN BY (TYPE mark) glob('spill/*') ON true",
			"FROM t, 'users.csv'", "FROM t JOIN (u: 'users.csv' CROSS JOIN t) ON true", "FROM t JOIN t u ON u.where = (SELECT 1), 'users.csv'", "SELECT (SELECT 1FROM 'users.csv')",
			"FROM (VALUES (1)) v, (('users.csv'))", "DELETE FROM t USING t u, 'users.csv'", "UNPIVOT 'users.csv' ON a", "TABLE 'users.csv'", "COPY 'users.csv' TO 'open/c'",
			"FROM t, LATERAL system.main.glob('spill/*')", "DESCRIBE SELECT 1 FROM t, x: glob('spill/*')", "CALL main.glob('spill/*')",
			"EXPORT DATABASE tailgate TO 'spill'",
			"WITH w AS (COPY t TO 'spill/rows') SELECT 1", "EXPLAIN ANALYZE COPY t TO 'spill/rows'", "EXPLAIN (ANALYZE) COPY t TO 'spill/rows'", "PREPARE p AS COPY t TO 'spill/rows'",
			"CREATE VIEW v AS FROM read_text('spill/rows')", "SET VARIABLE v = (FROM read_text('spill/rows') SELECT content)", "CALL read_text('spill/rows')",
			"CREATE TABLE g (a INT, b AS (SELECT size FROM read_text('spill/rows'))) WITH ('connector'='datagen')")
		s.refuses("only for admins",
			"FROM read_text('spi' || 'll/rows')", "FROM read_text(['spi'] [1] || 'll/rows')", "FROM read_text(getvariable('p'))", "CREATE MACRO m(p) AS TABLE FROM read_text(p)",
			"PREPARE p AS FROM read_text($1)", "COPY t TO ('spi' || 'll/rows')", "FROM query('FROM read' || '_text(1)')", "FROM query_table('users' || '.csv')",
			"FROM histogram('users.' || 'csv', a)", "CREATE MACRO m(p) AS TABLE FROM histogram_values(p, a)", "SELECT json_serialize_plan('FROM t')",
			"FROM json_execute_serialized_sql('{}')", "IMPORT DATABASE 'open'",
			"COPY t TO 'spi'\n'll/rows'", "COPY t FROM 'users'\n'.csv'", "EXPORT DATABASE 'spi'\n'll'", "FROM histogram('users'\n'.csv', a)",
			"FROM query_table('users.csv.')", "FROM t, system.main.query('SELECT 1')", "SELECT 1FROM main.query('SELECT 1')",
			"FROM query_table(current_schema)", "FROM histogram(current_schema, a)", "FROM t, query('SELECT 1')", "FROM (values: query('SELECT 1') CROSS JOIN t)", "SELECT 1FROM query('SELECT 1')",
			"CREATE TEMP MACRO list_value(x) AS 1", "COPY t TO 'open/d' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN current_schema)", "CALL dbgen(sf = 0, schema = 'kafka')", "FROM dbgen(sf = 0)",
			"FROM duckdb_temporary_files()",
			"COPY t TO 'open/d' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN '../../spill/{i}')", "COPY t TO 'open/d' (FORMAT csv, PARTITION_BY (a), PARTITION_PATH a)")
		s.ada.expectError("FROM read_text\u200b('spill/rows')", "invisible")
		s.ada.expectError("FROM query('SELECT 1') AS (a)", "syntax error")
		s.ada.expectError("FROM (SELECT 'users.' || 'csv' AS p), histogram(p, a)")
		s.ada.expectError("FROM read_text('https://../spill/rows')", "Cannot access")
		content, err := os.ReadFile("spill/rows")
		testkit.Must(t, err)
		testkit.Equal(t, string(content), "a\nhidden\n")

		s.ada.run("SET dir=open", "COPY t FROM '${dir}/a.csv' (HEADER)", "COPY t TO 'b.parquet'", "COPY t TO 'open/d' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN 'part{i}')")
		s.ada.expect("SELECT a, (FROM read_csv(['open/*.csv', 'open/d/*',]) SELECT count(*)) FROM 'b.parquet' WHERE a <> 'notes/x.csv'", "hidden|2")
		s.as(admin).expect("FROM read_text('spi' || 'll/rows') SELECT size", "9")
	})
}

func TestNoUserChangesTheInstance(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, s scratch) {
		root := s.as(admin)
		for _, sql := range []string{
			"ATTACH ':memory:' AS m", "ATTACH 'open/x.db'", "DETACH tailgate", "ALTER DATABASE tailgate SET ALIAS TO x", "COPY FROM DATABASE tailgate TO temp", "LOAD json",
			"CREATE SECRET (TYPE http, BEARER_TOKEN 'x')", "CREATE OR REPLACE PERSISTENT SECRET s (TYPE http)", "CREATE TEMPORARY SECRET s (TYPE http)", "DROP SECRET s",
			"PRAGMA TimeZone = 'Asia/Tokyo'", "PRAGMA disable_optimizer", "PRAGMA add_parquet_key('k', '0123456789112345')", "PRAGMA import_database('open')",
			"CALL enable_logging()", "SELECT * FROM enable_logging('QueryLog')", "CALL enable_profiling()",
		} {
			s.refuses("is not allowed", sql, "EXPLAIN ANALYZE "+sql, "EXPLAIN (ANALYZE) "+sql)
			root.expectError(sql, "is not allowed")
		}
		s.refuses("is not allowed", "EXPLAIN ANALYZE SET GLOBAL TimeZone = 'Asia/Tokyo'", "EXPLAIN ANALYZE EXPLAIN ANALYZE RESET TimeZone")
		s.ada.expectError("SET GLOBAL TimeZone = 'Asia/Tokyo'", "cannot run")
		s.bob.run("SELECT 'a private statement'")
		s.ada.expect("SELECT (FROM duckdb_logs() SELECT count(*)), (FROM duckdb_secrets() SELECT count(*)), (FROM duckdb_databases() SELECT count(*))", "0|0|3")
		s.another().expect("SELECT current_setting('TimeZone')", "UTC")
	})
}

func TestNoUserShadowsABuiltInForOthers(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, s scratch) {
		s.ada.run("CREATE TABLE t (a INT)", "CREATE MACRO twice(x) AS 2 * x", "CREATE TEMP MACRO upper(x) AS 'mine'", "CREATE SCHEMA IF NOT EXISTS main")
		s.refuses("dropping the built-in", "DROP SCHEMA 'default' CASCADE", "DROP SCHEMA demo CASCADE", "CREATE OR REPLACE SCHEMA demo", "CREATE SCHEMA main.demo",
			"CREATE OR REPLACE VIEW demo.ticks AS SELECT 1", "DROP VIEW demo.ticks", "ALTER VIEW demo.ticks RENAME TO x",
			"CREATE MACRO upper(x) AS 1", "CREATE OR REPLACE FUNCTION main.`UPPER`(x) AS 1", "CREATE MACRO IF NOT EXISTS 'lower'(x) AS 1", "CREATE MACRO `+`(a, b) AS 7",
			"CREATE OR REPLACE MACRO tailgate.main.nvl(a, b) AS 1", "CREATE MACRO range(p) AS TABLE SELECT 1", "CREATE MACRO tailgate_stream(d) AS TABLE SELECT 1",
			"EXPLAIN ANALYZE CREATE MACRO upper(x) AS 1", "DROP MACRO twice, main.current_user", "DROP FUNCTION IF EXISTS nvl", "CREATE TYPE json AS INT",
			"CREATE VIEW duckdb_tables AS SELECT 1", "CREATE TABLE pg_class (a INT)", "ALTER TABLE t RENAME TO sqlite_master", "CREATE DATABASE system")
		s.refuses("only for admins", "CREATE TRIGGER tr AFTER INSERT ON t FOR EACH STATEMENT DELETE FROM t")
		s.ada.expectError("CREATE MACRO 'low'\n'er'(x) AS 1", "in one piece")
		s.ada.expectError("ALTER TABLE t RENAME TO 'pg_'\n'type'", "in one piece")
		s.ada.expect("SELECT upper('a'), twice(2)", "mine|4")
		s.bob.expect("SELECT upper('a'), 1 + 1, nvl(NULL, 3), current_user()", "A|2|3|bob")
	})
}

func TestOrdinaryNamesPassTheGuard(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE query (copy INT, g STRING)", "INSERT INTO query (copy, g) VALUES (1, 'a.csv')", "CREATE TABLE extensions (a INT)", "UPDATE extensions SET a = 1")
	u.expect("SELECT copy, (copy + 1), histogram(copy), g GLOB '*.csv' FROM query AS copy GROUP BY ALL", `1|2|[{"key":1,"value":1}]|true`)
	u.run("EXPLAIN (SELECT 1) UNION (SELECT 2)", "EXPLAIN (FORMAT json) SELECT 1", "PRAGMA table_info('query')", "FROM query_table(query)", "FROM histogram(query, copy)")
	u.run("CREATE TABLE IF NOT EXISTS query (a INT)", "WITH a AS (SELECT 1), query (x) AS (SELECT 2) SELECT histogram(x + 1, [1, 2]), histogram(x % 2), lower('a') GLOB ('a' || '*') FROM query",
		"CALL dbgen(sf = 0)", "INSERT INTO query VALUES (2, '[INFO] com.acme.db.Pool'), (3, '**/a.csv')",
		"SELECT '[{\"file\":\"a.csv\"}]'::JSON, '**b.csv' FROM query, (VALUES ('**c.csv'), ('**d.csv')) WHERE g IN ('**e.csv', '**f.csv')")
	u.run("CREATE SCHEMA s", "CREATE TABLE s.query (a INT)", "INSERT INTO s.query (a) VALUES (length('https://h/p?next=/../a.json'))", "CREATE TABLE ticks (a INT)",
		"COPY query TO '"+u.spec.FilesDir+"/parts' (FORMAT csv, PARTITION_BY (copy), HIVE_FILE_PATTERN true)")
	u.expectError("SELEC 1", `syntax error at or near "SELEC"`)
}

func TestEveryTableFunctionHasAClass(t *testing.T) {
	names := strings.Fields(newUser(t, "").run("SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%' AND database_name = 'system'"))
	testkit.Equal(t, len(names) > 100, true)
	for _, name := range names {
		if sandbox.ClassOf(name) == sandbox.Unknown {
			t.Errorf("%s has none", name)
		}
	}
}
