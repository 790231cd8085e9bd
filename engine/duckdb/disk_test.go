package duckdb

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/flow/spill"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTemporaryFilesLeaveTheReserve(t *testing.T) {
	testkit.OnSmallDisk(t, 100<<20, func(directory string) {
		spec := testSpec(t, "{memory: 64MiB, threads: 1}")
		spec.StateDir = directory
		u := userOf(t, spec)
		u.run("CREATE TABLE t (a INT)")
		const isLow = "SELECT parse_formatted_bytes(current_setting('max_temp_directory_size')) <= 20 << 20"
		u.expect(isLow, "false")

		filler := filepath.Join(directory, "filler")
		testkit.Must(t, os.WriteFile(filler, make([]byte, 70<<20), 0o600))
		testkit.Eventually(t, "the limit has followed the disk", func() bool { return u.run(isLow) == "true" })
		u.expectError("SELECT md5(range::TEXT) FROM range(9000000) ORDER BY 1 OFFSET 8999999", "beyond its reserve")
		u.expectError("SET max_temp_directory_size = '1GB'", "max_temp_directory_size")
		u.expectError("PRAGMA max_temp_directory_size = '1GB'", "not allowed")
		u.run("INSERT INTO t VALUES (1)", "CHECKPOINT")

		testkit.Must(t, os.Remove(filler))
		testkit.Eventually(t, "the limit has risen again", func() bool { return u.run(isLow) == "false" })
	})
}

func TestAnOpenResultThatCannotMoveAsideStaysWhole(t *testing.T) {
	testkit.OnSmallDisk(t, 10<<20, func(directory string) {
		spec := testSpec(t, "")
		spec.StateDir = directory
		u := userOf(t, spec)
		u.run("CREATE TABLE t (a INT)", "CREATE TEMP TABLE pinned (a INT)")
		const count = 200_000
		result := u.open("SELECT range, md5(range::TEXT) FROM range(200000)")
		u.expectError("SELECT 1", "reserve for the database", "Close that result first")
		disk, _ := spill.DiskOf(directory)
		testkit.Equal(t, disk.Free > disk.Reserve, true)
		u.another().run("INSERT INTO t VALUES (1)")
		rows, err := u.read(result, count)
		testkit.Must(t, err)
		testkit.Equal(t, len(rows), count)
		testkit.Contains(t, rows[count-1], "199999|")
	})
}
