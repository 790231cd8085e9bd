package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func spillFiles(tb testing.TB, dataDir string) int {
	tb.Helper()
	files, err := os.ReadDir(filepath.Join(dataDir, "spill"))
	testkit.Must(tb, err)
	return len(files)
}

func TestEveryTypeComesBackFromDisk(t *testing.T) {
	s := serve(t, "--config", writeFile(t, t.TempDir(), "tailgate.yaml", "fetch: {memory: 1MiB}"))
	const query = `SELECT t.* FROM range(700) r, (SELECT * EXCLUDE (uhugeint, bignum, bit, time_tz) FROM test_all_types()) t ORDER BY r.range, t.int`
	direct := s.sql(query)
	spooled := s.sql("SET tailgate.result.spool=true; " + query)
	testkit.Equal(t, strings.HasSuffix(spooled, direct), true)
	testkit.Equal(t, s.metric("tailgate_spilled_bytes_total") > 1e6, true)
}

func TestSpillFilesArePrivateAndSweptAfterACrash(t *testing.T) {
	directory := t.TempDir()
	s := serve(t, "--data-dir", directory)
	submit := s.connect()
	submit("SET tailgate.result.spool=true")
	submit("SELECT * FROM range(1000000)")
	s.awaitMetric("tailgate_running_operations", 0)
	s.Kill()
	info, err := os.Stat(filepath.Join(directory, "spill"))
	testkit.Must(t, err)
	testkit.Equal(t, []any{info.Mode().Perm(), spillFiles(t, directory) > 0}, []any{os.FileMode(0o700), true})
	serve(t, "--data-dir", directory)
	testkit.Equal(t, spillFiles(t, directory), 0)
}

func TestARowLargerThanThePageAndTheBudgetGetsThrough(t *testing.T) {
	s := serve(t, "--config", writeFile(t, t.TempDir(), "tailgate.yaml", "fetch: {memory: 1MiB}"))
	testkit.Equal(t, strings.Count(s.sql("SELECT repeat('z', 20000000) AS a FROM range(2)"), "z"), 40_000_000)
}

func TestTheEmbeddedEngineKeepsItsLimits(t *testing.T) {
	s := serve(t, "--config", writeFile(t, t.TempDir(), "tailgate.yaml", "engines: {local: {type: duckdb, memory: 64MiB, temp_space: 8MiB, threads: 1}}"))
	testkit.Contains(t, s.sql("SELECT current_setting('memory_limit'), current_setting('threads')"), "64.0 MiB,1")
	for sql, want := range map[string]string{
		"SELECT md5(range::TEXT) FROM range(4000000) ORDER BY 1 OFFSET 3999999": "53000",
		"SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000): "nested",
		"VALUES (1)" + strings.Repeat(",(1)", 20_000):                           "enough to plan 41943",
	} {
		code, output := tailgate(t, "sql", s.address, "-e", sql)
		testkit.Equal(t, code, 1)
		testkit.Contains(t, output, want)
	}
	testkit.Contains(t, s.sql("SELECT 42"), "42")
}
