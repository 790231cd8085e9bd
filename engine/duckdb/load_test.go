package duckdb

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestLoadDataReadsTheTablesFormat(t *testing.T) {
	u := newUser(t, "")
	// load returns the start of a LOAD DATA of a new file.
	load := func(name, content string) string {
		path := filepath.Join(u.spec.FilesDir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
		return "LOAD DATA LOCAL INPATH '" + path + "' "
	}
	u.run("CREATE TABLE plain (s STRING, n INT, tags ARRAY<INT>, m MAP<STRING, STRING>)",
		load("plain", "\"a,b\x011\x011\x02\\N\x01k\x03v\x02j\n\x01\x01\x01\n\\N\x01\\N\x01\\N\x01\\N")+"INTO TABLE plain")
	u.expect("SELECT s, n, tags::STRING, m::STRING FROM plain",
		`"a,b|1|[1, NULL]|{k=v, j=NULL} |(null)|[]|{} (null)|(null)|(null)|(null)`)

	u.run("CREATE TABLE t (n INT, s STRING) PARTITIONED BY (day STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' "+
		"NULL DEFINED AS '-' STORED AS TEXTFILE TBLPROPERTIES ('skip.header.line.count' = '1')",
		load("day=9/a", "n\ts\r\n1\t-\r\n")+"INTO TABLE t PARTITION (day = 1)")
	load("day=9/b", "n\ts\n2\t\\N\n")
	load("day=9/_SUCCESS", "no\nrows\n")
	directory := "LOAD DATA INPATH '" + filepath.Join(u.spec.FilesDir, "day=9") + "' "
	u.run(directory+"INTO TABLE t PARTITION (day = 2)", directory+"OVERWRITE INTO TABLE t PARTITION (day = 2)")
	const rows = `1|(null)|1 1|(null)|2 2|\N|2`
	u.expect("FROM t ORDER BY day, n", rows)

	const overwrite = "OVERWRITE INTO TABLE t PARTITION (day = 2)"
	u.expectError(load("bad", "h\n1\ta\n1,a\n")+overwrite, "takes 2 fields", `"1,a"`)
	u.expectError(load("bad", "h\n1\ta\tb\n")+overwrite, "takes 2 fields")
	u.expectError(load("bad", "h\n1\ta\n\n2\tb\n")+overwrite, "takes 2 fields")
	u.expectError(load("bad", "h\n1.5\ta\n")+overwrite, "the column n", `"1.5"`)
	u.expectError(load("bad", "h\n")+"INTO TABLE t", "needs a value for each partition column")
	load("day=9/deeper/c", "h\n3\tc\n")
	u.expectError(directory+overwrite, "directory with others in it")
	u.expectError("LOAD DATA INPATH '"+filepath.Join(u.spec.FilesDir, "none")+"' "+overwrite, "finds no file")
	outside := filepath.Join(t.TempDir(), "rows")
	testkit.Must(t, os.WriteFile(outside, []byte("h\n3\tc\n"), 0o600))
	u.expectError("LOAD DATA LOCAL INPATH '"+outside+"' "+overwrite, "allowed directories")
	u.expectError("LOAD DATA INPATH '"+filepath.Join(u.spec.StateDir, "tailgate.duckdb")+"' "+overwrite, "own files")
	u.expect("FROM t ORDER BY day, n", rows)

	parquet := filepath.Join(u.spec.FilesDir, "rows.parquet")
	u.run("COPY (SELECT 'a' AS s, 1.5 AS x) TO '"+parquet+"'",
		"CREATE TABLE p (x DOUBLE, s STRING) STORED AS PARQUET", "LOAD DATA INPATH '"+parquet+"' INTO TABLE p",
		"CREATE TABLE whole (x INT) STORED AS PARQUET", "CREATE TABLE orc (x INT) STORED AS ORC")
	u.expect("FROM p", "1.5|a")
	u.expectError("LOAD DATA INPATH '"+parquet+"' INTO TABLE whole", "cannot hold: 1.5")
	u.expectError("LOAD DATA INPATH '"+parquet+"' INTO TABLE orc", "format orc")
}
