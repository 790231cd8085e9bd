package duckdb

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAPoorGuessAboutACSVFileIsNamedAndItsAdviceWorks(t *testing.T) {
	const clean, rows = "n,day,s\n1.5,2024-02-01,a\n2.5,2024-03-04,b\n", "1.5|2024-02-01|a 2.5|2024-03-04|b"
	first := newUser(t, "")
	path := filepath.Join(first.spec.FilesDir, "t.csv")
	for _, c := range []struct{ content, warning, options string }{
		{clean, "", ""},
		{"\ufeffn;day;s\r\n1.5;2024-02-01;a\r\n2.5;2024-03-04;b\r\n", "", ""},
		{clean + "  \n", "read whole, as one column", ", delim=',', ignore_errors=true"},
		{"Report,,\n" + clean, "no name for column 2", ", skip=1"},
		{"Report\n" + clean, "first 1 lines are left out", ", skip=1"},
		{"n;day;s\n1,5;2024-02-01;a\n2,5;2024-03-04;b\n", `column n is text, because "1,5"`, ", decimal_separator=','"},
		{"n,day,s\n1.5,02/01/2024,a\n2.5,03/04/2024,b\n", "other way round", ", dateformat='%m/%d/%Y'"},
		{"n, day, s\n1.5, 2024-02-01, a\n2.5, 2024-03-04, b\n", "column s keeps the space", ", delim=', '"},
	} {
		testkit.Must(t, os.WriteFile(path, []byte(c.content), 0o600))
		u := first.another()
		u.expect("SELECT * FROM read_csv('"+path+"'"+c.options+")", rows)
		testkit.Equal(t, u.log.String(), "")
		u.run("CREATE OR REPLACE TABLE t AS SELECT * FROM '" + path + "'")
		testkit.Contains(t, u.log.String(), c.warning)
	}
	testkit.Must(t, os.WriteFile(path, []byte(clean+",,\n"), 0o600))
	first.run("FROM '" + path + "'")
	testkit.Contains(t, first.log.String(), "1 lines hold only separators")
	testkit.Must(t, os.WriteFile(path, []byte("n,day,s\r\n1.5,2024-02-01,a\n2.5,2024-03-04,b\r\n"), 0o600))
	first.expectError("FROM '"+path+"'", "line ends", "strict_mode=false")
	first.expect("FROM read_csv('"+path+"', strict_mode=false)", rows)
}
