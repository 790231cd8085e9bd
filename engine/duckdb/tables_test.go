package duckdb

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestHugeResultStreams(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	rows, err := u.read(u.open("SELECT * FROM range(10000000000)"), 3)
	testkit.Must(t, err)
	testkit.Equal(t, rows[:3], []string{"0", "1", "2"})
	// A name that is also a statement's keyword must not make the query run to its end first.
	result := u.open("WITH t AS (SELECT if(range < 5000000, range, error('ran ahead')) AS copy FROM range(6000000)) " +
		"SELECT abs(copy) FROM t")
	rows, err = u.read(result, 1)
	testkit.Must(t, err)
	testkit.Equal(t, rows[0], "0")
}

// The values are escaped as PyHive and impyla do it, and must come back byte for byte.
func TestInlinedParametersStayValues(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	pieces := []string{
		"'", `\`, `"`, "`", "--", "/*", "*/", ";", "$$", "e", " OR 1=1",
		"\n", "\x00", "é", "\u00a0", "\u2019", "u0027", "0",
	}
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		value := ""
		for range r.IntN(8) {
			value += pieces[r.IntN(len(pieces))]
		}
		query, want := "SELECT /* ' */ lower(hex('"+escape.Replace(value)+"'))", hex.EncodeToString([]byte(value))+"|end"
		u.expect(query+" AS `a b`, 'end' -- \"", want)
		// Apostrophes like these can make the text look like an attack through Hive JDBC.
		if got, err := u.try(query + " AS `a'b`, 'end' -- '"); err != nil {
			testkit.Fails(t, err, "ends with a backslash")
		} else {
			testkit.Equal(t, got, want)
		}
	}
}

func TestOneStatementAtATime(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expectError("CREATE TABLE t (a INT); SELECT 1", "one statement")
	u.expectError("-- nothing", "has 0")
	u.expectError("SELECT 'open", "unterminated string at line 1, column 8")
	u.expect("SHOW TABLES;", "")
}

func TestFilesOnlyInAllowedDirectories(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	allowed, outside := filepath.Join(root, "data"), filepath.Join(root, "data2")
	for _, directory := range []string{allowed, outside} {
		testkit.Must(t, os.Mkdir(directory, 0o750))
		testkit.Must(t, os.WriteFile(filepath.Join(directory, "a.csv"), []byte("a,b\n1,x\n"), 0o600))
	}
	testkit.Must(t, os.Symlink(filepath.Join(outside, "a.csv"), filepath.Join(allowed, "link.csv")))
	u := newUser(t, fmt.Sprintf("allowed_directories: [%q]", allowed))
	for _, name := range []string{"b.json", "b.parquet", "b.csv"} {
		u.run(fmt.Sprintf("COPY (FROM '%s/a.csv') TO '%s/%s'", allowed, allowed, name))
		u.expect(fmt.Sprintf("SELECT * FROM '%s/%s'", allowed, name), "1|x")
	}
	for _, path := range []string{
		outside + "/a.csv",
		allowed + "/../data2/a.csv",
		allowed + "/link.csv",
		root + "/*/a.csv",
		u.spec.FilesDir + "/a.csv",
	} {
		u.expectError(fmt.Sprintf("SELECT * FROM read_csv('%s')", path), "Cannot access", allowed)
	}
	u.expectError(fmt.Sprintf("COPY (SELECT 1) TO '%s/c.csv'", outside), "Cannot access")
}

func TestInstanceCannotBeReconfigured(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect("SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')",
		"false|false")
	for _, sql := range []string{
		"INSTALL httpfs",
		"force install httpfs",
		"LOAD httpfs",
		"ATTACH ':memory:' AS m",
		"DETACH tailgate",
	} {
		u.expectError(sql, "is not allowed")
	}
	for _, sql := range []string{
		"SET enable_external_access = true",
		"SET GLOBAL TimeZone = 'Asia/Tokyo'",
		"RESET lock_configuration",
	} {
		u.expectError(sql, "cannot run")
	}
	err := u.engine.(*instance).db.WithAdmin(t.Context(), func(conn *duck.Conn) error {
		return conn.Exec(t.Context(), "PRAGMA enable_external_access = true")
	})
	testkit.Fails(t, err, "locked")
}

func TestQualifiedNamesMeanWhatTheyMeanToDuckDB(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t AS SELECT 1 AS stored", "CREATE TABLE main.t AS SELECT 2 AS in_main",
		"CREATE TEMP TABLE t AS SELECT 3 AS passing")
	for name, want := range map[string]string{
		"t": "passing", "tailgate.t": "stored", "default.t": "stored", "main.t": "passing", "temp.t": "passing",
		"tailgate.main.t": "in_main",
	} {
		u.expect("SELECT column_name FROM (DESCRIBE FROM "+name+")", want)
		u.expect("SHOW COLUMNS IN "+name, want)
	}
}

func TestSecondResultSeesTheSessionsState(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE DATABASE shop", "USE `shop`", "CREATE TABLE t AS SELECT 7", "SET TIME ZONE 'Asia/Tokyo'")
	u.expectError("SET TimeZone = 'PST'", "IANA")
	u.open("SELECT * FROM range(10000000000)")
	u.expect("SELECT *, (TIMESTAMPTZ '2024-01-01 00:00:00Z')::STRING FROM t", "7|2024-01-01 09:00:00+09")
	u.another().expect("SELECT current_schema(), current_setting('TimeZone')", "default|UTC")
	u.run("RESET TimeZone", "DROP DATABASE shop CASCADE", "USE default", "CREATE TABLE default.u (a INT DEFAULT 1)")
	u.expect("SELECT current_setting('TimeZone'), count(*) FROM tailgate.default.u", "UTC|0")
	u.expectError("DROP DATABASE default", "cannot be dropped")
}

func expectCounting(u *user, result engine.Result, from, to int) {
	u.t.Helper()
	rows, err := u.read(result, to-from)
	testkit.Must(u.t, err)
	testkit.Equal(u.t, len(rows) >= to-from, true)
	for i, row := range rows {
		testkit.Equal(u.t, row, strconv.Itoa(from+i))
	}
}

func TestTwoResultsShareATemporaryTableAndATransaction(t *testing.T) {
	t.Parallel()
	const rows = 200_000
	for _, setUp := range [][]string{
		{"CREATE TEMP TABLE t AS FROM range(200000)"},
		{"BEGIN", "CREATE TABLE t AS FROM range(200000)"},
	} {
		u := newUser(t, "")
		u.run(setUp...)
		first := u.open("SELECT * FROM t")
		seen, err := u.read(first, 1)
		testkit.Must(t, err)
		second := u.open("SELECT * FROM t")
		stream := u.open("SELECT id FROM demo.ticks JOIN t ON id = range LIMIT 2")
		u.another().expectError("SELECT * FROM t", "does not exist")
		expectCounting(u, first, len(seen), rows)
		u.expectNext(stream, "1 2")
		expectCounting(u, second, 0, rows)
	}
}

func TestResultTooLargeToMoveAsideStaysWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.engine.(*instance).db.SpillLimit = 1 << 20
	u.run("BEGIN")
	huge := u.open("SELECT * FROM range(10000000000)")
	u.expectError("SELECT 1", "Close that result first")
	expectCounting(u, huge, 0, 300_000)
	testkit.Must(t, huge.Close(t.Context()))
	u.run("COMMIT")
	u.open("SELECT * FROM range(10000000000)")
	u.expect("SELECT 1", "1")
}

func TestStatementThatWaitsForASlowResultToMoveAsideCanBeCancelled(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TEMP TABLE t (a INT)")
	u.open("FROM range(1000000000000) WHERE range < 100000 OR hash(range) = 1")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := u.session.Execute(ctx, engine.Request{SQL: "SELECT 1"})
	testkit.Equal(t, err, context.DeadlineExceeded)
}

func TestHiveSpellings(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.expect(`SELECT 'a_b' LIKE 'a\_b', 'axb' NOT ILIKE'a\_b', '50%' LIKE '50\%', 'a_' LIKE 'a\_' ESCAPE '\\'`,
		"true|true|true|true")
	u.run(
		"CREATE DATABASE IF NOT EXISTS default",
		"CREATE TABLE a_b (x DOUBLE DEFAULT .5)",
		"INSERT INTO a_b VALUES (DEFAULT)",
	)
	u.expect("FROM default.a_b", "0.5")
	u.expect(`SHOW TABLES IN default LIKE 'a\_b'`, "a_b")
}

func TestTransactions(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (a INT)", "BEGIN", "INSERT INTO t VALUES (1)", "ROLLBACK", "BEGIN", "INSERT INTO t VALUES (2)")
	u.expectError("ROLLBACK TO SAVEPOINT s", "Parser")
	u.open("FROM demo.ticks")
	u.run("INSERT INTO t VALUES (3)")
	other := u.another()
	other.expect("FROM t", "")
	u.run("COMMIT")
	other.expect("FROM t", "2 3")
}

func TestCommitOfAnAbortedTransactionIsAnError(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (a INT)", "BEGIN", "INSERT INTO t VALUES (1)")
	u.expectError("INSERT INTO t VALUES ('x')", "Conversion")
	u.expectError("COMMIT", "rolled back")
	u.expect("FROM t", "")
}

func TestACommitThatFailsEndsTheTransaction(t *testing.T) {
	t.Parallel()
	loser := newUser(t, "")
	loser.run("CREATE TABLE t (a INT PRIMARY KEY)", "BEGIN", "INSERT INTO t VALUES (1)")
	loser.another().run("INSERT INTO t VALUES (1)")
	loser.expectError("COMMIT", "key")
	loser.expectError("INSERT OVERWRITE TABLE t VALUES (2), (2)", "key")
	loser.expect("FROM t", "1")
}

func TestClosingAResultEarlyKeepsTheTransaction(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (a INT)", "BEGIN", "INSERT INTO t VALUES (1)")
	for _, sql := range []string{"FROM range(10000000000)", "FROM demo.ticks"} {
		testkit.Must(t, u.open(sql).Close(t.Context()))
	}
	u.run("COMMIT")
	u.another().expect("FROM t", "1")
}

func TestLongWriteCanBeCancelled(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (a HUGEINT)")
	for _, start := range []string{"INSERT INTO t", "CREATE TABLE u AS", "EXPLAIN ANALYZE"} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := u.session.Execute(ctx, engine.Request{
			Progress: func(engine.Progress) {},
			SQL:      start + " SELECT sum(hash(range)) FROM range(1000000000000)",
		})
		cancel()
		testkit.Equal(t, err, context.DeadlineExceeded)
	}
	u.expect("FROM t", "")
}

func TestWriteWithRowsTakesEffectEvenIfTheyAreNotRead(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (a INT)")
	testkit.Must(t, u.open("INSERT INTO t FROM range(500000) RETURNING a").Close(t.Context()))
	testkit.Must(t, u.open("WITH w AS (INSERT INTO t FROM range(500000) RETURNING a) FROM w").Close(t.Context()))
	u.expectError("INSERT INTO t VALUES (1) RETURNING a::BIGNUM", "be sent to clients")
	u.expect("SELECT count(*) FROM t", "1000000")
}

func TestDDLHasNoResultSet(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, c := range []struct {
		sql     string
		changed int64
	}{
		{"CREATE TABLE t (a INT)", 0},
		{"INSERT INTO t FROM range(3)", 3},
		{"DELETE FROM t WHERE a > 0", 2},
		{"DROP TABLE t", 0},
		{"USE demo", 0},
	} {
		testkit.Equal(t, u.open(c.sql).Info(), engine.ResultInfo{RowsAffected: c.changed})
	}
}

func TestSessionStartsInItsDatabase(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	_, err := u.engine.Open(t.Context(), engine.SessionInfo{Database: "nope"})
	testkit.Fails(t, err, `database "nope"`)
	session, err := u.engine.Open(t.Context(), engine.SessionInfo{Database: "demo"})
	testkit.Must(t, err)
	(&user{t: t, session: session}).expect("SHOW TABLES", "ticks")
	testkit.Must(t, session.Close(t.Context()))
}

func TestBadConfigurations(t *testing.T) {
	t.Parallel()
	for configuration, want := range map[string]string{
		"allowed_directories: [no-such-directory]":   "is not a directory",
		"kafka_clusters: {k: {}}":                    "k.brokers: is empty",
		"kafka_clusters: {k: {brokers: [host]}}":     "want HOST:PORT",
		"kafka_clusters: {Demo: {brokers: ['h:1']}}": "is taken",
	} {
		_, err := Factory(testSpec(t, configuration))
		testkit.Fails(t, err, want)
	}
}
