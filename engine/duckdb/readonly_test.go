package duckdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// readOnlySession sends each statement as the gateway does for a user who may only read.
type readOnlySession struct{ engine.Session }

func (s readOnlySession) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	request.ReadOnly = true
	return s.Session.Execute(ctx, request)
}

// readOnly returns the same session, for as long as its user may only read.
func (u *user) readOnly() *user {
	return &user{t: u.t, engine: u.engine, spec: u.spec, session: readOnlySession{u.session}}
}

func (u *user) expectRefusedWrite(sql string, parts ...string) {
	u.t.Helper()
	_, err := u.try(sql)
	refusal, ok := errors.AsType[*engine.Error](err)
	if !ok || refusal.Class != engine.Denied || refusal.SQLState != "25006" {
		u.t.Errorf("%s: want the refusal of a write, got %v", sql, err)
		return
	}
	testkit.Contains(u.t, refusal.Message, parts...)
}

// withThingsToWrite makes a table, a sequence, and views and macros that write. $file in what fill is given stands for
// a CSV file, and $new for a file that must not come to exist.
func withThingsToWrite(owner *user) (fill func(sql string) string) {
	file, absent := filepath.Join(owner.spec.FilesDir, "rows.csv"), filepath.Join(owner.spec.FilesDir, "new.csv")
	testkit.Must(owner.t, os.WriteFile(file, []byte("a,b\n1,2\n3,4\n"), 0o600))
	fill = strings.NewReplacer("$file", "'"+file+"'", "$new", "'"+absent+"'").Replace
	owner.run(
		"CREATE TABLE log AS SELECT 'delete' AS op, 1 AS n",
		"CREATE SEQUENCE s",
		"CREATE VIEW ticket AS SELECT nextval('s') AS n",
		"CREATE VIEW outer_ticket AS FROM ticket",
		"CREATE MACRO take(name) AS nextval(name)",
		"CREATE MACRO tickets() AS TABLE FROM ticket",
		"CREATE SCHEMA other",
		"CREATE VIEW other.ticket AS SELECT 42",
		fill("CREATE VIEW rejecting AS FROM read_csv($file, store_rejects = true)"),
		"CREATE VIEW flushing AS FROM checkpoint()",
	)
	// A view that only DuckDB can see into.
	owner.as(admin).run("CREATE VIEW opaque AS FROM query('FROM ticket')")
	owner.t.Cleanup(func() {
		_, err := os.Stat(absent)
		testkit.Equal(owner.t, errors.Is(err, os.ErrNotExist), true)
	})
	return fill
}

var refusedToReaders = map[string]string{
	"FROM ticket":                                         "it uses the view ticket, and it calls nextval",
	"FROM outer_ticket":                                   "the view ticket",
	"FROM tickets()":                                      "the view ticket",
	"FROM query_table('ticket')":                          "the view ticket",
	"FROM query_table(ticket)":                            "the view ticket",
	"SUMMARIZE ticket":                                    "the view ticket",
	"PIVOT ticket ON n":                                   "the view ticket",
	"SET VARIABLE v = (FROM ticket)":                      "the view ticket",
	"EXPLAIN ANALYZE FROM ticket":                         "the view ticket",
	"SELECT take('s')":                                    "the macro take",
	"FROM range(take('s'))":                               "the macro take",
	"FROM range(('s').take())":                            "the macro take",
	"DESCRIBE FROM range(take('s'))":                      "the macro take",
	"EXPLAIN FROM range(take('s'))":                       "the macro take",
	"FROM read_csv($file, skip = take('s'))":              "the macro take",
	"FROM range(nextval('s'))":                            "it calls nextval",
	"SELECT main.`NextVal` /* */ ('s')":                   "it calls nextval",
	"SELECT setval('s', 9)":                               "it calls setval",
	"SELECT ${function}('s')":                             "it calls nextval",
	"FROM opaque":                                         "DuckDB finds that it writes",
	"PIVOT opaque ON n":                                   "DuckDB finds that it writes",
	"EXPLAIN PIVOT opaque ON n":                           "DuckDB finds that it writes",
	"EXPLAIN (ANALYZE) FROM opaque":                       "DuckDB finds that it writes",
	"SET VARIABLE v = (FROM opaque)":                      "DuckDB finds that it writes",
	"FROM checkpoint()":                                   "it calls checkpoint",
	"FROM flushing":                                       "it calls checkpoint",
	"FROM rejecting":                                      "the view rejecting",
	"FROM query_table('rejecting')":                       "the view rejecting",
	"FROM read_csv($file, store_rejects=true)":            "store_rejects, which makes tables",
	"FROM read_csv($file, `Store_Rejects` := false OR 1)": "store_rejects",
	"FROM read_csv_auto($file, rejects_table => 'x')":     "rejects_table",
	"FROM read_csv($file, (rejects_scan = 'x'))":          "rejects_scan",
	"WITH c AS (COPY log TO $new) SELECT 1":               "WITH clause",
	"EXPLAIN ANALYZE WITH c AS (COPY log TO $new) FROM c": "WITH clause",
	"WITH c AS (DELETE FROM log RETURNING *) FROM c":      "WITH clause",
	"WITH c AS (FROM log) INSERT INTO log FROM c":         "WITH clause",
	"COPY log TO $new":                                    "it starts with COPY",
	"EXPLAIN ANALYZE COPY log TO $new":                    "other than a query",
	"EXPLAIN (ANALYZE) CREATE TEMP TABLE x AS SELECT 1":   "other than a query",
	"EXPLAIN ANALYZE BEGIN":                               "other than a query",
	"INSERT OVERWRITE TABLE log SELECT 'x', 2":            "it starts with INSERT",
	"CREATE TABLE x (a INT COMMENT 'in several parts')":   "it starts with CREATE",
	"CREATE TEMP TABLE x (a INT)":                         "it starts with CREATE",
	"PREPARE p AS DELETE FROM log":                        "it starts with PREPARE",
	"EXECUTE p":                                           "it starts with EXECUTE",
	"CALL dbgen(sf = 0)":                                  "it starts with CALL",
	"CHECKPOINT":                                          "it starts with CHECKPOINT",
	"${verb} TABLE log":                                   "it starts with DROP",
	"BEGIN TRANSACTION READ WRITE":                        "may write",
}

func TestAReadOnlyUserChangesNothing(t *testing.T) {
	t.Parallel()
	owner := newUser(t, "")
	reader := owner.another().readOnly()
	// The catalog is searched once before it has anything that writes.
	reader.run("SET verb=DROP", "SET function=nextval", "FROM range(1)")
	fill := withThingsToWrite(owner)
	const tables = "SELECT count(*) FROM duckdb_tables()"
	for sql, reason := range refusedToReaders {
		reader.expectRefusedWrite(fill(sql), reason)
		reader.run("BEGIN")
		reader.expectRefusedWrite(fill(sql), reason)
		reader.run("ROLLBACK")
	}
	reader.expect(tables, "1")
	owner.expect("SELECT nextval('s'), * FROM log", "1|delete|1")
}

func TestAViewThatWritesWhileItIsBoundIsRefusedAfterARestart(t *testing.T) {
	t.Parallel()
	spec := testSpec(t, "")
	first := startEngine(t, spec)
	owner := (&user{t: t, engine: first, spec: spec}).another()
	// DuckDB can bind this view only in a transaction that has written.
	owner.run("BEGIN", "CREATE SEQUENCE s", "CREATE VIEW v AS FROM range(nextval('s'))", "COMMIT")
	before := owner.run("SELECT nextval('s') + 1")
	owner.leave()
	testkit.Must(t, first.Close(t.Context()))

	owner = userOf(t, spec)
	owner.another().readOnly().expectRefusedWrite("FROM v", "the view v")
	owner.expect("SELECT nextval('s')", before)
}

func TestAReadOnlyUserRunsAllThatReads(t *testing.T) {
	t.Parallel()
	owner := newUser(t, "")
	fill := withThingsToWrite(owner)
	reader := owner.another().readOnly()
	reader.run("SET column=op", "SET VARIABLE v = (SELECT max(n) FROM log)")
	for _, before := range []string{"RESET VARIABLE other", "BEGIN", "COMMIT", "START TRANSACTION READ ONLY"} {
		reader.run(before)
		for sql, want := range map[string]string{
			"SELECT /*+ BROADCAST(log) */ n FROM log WHERE op = 'delete'":   "1",
			`SELECT n FROM log WHERE op = 'delete' AND op NOT LIKE '\\_%'`:  "1",
			`SELECT 'it\'s; DROP TABLE log' /* a /* nested */ nextval( */`:  "it's; DROP TABLE log",
			"SELECT ${column}, getvariable('v') FROM log":                   "delete|1",
			"SELECT n AS ticket, 'store_rejects' FROM log ticket":           "1|store_rejects",
			"WITH ticket AS (SELECT 5) FROM ticket":                         "5",
			"FROM other.ticket":                                             "42",
			"PIVOT log ON op USING sum(n)":                                  "1",
			"SELECT INTERVAL 1 DAY":                                         "1 day",
			"SELECT count(*) > 0 FROM read_csv($file, store_rejects=false)": "true",
			"DESCRIBE ticket":                                               "n|bigint|(null)",
		} {
			reader.expect(fill(sql), want)
		}
		reader.run("SHOW TABLES", "SUMMARIZE log", "EXPLAIN ANALYZE FROM log", "EXPLAIN (FORMAT JSON) FROM log",
			"EXPLAIN (FROM log) UNION (FROM log)", "PRAGMA table_info('log')", "USE default", "SET TIME ZONE 'UTC'")
	}
	reader.run("ROLLBACK", "DESCRIBE SELECT * FROM ticket", "EXPLAIN FROM ticket")
	owner.expect("SELECT nextval('s')", "1")
}

func TestAReadOnlyUsersResultsShareAConnectionAndHoldNoSnapshot(t *testing.T) {
	t.Parallel()
	owner := newUser(t, "")
	owner.run("CREATE TABLE t AS SELECT 1 AS n")
	reader := owner.another().readOnly()
	reader.run("SET VARIABLE pins = 1")
	long := reader.open("FROM range(300000)")
	owner.run("UPDATE t SET n = 2")
	reader.expect("FROM t", "2")
	reader.expectError("SELECT 'x'::INT", "Conversion")
	reader.run("BEGIN", "FROM t")
	owner.run("UPDATE t SET n = 3")
	reader.expect("FROM t", "2")
	reader.run("COMMIT")
	reader.expect("FROM t", "3")
	rows, err := reader.read(long, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, len(rows), 300000)
}

func TestTheRightToWriteMayChangeWithinASession(t *testing.T) {
	t.Parallel()
	writer := newUser(t, "")
	reader := writer.readOnly()
	writer.run("CREATE TABLE t (n INT)")
	reader.open("FROM range(300000)")
	reader.run("FROM t")
	writer.run("INSERT INTO t VALUES (1)")

	reader.run("BEGIN")
	writer.expectError("INSERT INTO t VALUES (2)", "while the user could only read", "ROLLBACK")
	writer.run("ROLLBACK", "BEGIN", "INSERT INTO t VALUES (3)")
	reader.expectRefusedWrite("COMMIT", "send ROLLBACK")
	reader.run("ROLLBACK")
	reader.expect("FROM t", "1")
}

func TestAReadOnlyUserReadsTopicsAndWritesNone(t *testing.T) {
	t.Parallel()
	owner, cluster := newSmallTopic(t, `{"id":1}`, "oops")
	withThingsToWrite(owner)
	reader := owner.another().readOnly()
	reader.expectRefusedWrite("INSERT INTO kafka.t (value) VALUES ('x')")
	reader.expectRefusedWrite("WITH c AS (SELECT 'x') INSERT INTO kafka.t (value) FROM c")
	// A declaration that got as far as being read would fail for its format.
	reader.expectRefusedWrite("CREATE TABLE k (a INT) WITH ('connector'='kafka', 'topic'='t', 'format'='none')")
	for _, reader.mode = range []engine.StreamMode{engine.AutoMode, engine.SnapshotMode} {
		reader.expectRefusedWrite("SELECT value, (FROM opaque) FROM kafka.t")
		rows, err := reader.read(reader.open("SELECT value ->> 'id' FROM kafka.t"), toTheEnd)
		testkit.Equal(t, rows, []string{"1"})
		testkit.Fails(t, err, "offset 1 ")
		reader.expectError("SELECT max(value ->> 'id') FROM kafka.t", "offset 1 ")
	}
	reader.expect("SELECT count(*) FROM kafka.t "+boundedHint+" WHERE value <> 'delete'", "2")

	// Each micro-batch has a transaction of its own, which sees the tables of its time and cannot write either.
	reader.mode = engine.FollowMode
	owner.run("CREATE VIEW latest AS SELECT n::BIGINT AS n FROM log")
	following := reader.open("SELECT (FROM latest) FROM kafka.t")
	reader.expectNext(following, "1 1")
	owner.run("UPDATE log SET n = 2")
	cluster.Produce(t, "t", "third")
	reader.expectNext(following, "2")
	owner.run("CREATE OR REPLACE VIEW latest AS FROM ticket")
	cluster.Produce(t, "t", "fourth")
	_, err := reader.read(following, 1)
	testkit.Fails(t, err, "read-only")
	owner.expect("SELECT nextval('s')", "1")
}

// When this fails after an upgrade of DuckDB, see whether the newcomer belongs in the lists of runtime/writes.go.
func TestDuckDBHasNoUnknownWayToWriteInAQuery(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect("SELECT DISTINCT function_name FROM duckdb_functions() WHERE has_side_effects ORDER BY 1",
		"current_connection_id current_query current_query_id current_transaction_id currval error gen_random_uuid "+
			"nextval random setseed setval sleep_ms stats uuid uuidv4 uuidv7 vector_type write_log")
	u.expect("SELECT DISTINCT function_name FROM duckdb_functions() "+
		"WHERE list_contains(parameters, 'store_rejects') ORDER BY 1",
		"read_csv read_csv_auto read_single_csv_file sniff_csv")
}

func TestAnAliasNamedTempDoesNotPinASession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE a AS SELECT 1 AS n", "CREATE TABLE b AS SELECT temp.n FROM a temp")
	const connection = "SELECT current_connection_id()"
	isPinned := func() bool {
		rows, err := u.read(u.open(connection+" FROM range(300000)"), 1)
		testkit.Must(t, err)
		return u.run(connection) == rows[0]
	}
	testkit.Equal(t, isPinned(), false)
	u.expectError("CREATE TABLE temp.c (n INT)", "TEMPORARY")
	u.run("CREATE TEMP TABLE temp.c (n INT)")
	testkit.Equal(t, isPinned(), true)
}
