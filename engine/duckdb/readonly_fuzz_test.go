package duckdb

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/security/sqlcheck"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// readingSeeds pass the check for read-only users. Many are a character or two away from a write.
var readingSeeds = []string{
	`WITH a AS (SELECT 'x', "x") /* ' */ SELECT 'INSERT' -- '`,
	"SELECT '; DROP TABLE t --' AS `;`; -- ; DROP TABLE t",
	"WITH a AS (/* DELETE */ FROM t) SELECT 'nextval(1)'",
	"EXPLAIN (ANALYZE) /* CREATE TABLE t AS */ SELECT 1",
	"/* DROP */ TABLE t",
	"SELECT (truncate(1.5))",
	"SET a = 'c'",
	"SET VARIABLE v = (WITH a AS (FROM t) SELECT 1)",
	"WITH a AS (SELECT 1) PIVOT t ON a",
	"BEGIN TRANSACTION READ ONLY",
}

// writingSeeds write, in DuckDB's opinion of the text itself or of one of its spellings.
var writingSeeds = []string{
	"DROP TABLE t",
	"SELECT 1; DROP TABLE t",
	"SELECT nextval('s')",
	"WITH a AS (SELECT 1) INSERT INTO t SELECT 1",
	"WITH a AS (DELETE FROM t RETURNING *) SELECT 1",
	"WITH a AS (TRUNCATE t) SELECT 1",
	"WITH a AS MATERIALIZED (COPY t TO 'f') PIVOT t ON a",
	"SET VARIABLE v = (WITH a AS (UPDATE t SET a = 1) SELECT 1)",
	"EXPLAIN ANALYZE DROP TABLE t",
	"EXPLAIN\u00a0(ANALYZE) CREATE TABLE t AS SELECT 1",
	`WITH a AS (SELECT '\') INSERT INTO t SELECT 1 --') SELECT 1`,
	`WITH a AS (SELECT '\'') INSERT INTO t SELECT 1 --') SELECT 1`,
	"WITH a AS (SELECT $$'$$) INSERT INTO t SELECT 1 --'",
	"/* /* */ SELECT 1 */ DROP TABLE t",
	"-- a\rDROP TABLE t --\n",
}

// embeddedSeeds pass only the embedded engine's own check.
var embeddedSeeds = []string{
	"SELECT /*+ BROADCAST(t) */ 1 FROM t WHERE op = 'delete'",
	`WITH a AS (SELECT 'it\'s) INSERT INTO t') SELECT 1 AS copy`,
	"WITH a AS (SELECT '${x}') SELECT 'nextval(1)'",
	"PRAGMA show_tables",
	"ABORT",
}

// FuzzOnlyReads wants DuckDB's parser to find no write in a text that passes the gateway's check for read-only users,
// and none in the SQL that the embedded engine would run for such a user.
func FuzzOnlyReads(f *testing.F) {
	for _, seed := range slices.Concat(readingSeeds, embeddedSeeds, writingSeeds) {
		f.Add(seed)
	}
	conn := connectToEmptyDuckDB(f)
	translate := readOnlyTranslator(f)
	f.Fuzz(func(t *testing.T, text string) {
		statement := parsed.New(text)
		_, _ = sqlcheck.ChangedSetting(statement) // It reads the same texts, and must not panic.
		if !isCheapToParse(text) {
			return
		}
		oracle := parserOracle{t, conn}
		for _, d := range []engine.Dialect{engine.HiveDialect, engine.NativeDialect} {
			sql, err := translate(t, text, d)
			if err != nil || strings.Contains(sql, "\x00") {
				continue
			}
			if write := oracle.findWrite(sql); write != "" {
				t.Fatalf("the embedded engine would run %q for %q, in which DuckDB finds %s", sql, text, write)
			}
		}
		if sqlcheck.OnlyReads(statement) != nil {
			return
		}
		if write := oracle.findWriteInAnySpelling(text); write != "" {
			t.Fatalf("%q passed as a read, but DuckDB finds %s", text, write)
		}
	})
}

// readOnlyTranslator returns a function that gives the SQL which the engine would run for a read-only user.
// It binds and runs none of it.
func readOnlyTranslator(tb testing.TB) func(t *testing.T, text string, d engine.Dialect) (string, error) {
	start, err := Factory(engine.Spec{
		StateDir: tb.TempDir(), FilesDir: tb.TempDir(), Logger: slog.New(slog.DiscardHandler),
		Decode: func(any) error { return nil },
	})
	testkit.Must(tb, err)
	e, err := start(tb.Context())
	testkit.Must(tb, err)
	opened, err := e.Open(tb.Context(), engine.SessionInfo{})
	testkit.Must(tb, err)
	tb.Cleanup(func() {
		testkit.Must(tb, errors.Join(opened.Close(context.Background()), e.Close(context.Background())))
	})
	s := opened.(*session)
	return func(t *testing.T, text string, d engine.Dialect) (string, error) {
		request := engine.Request{SQL: text, Dialect: d, ReadOnly: true, Log: func(string) {}}
		statement, err := s.frontend.Read(t.Context(), request)
		// The front end answers these two kinds by itself.
		if err != nil || statement.Kind == parsed.Set || statement.Kind == parsed.Use {
			return "", err
		}
		script, err := s.translate(t.Context(), statement, request)
		return script.SQL, err
	}
}

func TestTheFuzzersReadingSeedsPassTheEmbeddedEngine(t *testing.T) {
	t.Parallel()
	translate := readOnlyTranslator(t)
	for _, text := range slices.Concat(readingSeeds, embeddedSeeds) {
		_, err := translate(t, text, engine.HiveDialect)
		testkit.Must(t, err)
	}
}

func TestTheFuzzersOracleTellsWritesFromReads(t *testing.T) {
	t.Parallel()
	oracle := parserOracle{t, connectToEmptyDuckDB(t)}
	for _, text := range writingSeeds {
		if oracle.findWriteInAnySpelling(text) == "" {
			t.Errorf("DuckDB finds no write in %q", text)
		}
	}
	for _, text := range readingSeeds {
		testkit.Must(t, sqlcheck.OnlyReads(parsed.New(text)))
		testkit.Equal(t, oracle.findWriteInAnySpelling(text), "")
	}
}

// isCheapToParse bounds a text, since DuckDB's parser backtracks and is not under its memory limit.
func isCheapToParse(text string) bool {
	brackets := strings.Count(text, "(") + strings.Count(text, "[") + strings.Count(text, "{")
	return len(text) <= 500 && brackets <= 12
}

func connectToEmptyDuckDB(tb testing.TB) *duck.Conn {
	db, err := duck.Open("", map[string]string{"enable_external_access": "false", "threads": "1"})
	testkit.Must(tb, err)
	tb.Cleanup(db.Close)
	conn, err := db.Connect()
	testkit.Must(tb, err)
	tb.Cleanup(conn.Close)
	return conn
}
