package duckdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// pastTheSample is more rows than DuckDB guesses from.
const pastTheSample = 23_000

// pathOf returns the SQL string for a name in the user's directory of files.
func (u *user) pathOf(name string) string { return "'" + filepath.Join(u.spec.FilesDir, name) + "'" }

// writeFile writes a file, and returns the SQL string for its path.
func (u *user) writeFile(name, content string) string {
	u.t.Helper()
	testkit.Must(u.t, os.WriteFile(filepath.Join(u.spec.FilesDir, name), []byte(content), 0o600))
	return u.pathOf(name)
}

// lateCSV returns a file whose column v has the usual value in all rows but the last, where i is 1.
func lateCSV(usual, last string) string {
	return "i,v\n" + strings.Repeat("0,"+usual+"\n", pastTheSample) + "1," + last + "\n"
}

func lateJSON(usual, last string) string {
	return strings.Repeat(`{"i":0,"v":`+usual+"}\n", pastTheSample) + `{"i":1,"v":` + last + "}\n"
}

func TestALateValueInACSVFileIsKept(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, c := range []struct{ usual, last, want string }{
		{"1", "19.99", "DOUBLE|19.99"},
		{"1", "00501", "VARCHAR|00501"},
		{"1.5", "007.5", "VARCHAR|007.5"},
		{"1", "99999999999999999999", "HUGEINT|99999999999999999999"},
		{"1.5", "9007199254740993", "VARCHAR|9007199254740993"},
		{"1.5", "0.12345678901234567890123", "VARCHAR|0.12345678901234567890123"},
		{"1.5", "1e999", "VARCHAR|1e999"},
		{"1.5", "0.10000000000000001", "DOUBLE|0.1"},
		{"1.5", "-1.000000000000000056E-01", "DOUBLE|-0.1"},
		{"1.5", "2.50000000000000000000", "DOUBLE|2.5"},
		{"1", "0x1F", "VARCHAR|0x1F"},
		{"1", "0b11", "VARCHAR|0b11"},
		{"true", "1", "VARCHAR|1"},
		{"2024-01-02", "infinity", "DATE|infinity"},
		{"13/01/2024", "infinity", "VARCHAR|infinity"},
		{"13/01/2024 10:11:12", "Epoch", "VARCHAR|Epoch"},
		{"2024-01-02", "2024-01-02 10:11:12", "TIMESTAMP|2024-01-02 10:11:12"},
		{"2024-01-02 10:11:12", "2024-01-02 10:11:12+02:00", "VARCHAR|2024-01-02 10:11:12+02:00"},
		{"2024-01-02 10:11:12", "2024-01-02 10:11:12.123456789", "VARCHAR|2024-01-02 10:11:12.123456789"},
		{"10:11:12", "10:11:12.123456000", "TIME|10:11:12.123456"},
		{"a", `"b""c"`, `VARCHAR|b"c`},
	} {
		u.expect("SELECT typeof(v), v::VARCHAR FROM "+u.writeFile("t.csv", lateCSV(c.usual, c.last))+" WHERE i = 1", c.want)
	}
	testkit.Contains(t, u.log.String(), `column v is text, because a DOUBLE would change "9007199254740993"`)
}

func TestALateValueInAJSONFileIsKeptOrRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, c := range []struct{ usual, last, want string }{
		{"1", "19.99", "19.99"},
		{"1", `"00501"`, `"00501"`},
		{"true", "1", "1"},
		{`"2024-01-02"`, `"2024-01-02 10:11:12"`, "2024-01-02 10:11:12"},
		{`"01-02-2024"`, `"12-31-2024"`, "2024-12-31"},
		{`"2024-01-02T10:11:12Z"`, `"2024-01-02T10:11:12.123456789Z"`, "2024-01-02T10:11:12.123456789Z"},
		{`{"a":[1]}`, `{"a":[1.5],"b":2}`, "{'a': [1.5], 'b': 2}"},
	} {
		u.expect("SELECT v::VARCHAR FROM "+u.writeFile("t.jsonl", lateJSON(c.usual, c.last))+" WHERE i = 1", c.want)
	}
	for _, number := range []string{"9007199254740993", "99999999999999999999", "0.12345678901234567890123", "1e999"} {
		path := u.writeFile("t.json", `[{"v": {"a": [1.5]}}, {"v": {"a": [`+number+"]}}]")
		u.expectError("FROM "+path, "the number "+number, "columns=")
		u.expect("SELECT count(*) FROM read_json("+path+", columns={v: 'STRUCT(a DOUBLE[])'})", "2")
	}
	exact := u.writeFile("t.json", `{"id":9007199254740993,"s":"a, 0.12345678901234567890123","x":0.10000000000000001}`)
	u.expect("SELECT id, x FROM "+exact, "9007199254740993|0.1")
}

func TestAJSONValueThatItsColumnWouldChangeIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, c := range []struct{ rows, want string }{
		{`{"v":"2024-01-02"} {"v":"infinity"}`, `"infinity" would be changed`},
		{`{"v":["2024-01-02 10:11:12", "Epoch"], "s":"Epoch"}`, `"Epoch" would be changed`},
		{`{"v":{"t":"2024-01-02 10:11:12"}} {"v":{"t":"-infinity"}}`, `"-infinity" would be changed`},
		{`{"v":"10:11:12.123456789"}`, `"10:11:12.123456789" would be changed`},
		{`{"id":1,"v":1.5} {"id":9007199254740993,"v":9007199254740993}`, "the number 9007199254740993"},
	} {
		u.expectError("FROM "+u.writeFile("t.json", c.rows), c.want, "columns=")
	}
	harmless := `{"epoch":1,"d":"2024-01-02","s":"a"} {"epoch":2,"d":"2024-01-03","s":"infinity"}`
	u.expect("SELECT typeof(d), s FROM "+u.writeFile("t.json", harmless)+" WHERE epoch = 2", "DATE|infinity")
	zoned := u.writeFile("t.json", `{"v":"2024-01-02T10:11:12Z"} {"v":"infinity"}`)
	u.expect("SELECT max(v)::VARCHAR FROM "+zoned, "infinity")
}

func TestAWordAmongDatesOfTheUsersFormatIsKept(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	path := u.writeFile("t.csv", "d,t\n2024-01-02,2024-01-02 10\ninfinity,infinity\n")
	u.expect("FROM read_csv("+path+", dateformat='%Y-%m-%d', timestampformat='%Y-%m-%d %H') OFFSET 1", "infinity|infinity")
}

func TestEveryWayToReadAFileKeepsALateValue(t *testing.T) {
	t.Parallel()
	u := newUser(t, "").as(admin)
	files := strings.NewReplacer(
		"$csv", u.writeFile("t.csv", lateCSV("1", "19.99")), "$json", u.writeFile("t.json", lateJSON("1", "19.99")),
		"$dir", u.spec.FilesDir)
	// Settled files are checked once, which keeps this test short.
	for _, name := range []string{"t.csv", "t.json"} {
		testkit.Must(t, os.Chtimes(filepath.Join(u.spec.FilesDir, name), time.Time{}, time.Unix(1, 0)))
	}
	for _, script := range []string{
		"SELECT max(t.v) FROM $csv",
		"SELECT max(x.v) FROM $json x WHERE 'a' IS DISTINCT FROM $csv AND trim('x' FROM $csv) = $csv",
		"SELECT max(b) FROM range(1), $csv AS x (a, b)",
		"SELECT max(x.v) FROM x: `$dir/t.csv`",
		"SELECT max(v) FROM ($csv JOIN range(2) r (i) USING (i))",
		"SELECT max(v) FROM (TABLE $csv)",
		"SELECT max FROM (SUMMARIZE $csv) WHERE column_name = 'v'",
		"SELECT `1` FROM (PIVOT $csv ON i IN (1) USING max(v))",
		"SELECT max(v) FROM query_table($csv)",
		"SELECT max(v) FROM system.main.READ_CSV_AUTO($csv, header := true,)",
		"SELECT max(v) FROM read_ndjson([$json])",
		"SELECT max(v) FROM read_json_auto('$dir/' || 't.json', sample_size => -1)",
		"SET VARIABLE p = $csv; SELECT max(v) FROM read_csv(getvariable('p'))",
		"COPY $csv TO '$dir/t.parquet'; SELECT max(v) FROM '$dir/t.parquet'",
		"COPY (FROM read_csv($csv, all_varchar=true)) TO '$dir/z.csv.gz'; SELECT max(v) FROM '$dir/z.csv.gz'",
		"COPY (FROM read_json_objects($json)) TO '$dir/z.json.zst' (FORMAT csv, HEADER false, QUOTE ''); " +
			"SELECT max(v) FROM '$dir/z.json.zst'",
		"CREATE TABLE t AS FROM $csv; SELECT max(v) FROM t",
		"DELETE FROM t; INSERT INTO t FROM $json; SELECT max(v) FROM t",
		"INSERT OVERWRITE TABLE t SELECT * FROM $csv; SELECT max(v) FROM t",
		"DELETE FROM t; MERGE INTO t USING $csv s ON false WHEN NOT MATCHED THEN INSERT; SELECT max(v) FROM t",
		"CREATE MACRO m(p) AS TABLE FROM read_csv(p); SELECT max(v) FROM m($csv)",
		"PREPARE q AS SELECT max(v) FROM $csv; EXECUTE q",
		"WITH `$dir/t.csv` AS (SELECT 19.99::DOUBLE AS w) SELECT w FROM $csv",
		"CREATE TABLE `$dir/t.csv` AS SELECT 19.99::DOUBLE AS w; SELECT w FROM $csv",
	} {
		if got := u.run(strings.Split(files.Replace(script), "; ")...); got != "19.99" {
			t.Errorf("%s: got %s", script, got)
		}
	}
}

func TestALateValueReachesATopicUnrounded(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "prices", 1)
	path := u.writeFile("t.csv", lateCSV("1", "19.99"))
	u.run("INSERT INTO kafka.prices (value) SELECT v::VARCHAR FROM " + path + " WHERE i = 1")
	u.expect("SELECT value FROM kafka.prices LIMIT 1", "19.99")
}

func TestLaterFilesOfAPatternAreGuessedFromToo(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for i := range 33 {
		u.writeFile(fmt.Sprintf("%02d.csv", i), "i,v,s\n0,1,a\n")
		u.writeFile(fmt.Sprintf("%02d.json", i), `{"i":0,"v":1}`)
	}
	u.writeFile("99.csv", "i,v,s\n1,19.99,\"b,\"\"c\"\n")
	u.writeFile("99.json", `{"i":1,"v":19.99,"s":"new"}`)
	u.expect("SELECT v, s FROM "+u.pathOf("*.csv")+" WHERE i = 1", `19.99|b,"c`)
	u.expect("SELECT v, s FROM "+u.pathOf("*.json")+" WHERE i = 1", "19.99|new")

	list := "[" + u.pathOf("00.csv") + ", " + u.writeFile("long.csv", "i,v,s\n1,0.12345678901234567890123,\"b\"\n") + "]"
	u.expect("SELECT v, s FROM read_csv("+list+") WHERE i = 1", "0.12345678901234567890123|b")
}

func TestAUsersOptionsHoldButRoundNothingInSilence(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	read := "SELECT v FROM read_csv(" + u.writeFile("t.csv", lateCSV("1", "19.99"))
	u.expect(read+", types={v: 'INT'}) WHERE i = 1", "20")
	u.expect(read+", columns={i: 'INT', v: 'INT'}, header=true) WHERE i = 1", "20")
	u.expect(read+", types={i: 'INT'}) WHERE i = 1", "19.99")
	u.expect(read+", sample_size=50000) WHERE i = 1", "19.99")
	u.expectError(read+", sample_size=100)", "Leave out sample_size")
	testkit.Equal(t, u.log.String(), "")

	read = "SELECT v FROM read_csv(" + u.writeFile("t.csv", "i;v\n1;1.234,5\n2;9.007.199.254.740.993\n") +
		", delim=';', decimal_separator=',', thousands='.'"
	u.expect(read+")", "1.234,5 9.007.199.254.740.993")
	u.expect(read+", types={v: 'DOUBLE'}) WHERE i = 1", "1234.5")
	u.expectError(read+", types={i: 'INT'})", `"9.007.199.254.740.993", which a DOUBLE would change`)
}

func TestARefusedFileLeavesTheTransactionOpen(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("BEGIN", "CREATE TABLE t AS SELECT 1 AS n")
	u.expectError("FROM "+u.writeFile("t.json", `{"v":1e999}`), "1e999")
	u.run("COMMIT")
	u.expect("FROM t", "1")
}

func TestCopyFromRoundsNoFractionToAWholeNumber(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE t (i INT, v BIGINT)", "CREATE TABLE d (i INT, v DECIMAL(9, 1))")
	csv, json := u.writeFile("t.csv", lateCSV("1", "19.99")), u.writeFile("t.json", lateJSON("1", "19.99"))
	swapped := u.writeFile("t.txt", "1;1\n19.99;2\n")
	for _, rest := range []string{
		"FROM " + csv, "FROM " + json, "FROM " + csv + " WITH CSV HEADER DELIMITER ','",
		"(v, i) FROM " + swapped + " (FORMAT csv, DELIMITER ';', HEADER false, COMPRESSION none)",
	} {
		u.expectError("COPY t "+rest, `"19.99" would be rounded to fit the BIGINT column v`)
	}
	u.run("COPY t FROM "+u.writeFile("whole.csv", "i,v\n-1,2.0\n1,00501\n"), "COPY d FROM "+csv)
	u.expect("FROM t", "-1|2 1|501")
	u.expect("SELECT v::VARCHAR FROM d WHERE i = 1", "20.0")
	testkit.Equal(t, u.log.String(), "")
}

func TestViewsAndMacrosFollowTheirFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	path := u.writeFile("t.csv", "i,v\n0,1\n")
	u.run("CREATE VIEW v AS FROM "+path, "CREATE MACRO m() AS TABLE FROM read_csv("+path+", header=true)",
		"CREATE TEMP VIEW above AS FROM m()", "CREATE SCHEMA other", "CREATE VIEW other.v AS SELECT 7 AS v")
	u.writeFile("t.csv", lateCSV("1", "19.99"))
	u.expect("SELECT max(v) FROM v", "19.99")
	u.expect("SELECT max(v) FROM above", "19.99")

	u.writeFile("t.csv", "i,v\n0,1.5\n1,9007199254740993\n")
	u.expectError("FROM v", "The view v would misread", "CREATE OR REPLACE")
	u.expectError("FROM above", "The macro m would misread")
	u.expect("SELECT v FROM other.v", "7")
	u.run("CREATE OR REPLACE VIEW v AS FROM " + path)
	u.expect("SELECT v FROM v WHERE i = 1", "9007199254740993")
}

func TestAViewThatWasStoredWithoutOptionsRoundsNothing(t *testing.T) {
	t.Parallel()
	spec := testSpec(t, "")
	path := "'" + filepath.Join(spec.FilesDir, "t.csv") + "'"
	(&user{t: t, spec: spec}).writeFile("t.csv", lateCSV("1", "2"))
	testkit.Must(t, startEngine(t, spec).Close(t.Context()))
	stored, err := filepath.Glob(filepath.Join(spec.StateDir, "*.duckdb"))
	testkit.Must(t, err)
	db, err := duck.Open(stored[0], nil)
	testkit.Must(t, err)
	conn, err := db.Connect()
	testkit.Must(t, err)
	testkit.Must(t, conn.Exec(t.Context(), `CREATE VIEW "default".v AS FROM `+path+
		`; CREATE MACRO "default".m() AS (SELECT max(v) FROM read_csv([`+path+`], header=true))`))
	conn.Close()
	db.Close()

	u := userOf(t, spec)
	u.expect("SELECT max(v), m() FROM v", "2|2")
	u.writeFile("t.csv", lateCSV("1", "19.99"))
	u.expectError("SELECT max(v) FROM v", "The view v would misread")
	u.expectError("SELECT m()", "The macro m would misread")
}

func TestAFileIsCheckedAgainOnceItHasChanged(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for i, value := range []string{"12345", "19.99"} {
		path := u.writeFile("t.csv", lateCSV("1", value))
		testkit.Must(t, os.Chtimes(filepath.Join(u.spec.FilesDir, "t.csv"), time.Time{}, time.Unix(int64(i+1), 0)))
		u.expect("SELECT max(v) FROM "+path, value)
	}
}
