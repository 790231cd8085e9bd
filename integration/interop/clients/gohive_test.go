//go:build interop

package clients

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/beltran/gohive"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// playGohive plays the scenario in this process.
func playGohive(t *testing.T, s stage, transport string) {
	auth := map[string]string{"sasl": "NONE", "nosasl": "NOSASL", "http": "HTTP"}[transport]
	cursor := s.Gohive(auth, map[string]string{"tailgate.fetch.timeout": fetchTimeout})
	sql := scenarioSQL()
	query := func(statement string, columns ...string) string {
		cursor.Exec(t.Context(), statement)
		testkit.Must(t, cursor.Err)
		return gohiveText(t, cursor, largeRows+1, columns...)
	}
	want := outcomes("go", nil)
	for _, statement := range []string{"CREATE DATABASE shop", "USE shop", sql["DDL"], sql["INSERT"]} {
		cursor.Exec(t.Context(), statement)
		testkit.Must(t, cursor.Err)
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
	s.AwaitMetric("tailgate_running_operations", 0)
}

func gohiveText(t *testing.T, cursor *gohive.Cursor, count int, columns ...string) string {
	if columns == nil {
		for _, column := range cursor.Description() {
			columns = append(columns, column[0])
		}
	}
	var lines []string
	for _, row := range harness.GohiveRows(t, cursor, count) {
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
