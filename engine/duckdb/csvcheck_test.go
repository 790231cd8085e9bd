package duckdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAPoorGuessAboutACSVFileIsNamedAndItsAdviceWorks(t *testing.T) {
	t.Parallel()
	const clean, rows = "n,day,s\n1.5,2024-02-01,a\n2.5,2024-03-04,b\n", "1.5|2024-02-01|a 2.5|2024-03-04|b"
	first := newUser(t, "")
	path := filepath.Join(first.spec.FilesDir, "t.csv")
	for _, c := range []struct{ content, warning, options string }{
		{clean, "", ""},
		{"\ufeffn;day;s\r\n1.5;2024-02-01;a\r\n2.5;2024-03-04;b\r\n", "", ""},
		{clean + "# The end\n", "left out as a comment", ", comment='#'"},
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

func TestAnOddLineDoesNotTurnAFileIntoOneColumn(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for _, content := range []string{
		"a,b\n1,2\n3,4\n  \n", "a,b\n1,2\n \n3,4\n", "a,b\n1,2\n\t\n3,4\n", "a,b\r\n1,2\r\n3,4\r\n \r\n",
		`"a","b"` + "\n1,2\n \n \n \n3,4\n", "a,b\n1,2\n3,4\nTotal\n",
	} {
		path := u.writeFile("t.csv", content)
		for _, table := range []string{"%s", "read_csv([%s, %[1]s])", "read_csv(%s, header=true, all_varchar=true)"} {
			u.expectError("FROM "+fmt.Sprintf(table, path), "read whole, as one column", "ignore_errors=true")
		}
		u.expect("FROM read_csv("+path+", delim=',', ignore_errors=true)", "1|2 3|4")
	}
	list := u.writeFile("a.csv", "a,b\n1,2\n") + ", " + u.writeFile("b.csv", "a,b\n1,2\n \n")
	u.expectError("FROM read_csv(["+list+"], union_by_name=true)", "read whole, as one column")
	u.expectError("FROM "+u.writeFile("t.csv", "a,b\n"+strings.Repeat("1,2\n", pastTheSample)+" \n3,4\n"),
		fmt.Sprint("Line: ", pastTheSample+2))

	u.expect("FROM "+u.writeFile("t.csv", "name\n\"Doe,J\"\n\"Roe,R\"\n"), "Doe,J Roe,R")
	testkit.Contains(t, u.log.String(), "read whole, as one column")
	u.expect("SELECT count(*) FROM "+u.writeFile("t.csv", "name\nAda\n \nBob\n"), "3")
}

func TestOtherSignsOfAPoorGuessAreNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("FROM " + u.writeFile("t.csv", "i,n\n"+strings.Repeat("1,2\n", pastTheSample)+"1,N/A\n") + " LIMIT 1")
	testkit.Contains(t, u.log.String(), `column n is text, because "N/A"`)

	u.expect("SELECT DATE '1899-12-30' + day::INT FROM "+u.writeFile("t.csv", "i,day\n1,45335\n"), "2024-02-13")
	testkit.Contains(t, u.log.String(), "spreadsheet's dates")

	u.writeFile("a1.csv", "a,b\n1,2\n")
	u.writeFile("a2.csv", "a,b,c\n1,2,3\n")
	u.run("FROM " + u.pathOf("a?.csv"))
	testkit.Contains(t, u.log.String(), "column c is left out")
}
