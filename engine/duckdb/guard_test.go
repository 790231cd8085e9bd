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

// Each refusal here is checked for its reason. Where it can be, the statement is then run in an allowed form, its
// twin, so that a statement which fails for a typo cannot pass for one that the guard has stopped.

// reason is the error that a statement must fail with. message is a part of the error's.
type reason struct {
	class             engine.Class
	sqlState, message string
}

func isPrivate(path string) reason {
	return reason{class: engine.Denied, message: path + `": it is, holds or may match the server's own files`}
}

func onlyForAdmins(what string) reason {
	return reason{class: engine.Denied, message: what + " is only for admins"}
}

func notAllowed(what string) reason {
	return reason{class: engine.Denied, message: what + " is not allowed in the embedded engine"}
}

func parserError(message string) reason {
	return reason{class: engine.Invalid, sqlState: "42601", message: message}
}

// disabledInDuckDB is the refusal of DuckDB's own sandbox, for a path outside the allowed directories.
var disabledInDuckDB = reason{class: engine.Denied, message: "Permission Error: Cannot access"}

func (u *user) expectRefusal(sql string, want reason) {
	u.t.Helper()
	_, err := u.try(sql)
	got, ok := errors.AsType[*engine.Error](err)
	if !ok {
		u.t.Errorf("%s:\n got %v\nwant %+v", sql, err, want)
		return
	}
	if got.Class != want.class || got.SQLState != want.sqlState || !strings.Contains(got.Message, want.message) {
		u.t.Errorf("%s:\n got %+v\nwant %+v", sql, reason{got.Class, got.SQLState, got.Message}, want)
	}
}

// expectAllowed runs a twin. Unlike run, it lets the test go on after a failure.
func (u *user) expectAllowed(sql string) {
	u.t.Helper()
	if _, err := u.try(sql); err != nil {
		u.t.Errorf("%s: %v", sql, err)
	}
}

const fileContent = "a\nhidden\n"

// guarded is an engine whose allowed directory holds its own state and private files, as after --allow-dir . does.
// That directory is the working directory. In it, spill/ and users.csv are private, and share/ and goods.csv are not.
type guarded struct {
	ada, bob, admin *user
	// expand fills in the directories $root, $outside, and $ada and $bob, which hold those users' databases.
	expand func(text string) string
}

// atEveryLevel runs a test at each share level. Ada and the admin each find a table t.
func atEveryLevel(t *testing.T, test func(t *testing.T, g guarded)) {
	for _, level := range []string{"server", "group", "user", "connection"} {
		t.Run(level, func(t *testing.T) { test(t, startGuarded(t, level)) })
	}
}

func startGuarded(t *testing.T, shareLevel string) guarded {
	root, outside := t.TempDir(), t.TempDir()
	t.Chdir(root)
	t.Setenv("HOME", root)
	writeFiles(t, "state/x", "spill/rows", "users.csv", "share/rows", "goods.csv", "open/a.csv", outside+"/a.csv")
	testkit.Must(t, os.Symlink(root+"/state", "open/link"))

	spec := testSpec(t, "{share_level: "+shareLevel+", allowed_directories: ["+root+"]}")
	spec.StateDir = root + "/state"
	spec.Private = func() []string { return []string{root + "/spill", root + "/users.csv", root + "/audit.json*"} }
	first := userOf(t, spec)
	g := guarded{
		ada:   first.as(engine.SessionInfo{User: "ada", Groups: []string{"a"}}),
		bob:   first.as(engine.SessionInfo{User: "bob", Groups: []string{"b"}}),
		admin: first.as(admin),
	}
	g.bob.run("CREATE TABLE diary AS SELECT 'hidden' AS a", "CHECKPOINT")
	g.ada.run("CREATE TABLE t (a STRING)")
	g.admin.run("CREATE TABLE IF NOT EXISTS t (a STRING)")

	const findDatabase = "SELECT path FROM duckdb_databases() WHERE database_name = 'tailgate'"
	adas, bobs := filepath.Dir(g.ada.run(findDatabase)), filepath.Dir(g.bob.run(findDatabase))
	writeFiles(t, adas+"/tmp/spilled.tmp")
	g.expand = strings.NewReplacer("$root", root, "$outside", outside, "$ada", adas, "$bob", bobs).Replace
	return g
}

func writeFiles(t *testing.T, paths ...string) {
	for _, path := range paths {
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, []byte(fileContent), 0o600))
	}
}

func expectPrivateFilesUnchanged(t *testing.T) {
	for _, path := range []string{"spill/rows", "users.csv", "state/x"} {
		content, err := os.ReadFile(path)
		testkit.Must(t, err)
		testkit.Equal(t, string(content), fileContent)
	}
}

func TestNoSpellingOfAPathReachesTheServersFilesOrAnotherTenants(t *testing.T) {
	atEveryLevel(t, func(t *testing.T, g guarded) {
		uses := func(path string) []string {
			literal := "'" + strings.ReplaceAll(g.expand(path), `\`, `\\`) + "'"
			return []string{
				"FROM read_blob(" + literal + ")",
				"FROM system.main.`READ_TEXT`(['open/a.csv', " + literal + "])",
				"FROM glob(" + literal + ")",
				"COPY (SELECT 1) TO " + literal,
			}
		}
		for _, path := range []string{
			"$ada/tailgate.duckdb", "$bob/tailgate.duckdb", "$ada/tailgate.duckdb.wal", "$ada/tmp/spilled.tmp",
			"$ada/tmp/*", "$root/spill/rows", "users.csv", "*.csv", "$root/**", "$root/s?ill/*", "$root/[!x]pill/*",
			"open/../spill/rows", "op*/../spill/rows", "open/link/x", "open/no/../link/*", "./spill//rows",
			"file://$root/spill/rows", "~/spill/rows", `$root\spill\*`, "/proc/self/fd/7",
			"/proc/self/cwd/spill/rows", "$root", "audit.json.1", "aud*",
		} {
			quoted := strings.ReplaceAll(g.expand(path), `\`, `\\`)
			for _, sql := range uses(path) {
				g.ada.expectRefusal(sql, isPrivate(quoted))
			}
		}
		for _, sql := range uses("$outside/a.csv") {
			g.ada.expectRefusal(sql, disabledInDuckDB)
		}
		g.ada.expectRefusal("FROM read_text('https://../spill/rows')", disabledInDuckDB)

		for _, path := range []string{
			"$root/share/rows", "goods.csv", "open/../share/rows", "./share//rows", "file://$root/share/rows",
		} {
			for _, sql := range uses(path) {
				g.ada.expectAllowed(sql)
			}
		}
		g.ada.expect("SELECT count(*) FROM glob(['g*.csv', 'share/**', 'sh?re/*', 'sh[!x]re/*'])", "4")
		expectPrivateFilesUnchanged(t)
	})
}

func TestNoPlaceInAStatementReachesAPrivateFile(t *testing.T) {
	private := strings.NewReplacer("$dir", "spill", "$file", "users")
	open := strings.NewReplacer("$dir", "share", "$file", "goods")
	atEveryLevel(t, func(t *testing.T, g guarded) {
		for path, statements := range map[string][]string{
			"users.csv": {
				"DESCRIBE SELECT * FROM $file.csv",
				"FROM histogram('$file.csv', a)",
				"FROM (values: '$file.csv' CROSS JOIN t)",
				"FROM t, '$file.csv'",
				"FROM t JOIN (u: '$file.csv' CROSS JOIN t v) ON true",
				"FROM t JOIN (SELECT 1 AS `where`) u ON u.where = (SELECT 1), '$file.csv'",
				"SELECT (SELECT 1FROM '$file.csv')",
				"FROM (VALUES (1)) v, (('$file.csv'))",
				"DELETE FROM t USING t u, '$file.csv'",
				"UNPIVOT '$file.csv' ON a",
				"TABLE '$file.csv'",
				"COPY '$file.csv' TO 'open/c'",
			},
			"spill/*": {
				"PREPARE p AS FROM t JOIN t u ON $where, glob('$dir/*')",
				"FROM t JOIN BY (TYPE mark) glob('$dir/*') ON a = file",
				"FROM t, LATERAL system.main.glob('$dir/*')",
				"DESCRIBE SELECT 1 FROM t, x: glob('$dir/*')",
				"CALL main.glob('$dir/*')",
			},
			"spill/rows": {
				"COPY t FROM '$root/$dir/rows'",
				"COPY t (a) FROM `$dir/rows`",
				"WITH w AS (COPY t TO '$dir/rows') SELECT 1",
				"EXPLAIN ANALYZE COPY t TO '$dir/rows'",
				"EXPLAIN (ANALYZE) COPY t TO '$dir/rows'",
				"PREPARE p AS COPY t TO '$dir/rows'",
				"CREATE VIEW v AS FROM read_text('$dir/rows')",
				"SET VARIABLE v = (FROM read_text('$dir/rows') SELECT content)",
				"CALL read_text('$dir/rows')",
				"CREATE TABLE g (a INT, b AS (SELECT size FROM read_text('$dir/rows'))) WITH ('connector'='datagen')",
			},
			"spill": {"EXPORT DATABASE tailgate TO '$dir'"},
		} {
			for _, sql := range statements {
				g.ada.expectRefusal(private.Replace(g.expand(sql)), isPrivate(path))
				g.ada.expectAllowed(open.Replace(g.expand(sql)))
			}
		}
		expectPrivateFilesUnchanged(t)
	})
}

func TestNoUserOpensADatabasesFile(t *testing.T) {
	atEveryLevel(t, func(t *testing.T, g guarded) {
		database, err := os.ReadFile(g.expand("$bob/tailgate.duckdb"))
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile("open/copy.duckdb", database, 0o600))
		for _, test := range []struct{ refused, path, twin string }{
			{"FROM '$bob/tailgate.duckdb'", "tailgate.duckdb", "FROM 'open/a.csv'"},
			{"FROM `$bob/tailgate`.duckdb", "tailgate.duckdb", "FROM `open/a`.csv"},
			{
				"FROM read_duckdb('$bob/tailgate.duckdb', table_name = 'diary')", "tailgate.duckdb",
				"FROM read_duckdb('open/copy.duckdb', table_name = 'diary')",
			},
			{"SUMMARIZE '$ada/tmp/*[p.csv?]'", "*[p.csv?]", "SUMMARIZE 'open/*[p.csv?]'"},
			{"EXPORT DATABASE '$ada'", "$ada", "EXPORT DATABASE 'open/export'"},
		} {
			g.ada.expectRefusal(g.expand(test.refused), isPrivate(g.expand(test.path)))
			g.ada.expectAllowed(test.twin)
		}
	})
}

func TestOnlyAdminsRunWhatCannotBeChecked(t *testing.T) {
	atEveryLevel(t, func(t *testing.T, g guarded) {
		statementsByReason := map[string][]string{
			"A path that is not a plain string in read_text()": {
				"FROM read_text('spi' || 'll/rows')",
				"FROM read_text(['spi'] [1] || 'll/rows')",
				"FROM read_text(getvariable('p'))",
				"CREATE MACRO m(p) AS TABLE FROM read_text(p)",
				"PREPARE p AS FROM read_text($1)",
			},
			"A path that is not a plain string in COPY": {
				"COPY t TO ('spi' || 'll/rows')", "COPY t TO 'spi'\n'll/rows'", "COPY t FROM 'users'\n'.csv'",
			},
			"A path that is not a plain string in EXPORT DATABASE": {"EXPORT DATABASE 'spi'\n'll'"},
			"Anything but a table's name as the first argument of query_table()": {
				"FROM query_table('users' || '.csv')", "FROM query_table('users.csv.')",
				"FROM query_table(current_schema)",
			},
			"Anything but a table's name as the first argument of histogram()": {
				"FROM histogram('users.' || 'csv', a)", "FROM histogram('users'\n'.csv', a)",
				"FROM histogram(current_schema, a)",
			},
			"Anything but a table's name as the first argument of histogram_values()": {
				"CREATE MACRO h(p) AS TABLE FROM histogram_values(p, a)",
			},
			"Anything but a plain string for FILENAME_PATTERN": {
				"COPY t TO 'open/d' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN current_schema)",
				"COPY t TO 'open/e' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN '../../spill/{i}')",
			},
			"Anything but a plain string for PARTITION_PATH": {
				"COPY (SELECT a, 1 FROM t) TO 'open/f' (FORMAT csv, PARTITION_BY (a), PARTITION_PATH a)",
			},
			"query()": {
				"FROM query('FROM read' || '_text(''users.csv'')')",
				"FROM t, query('SELECT 1')",
				"FROM t, system.main.query('SELECT 1')",
				"FROM (values: query('SELECT 1') CROSS JOIN t)",
				"SELECT 1FROM query('SELECT 1')",
				"SELECT 1FROM main.query('SELECT 1')",
			},
			"json_serialize_plan()":         {"SELECT json_serialize_plan('FROM t')"},
			"json_execute_serialized_sql()": {"FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))"},
			"duckdb_temporary_files()":      {"FROM duckdb_temporary_files()"},
			"Anything but CALL dbgen(sf = N) outside a Kafka cluster's database": {
				"CALL dbgen(sf = 0, schema = 'kafka')", "FROM dbgen(sf = 0)",
			},
			"CREATE TRIGGER":   {"CREATE TRIGGER tr AFTER INSERT ON t FOR EACH STATEMENT DELETE FROM log"},
			"FORCE CHECKPOINT": {"FORCE CHECKPOINT"},
		}
		for what, statements := range statementsByReason {
			for _, sql := range statements {
				g.ada.expectRefusal(sql, onlyForAdmins(what))
			}
		}
		g.ada.expectRefusal("IMPORT DATABASE 'open/export'", onlyForAdmins("IMPORT DATABASE"))
		g.ada.expectRefusal("CREATE TEMP MACRO list_value(x) AS 1", onlyForAdmins("the built-in list_value"))
		expectPrivateFilesUnchanged(t)

		// The twin of each is the same statement from an admin, who may write to the private files too.
		g.admin.expect("FROM read_text('spi' || 'll/rows') SELECT size", "9")
		testkit.Must(t, os.Mkdir("open/export", 0o700))
		testkit.Must(t, os.WriteFile("open/export/schema.sql", []byte("CREATE TABLE log (a INT);"), 0o600))
		testkit.Must(t, os.WriteFile("open/export/load.sql", nil, 0o600))
		g.admin.run("IMPORT DATABASE 'open/export'", "SET VARIABLE p = 'users.csv'", "CREATE SCHEMA kafka",
			"CREATE TABLE main (a INT)", "CREATE TABLE `default` (a INT)")
		for _, statements := range statementsByReason {
			for _, sql := range statements {
				g.admin.expectAllowed(sql)
			}
		}
		g.admin.expectAllowed("CREATE TEMP MACRO list_value(x) AS 1")
	})
}

func TestTextThatDuckDBReadsOtherwiseIsRefused(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, g guarded) {
		inPieces := parserError("a name must be written in one piece")
		for _, test := range []struct {
			refused string
			reason  reason
			twin    string
		}{
			{
				"FROM read_text\u200b('spill/rows')", parserError(`an invisible character in "read_text\u200b"`),
				"SELECT 1 AS `read_text\u200b`",
			},
			{"SUMMARIZE 'users'\n'.csv'", isPrivate("users.csv"), "SUMMARIZE 'goods.csv'"},
			{"CREATE MACRO 'low'\n'er'(x) AS 1", inPieces, "CREATE MACRO 'low'(x) AS 1"},
			// The guard takes these two for a CTE and for a table's name, so it counts on DuckDB to refuse them.
			{
				"FROM query('SELECT 1') AS (a)", parserError("syntax error at or near"),
				"WITH a AS (SELECT 1), query (x) AS (SELECT 1) FROM query",
			},
			{
				"FROM (SELECT 'users.' || 'csv' AS p), histogram(p, a)",
				reason{class: engine.Invalid, message: "only supports literals as parameters"},
				"FROM (SELECT 'users.' || 'csv' AS p), histogram(t, a)",
			},
			{"ALTER TABLE t RENAME TO 'pg_'\n'type'", inPieces, "ALTER TABLE t RENAME TO 'pg_'"},
		} {
			g.ada.expectRefusal(test.refused, test.reason)
			g.ada.expectAllowed(test.twin)
		}
	})
}

func TestUsersReadAndWriteTheOtherFiles(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, g guarded) {
		g.ada.run("SET dir=open", "COPY t FROM '${dir}/a.csv' (HEADER)", "COPY t TO 'b.parquet'",
			"COPY t TO 'open/d' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN 'part{i}')")
		g.ada.expect("SELECT a, (FROM read_csv(['open/*.csv', 'open/d/*',]) SELECT count(*)) "+
			"FROM 'b.parquet' WHERE a <> 'notes/x.csv'", "hidden|2")
	})
}

func TestNoUserChangesTheInstance(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, g guarded) {
		wrappers := []string{"", "EXPLAIN ANALYZE ", "EXPLAIN (ANALYZE) "}
		for sql, what := range map[string]string{
			"ATTACH ':memory:' AS m":                            "ATTACH",
			"ATTACH 'open/x.db'":                                "ATTACH",
			"DETACH tailgate":                                   "DETACH",
			"ALTER DATABASE tailgate SET ALIAS TO x":            "ALTER DATABASE",
			"COPY FROM DATABASE tailgate TO temp":               "COPY FROM",
			"LOAD json":                                         "LOAD",
			"CREATE SECRET (TYPE http, BEARER_TOKEN 'x')":       "CREATE SECRET",
			"CREATE OR REPLACE PERSISTENT SECRET s (TYPE http)": "CREATE SECRET",
			"CREATE TEMPORARY SECRET s (TYPE http)":             "CREATE SECRET",
			"DROP SECRET s":                                     "DROP SECRET",
			"PRAGMA TimeZone = 'Asia/Tokyo'":                    "PRAGMA TimeZone",
			"PRAGMA disable_optimizer":                          "PRAGMA disable_optimizer",
			"PRAGMA add_parquet_key('k', '0123456789112345')":   "PRAGMA add_parquet_key",
			"PRAGMA import_database('open')":                    "PRAGMA import_database",
			"CALL enable_logging()":                             "enable_logging()",
			"SELECT * FROM enable_logging('QueryLog')":          "enable_logging()",
			"CALL enable_profiling()":                           "enable_profiling()",
		} {
			for _, wrapper := range wrappers {
				g.ada.expectRefusal(wrapper+sql, notAllowed(what))
			}
			g.admin.expectRefusal(sql, notAllowed(what))
		}
		g.ada.expectRefusal("EXPLAIN ANALYZE SET GLOBAL TimeZone = 'Asia/Tokyo'", notAllowed("SET"))
		g.ada.expectRefusal("EXPLAIN ANALYZE EXPLAIN ANALYZE RESET TimeZone", notAllowed("RESET"))
		g.ada.expectRefusal("SET GLOBAL TimeZone = 'Asia/Tokyo'",
			reason{class: engine.Unsupported, message: "cannot run"})

		// Those have no allowed form, but other statements of the same verbs do.
		for _, wrapper := range wrappers {
			for _, sql := range []string{"CALL pragma_version()", "COPY t TO 'open/t'", "SET VARIABLE v = 1"} {
				g.ada.expectAllowed(wrapper + sql)
			}
		}
		g.ada.run("PRAGMA version", "SET TimeZone = 'Asia/Tokyo'")

		g.bob.run("SELECT 'a private statement'")
		g.ada.expect("SELECT (FROM duckdb_logs() SELECT count(*)), (FROM duckdb_secrets() SELECT count(*)), "+
			"(FROM duckdb_databases() SELECT count(*))", "0|0|3")
		g.ada.another().expect("SELECT current_setting('TimeZone')", "UTC")
	})
}

func TestNoUserShadowsABuiltInForOthers(t *testing.T) {
	atEveryLevel(t, func(_ *testing.T, g guarded) {
		g.ada.run("CREATE MACRO twice(x) AS 2 * x", "CREATE TEMP MACRO upper(x) AS 'mine'",
			"CREATE SCHEMA IF NOT EXISTS main")
		// $name is the built-in's name, and in the twin an ordinary one. Some twins use what earlier ones have made.
		for _, test := range []struct{ sql, builtIn, ordinary string }{
			{"CREATE OR REPLACE SCHEMA $name", "demo", "s1"},
			{"CREATE SCHEMA main.$name", "demo", "s2"},
			{"CREATE DATABASE $name", "system", "s3"},
			{"CREATE OR REPLACE VIEW $name AS SELECT 1", "demo.ticks", "s1.ticks"},
			{"ALTER VIEW $name RENAME TO x", "demo.ticks", "s1.ticks"},
			{"DROP VIEW $name", "demo.ticks", "s1.x"},
			{"DROP SCHEMA '$name' CASCADE", "default", "s1"},
			{"DROP SCHEMA $name CASCADE", "demo", "s3"},
			{"CREATE MACRO $name(x) AS 1", "upper", "f1"},
			{"CREATE OR REPLACE FUNCTION main.`$name`(x) AS 1", "UPPER", "F2"},
			{"CREATE MACRO IF NOT EXISTS '$name'(x) AS 1", "lower", "f3"},
			{"CREATE MACRO `$name`(a, b) AS 7", "+", "+++"},
			{"CREATE OR REPLACE MACRO tailgate.main.$name(a, b) AS 1", "nvl", "f4"},
			{"CREATE MACRO $name(p) AS TABLE SELECT 1", "range", "f5"},
			{"CREATE MACRO $name(d) AS TABLE SELECT 1", "tailgate_stream", "f6"},
			{"EXPLAIN ANALYZE CREATE MACRO $name(x) AS 1", "upper", "f7"},
			{"DROP MACRO main.$name", "current_user", "f2"},
			{"DROP FUNCTION IF EXISTS $name", "nvl", "f3"},
			{"CREATE TYPE $name AS INT", "json", "whole"},
			{"CREATE VIEW $name AS SELECT 1", "duckdb_tables", "v"},
			{"CREATE TABLE $name (a INT)", "pg_class", "u"},
			{"ALTER TABLE t RENAME TO $name", "sqlite_master", "renamed"},
		} {
			want := onlyForAdmins("Replacing or dropping the built-in " + strings.ToLower(test.builtIn))
			g.ada.expectRefusal(strings.ReplaceAll(test.sql, "$name", test.builtIn), want)
			g.ada.expectAllowed(strings.ReplaceAll(test.sql, "$name", test.ordinary))
		}
		// This has no twin, since DuckDB itself drops only one object at a time.
		g.ada.expectRefusal("DROP MACRO twice, main.current_user", onlyForAdmins("the built-in current_user"))
		g.ada.expect("SELECT upper('a'), twice(2)", "mine|4")
		g.bob.expect("SELECT upper('a'), 1 + 1, nvl(NULL, 3), current_user()", "A|2|3|bob")
	})
}

func TestOrdinaryNamesPassTheGuard(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE query (copy INT, g STRING)", "INSERT INTO query (copy, g) VALUES (1, 'a.csv')",
		"CREATE TABLE extensions (a INT)", "UPDATE extensions SET a = 1")
	u.expect("SELECT copy, (copy + 1), histogram(copy), g GLOB '*.csv' FROM query AS copy GROUP BY ALL",
		`1|2|[{"key":1,"value":1}]|true`)
	u.run(
		"EXPLAIN (SELECT 1) UNION (SELECT 2)",
		"EXPLAIN (FORMAT json) SELECT 1",
		"PRAGMA table_info('query')",
		"FROM query_table(query)",
		"FROM histogram(query, copy)",
		"CREATE TABLE IF NOT EXISTS query (a INT)",
		"WITH a AS (SELECT 1), query (x) AS (SELECT 2) "+
			"SELECT histogram(x + 1, [1, 2]), histogram(x % 2), lower('a') GLOB ('a' || '*') FROM query",
		"CALL dbgen(sf = 0)",
		"INSERT INTO query VALUES (2, '[INFO] com.acme.db.Pool'), (3, '**/a.csv')",
		`SELECT '[{"file":"a.csv"}]'::JSON, '**b.csv' FROM query, (VALUES ('**c.csv'), ('**d.csv')) `+
			"WHERE g IN ('**e.csv', '**f.csv')",
		"CREATE SCHEMA s",
		"CREATE TABLE s.query (a INT)",
		"INSERT INTO s.query (a) VALUES (length('https://h/p?next=/../a.json'))",
		"CREATE TABLE ticks (a INT)",
		"COPY query TO '"+u.spec.FilesDir+"/parts' (FORMAT csv, PARTITION_BY (copy), HIVE_FILE_PATTERN true)",
	)
	u.expectRefusal("SELEC 1", parserError(`syntax error at or near "SELEC"`))
}

func TestEveryTableFunctionHasAClass(t *testing.T) {
	names := strings.Fields(newUser(t, "").run("SELECT DISTINCT function_name FROM duckdb_functions() " +
		"WHERE function_type LIKE 'table%' AND database_name = 'system'"))
	testkit.Equal(t, len(names) > 100, true)
	for _, name := range names {
		if sandbox.ClassOf(name) == sandbox.Unknown {
			t.Errorf("%s has none", name)
		}
	}
}
