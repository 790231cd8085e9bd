//go:build interop

package clients

import (
	"os"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// playBeeline plays the scenario as a script. beeline has variables for parameters, and ends a statement at its first
// fetch timeout.
func playBeeline(t *testing.T, s stage, transport string) {
	sql := scenarioSQL()
	want := outcomes("java", nil)
	s.cluster.Produce(t, "events", "live")
	script := harness.WriteFile(t, t.TempDir(), "script.sql", strings.Join([]string{
		"CREATE DATABASE shop", "USE shop", sql["SESSION"], sql["DDL"],
		strings.Replace(sql["INSERT"], "(1,", "(${hivevar:id},", 1), "SELECT * FROM people",
		strings.Replace(sql["TYPES"], "unhex('00ff61')", "'00ff61'", 1), "!columns people\n" + sql["ERROR"],
		sql["LARGE"],
		"SET tailgate.fetch.timeout=2s", sql["STREAM"], "SELECT max(hash(range)) FROM range(1000000000000)", "",
	}, ";\n"))
	p := jdbc.Beeline(t, jdbcURL(t, s, transport), "--hivevar", "id=1", "--force", "--outputformat=dsv", "-f", script)
	p.Await(t, `(?s)\nlive\n.*`+timedOut+`.*DuckDB +RUNNING`)
	p.Signal(t, os.Interrupt)
	p.Await(t, "cancelled")
	testkit.Equal(t, p.Wait(t), 0) // With --force a failed statement does not fail a script file.
	s.AwaitMetric("tailgate_running_operations", 0)
	firstRow, _, _ := strings.Cut(want["types"], ";")
	testkit.Contains(t, p.String(), want["session"], "1 row affected", want["inserted"],
		strings.TrimSuffix(firstRow, "null")+"NULL",
		"|name|12|STRING|", missingTable, strings.Join(largeLines("|"), "\n"))
}

func TestInteropASecondBeelineEndsAnIdleStream(t *testing.T) {
	s := harness.Serve(t)
	url := "jdbc:hive2://" + s.Address
	idle := jdbc.Beeline(t, url, "--outputformat=csv2", "-e", "SELECT id FROM demo.ticks WHERE id < 0")
	s.AwaitMetric("tailgate_active_fetches", 1)
	listing := jdbc.Beeline(t, url, "--outputformat=csv2", "-e", "SHOW OPERATIONS")
	testkit.Equal(t, listing.Wait(t), 0)
	id := listing.Await(t, `([0-9a-f-]{36}),ada,local,streaming,.*WHERE id < 0`)[1]
	testkit.Equal(t, jdbc.Beeline(t, url, "-e", "KILL '"+id+"'").Wait(t), 0)
	testkit.Equal(t, idle.Wait(t), 1)
	testkit.Contains(t, idle.String(), "The query was cancelled by ada")
	s.AwaitMetric("tailgate_running_operations", 0)
}
