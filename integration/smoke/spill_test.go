package smoke

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestEveryTypeComesBackFromDisk(t *testing.T) {
	t.Parallel()
	s := harness.ServeYAML(t, "fetch: {memory: 1MiB}")
	const query = `SELECT t.* FROM range(700) r, (SELECT * EXCLUDE (uhugeint, bignum, bit, time_tz) ` +
		`FROM test_all_types()) t ORDER BY r.range, t.int`
	direct := s.SQL(query)
	spooled := s.SQL("SET tailgate.result.spool=true; " + query)
	testkit.Equal(t, strings.HasSuffix(spooled, direct), true)
	testkit.Equal(t, s.Metric("tailgate_spilled_bytes_total") > 1e6, true)
}

func TestSpillFilesArePrivateAndSweptAfterACrash(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	s := harness.Serve(t, "--data-dir", directory)
	session := s.Connect()
	session.Run("SET tailgate.result.spool=true")
	session.Run("SELECT * FROM range(1000000)")
	s.AwaitMetric("tailgate_running_operations", 0)
	s.Kill()
	info, err := os.Stat(filepath.Join(directory, "spill"))
	testkit.Must(t, err)
	testkit.Equal(t, []any{info.Mode().Perm(), harness.SpillFiles(t, directory) > 0}, []any{os.FileMode(0o700), true})
	harness.Serve(t, "--data-dir", directory)
	testkit.Equal(t, harness.SpillFiles(t, directory), 0)
}

func TestARowLargerThanThePageAndTheBudgetGetsThrough(t *testing.T) {
	t.Parallel()
	s := harness.ServeYAML(t, "fetch: {memory: 1MiB}")
	testkit.Equal(t, strings.Count(s.SQL("SELECT repeat('z', 20000000) AS a FROM range(2)"), "z"), 40_000_000)
}

func TestTheEmbeddedEngineKeepsItsLimits(t *testing.T) {
	t.Parallel()
	s := harness.ServeYAML(t, "engines: {local: {type: duckdb, memory: 64MiB, temp_space: 8MiB, threads: 1}}")
	testkit.Contains(t, s.SQL("SELECT current_setting('memory_limit'), current_setting('threads')"), "64.0 MiB,1")
	for sql, want := range map[string]string{
		"SELECT md5(range::TEXT) FROM range(4000000) ORDER BY 1 OFFSET 3999999": "53000",
		"SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000): "nested",
		"VALUES (1)" + strings.Repeat(",(1)", 20_000):                           "enough to plan 41943",
	} {
		code, output := harness.Run(t, "sql", s.Address, "-e", sql)
		testkit.Equal(t, code, 1)
		testkit.Contains(t, output, want)
	}
	testkit.Contains(t, s.SQL("SELECT 42"), "42")
}
