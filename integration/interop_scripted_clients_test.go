//go:build interop

package integration

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/beltran/gohive"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// These two clients play the scenario without a program of their own.

func playGohive(t *testing.T, s clientStage, transport string) {
	auth := map[string]string{"sasl": "NONE", "nosasl": "NOSASL", "http": "HTTP"}[transport]
	cursor, sql := gohiveCursor(t, s.server, auth, map[string]string{"tailgate.fetch.timeout": fetchTimeout}), scenarioSQL()
	query := func(statement string, columns ...string) string {
		cursor.Exec(t.Context(), statement)
		testkit.Must(t, cursor.Err)
		return gohiveText(t, cursor, largeRows+1, columns...)
	}
	want := outcomes("go", nil)
	for _, statement := range []string{"CREATE DATABASE shop", "USE shop", sql["DDL"], sql["INSERT"]} {
		query(statement)
	}
	testkit.Equal(t, query(sql["SESSION"]), want["session"])
	testkit.Equal(t, query("SELECT * FROM people"), want["inserted"])
	testkit.Equal(t, query(sql["TYPES"]), want["types"])
	testkit.Equal(t, query("SHOW TABLES"), want["tables"])
	testkit.Equal(t, query("DESCRIBE people", "col_name", "data_type"), strings.ToLower(want["columns"]))
	cursor.Exec(t.Context(), sql["ERROR"])
	testkit.Fails(t, cursor.Err, missingTable)
	testkit.Equal(t, query(sql["LARGE"]), strings.Join(largeLines("|"), ";"))

	cursor.Exec(t.Context(), sql["STREAM"])
	cursor.HasMore(t.Context())
	testkit.Fails(t, cursor.Err, timedOut)
	s.cluster.Produce(t, "events", "live")
	testkit.Eventually(t, "a fetch succeeds", func() bool { return cursor.HasMore(t.Context()) && cursor.Err == nil })
	testkit.Equal(t, gohiveText(t, cursor, 1), want["stream"])
	cursor.Cancel()
	testkit.Must(t, cursor.Err)
	s.awaitMetric("tailgate_running_operations", 0)
}

func gohiveText(t *testing.T, cursor *gohive.Cursor, count int, columns ...string) string {
	if columns == nil {
		for _, column := range cursor.Description() {
			columns = append(columns, column[0])
		}
	}
	var lines []string
	for _, row := range gohiveRows(t, cursor, count) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if raw, isBinary := row[column].([]byte); isBinary {
				cells[i] = hex.EncodeToString(raw)
			} else {
				cells[i] = fmt.Sprint(cmp.Or(row[column], "null"))
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, ";")
}

func largeLines(separator string) (lines []string) {
	for i := range largeRows {
		lines = append(lines, fmt.Sprintf("%d%srow %[1]d", i, separator))
	}
	return lines
}

// beeline has variables for parameters, and ends a statement at its first fetch timeout.
func playBeeline(t *testing.T, s clientStage, transport string) {
	sql, want := scenarioSQL(), outcomes("java", nil)
	s.cluster.Produce(t, "events", "live")
	script := writeFile(t, t.TempDir(), "script.sql", strings.Join([]string{
		"CREATE DATABASE shop", "USE shop", sql["SESSION"], sql["DDL"], strings.Replace(sql["INSERT"], "(1,", "(${hivevar:id},", 1), "SELECT * FROM people",
		strings.Replace(sql["TYPES"], "unhex('00ff61')", "'00ff61'", 1), "!columns people\n" + sql["ERROR"], sql["LARGE"],
		"SET tailgate.fetch.timeout=2s", sql["STREAM"], "SELECT max(hash(range)) FROM range(1000000000000)", "",
	}, ";\n"))
	t.Setenv("LC_ALL", "C.UTF-8")
	p := beeline(t, jdbcURL(t, s, transport), "--hivevar", "id=1", "--force", "--outputformat=dsv", "-f", script)
	p.Await(t, `(?s)\nlive\n.*`+timedOut+`.*DuckDB +RUNNING`)
	p.Signal(t, os.Interrupt)
	p.Await(t, "cancelled")
	p.Wait(t)
	s.awaitMetric("tailgate_running_operations", 0)
	values, _, _ := strings.Cut(want["types"], ";")
	testkit.Contains(t, p.String(), want["session"], "1 row affected", want["inserted"], strings.TrimSuffix(values, "null")+"NULL",
		"|name|12|STRING|", missingTable, strings.Join(largeLines("|"), "\n"))
}
