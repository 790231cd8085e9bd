//go:build interop

package spark

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// metabaseTable has the ends of a year and of a month, each end of a week, and a row of NULLs.
const metabaseTable = `CREATE DATABASE metabase;
CREATE TABLE metabase.orders (id INT, note STRING, total DOUBLE, tax DECIMAL(7,2), placed TIMESTAMP, due DATE,
  millis BIGINT) USING parquet;
INSERT INTO metabase.orders VALUES
  (1, 'a-b-c 12', 10.5, 2.01, TIMESTAMP '2023-12-31 23:59:59.5', DATE '2024-02-29', 1709214310123),
  (2, 'Zoë', -2.5, 0.50, TIMESTAMP '2024-02-29 13:45:10', DATE '2022-11-30', -1500),
  (3, '', 0, 7.00, TIMESTAMP '2024-08-17 00:00:00', DATE '2024-08-17', 0),
  (4, NULL, NULL, NULL, NULL, NULL, NULL)`

// metabaseGetsSparksAnswers sends both engines the SQL that Metabase's Spark driver writes. Metabase itself is not run.
func metabaseGetsSparksAnswers(t *testing.T, s stage) {
	const settings = "tailgate.dialect=spark;spark.sql.session.timeZone=UTC;tailgate.engine="
	for _, engine := range []string{"spark", "local"} {
		if code, output := s.TrySQL("/default?"+settings+engine, metabaseTable); code != 0 {
			t.Fatal(output)
		}
	}
	connect := func(t *testing.T, engine string) jdbc.Connection {
		return s.client.Connect(t, "jdbc:hive2://"+s.Address+"/metabase?"+settings+engine)
	}

	// A sync takes a table's name from a column of this name, and its fields from the first two of DESCRIBE.
	_, tables := s.TrySQL("/metabase?"+settings+"local", "show tables")
	testkit.Equal(t, tables, "tab_name\norders\n")
	const describe = "describe `metabase`.`orders`"
	testkit.Equal(t, namesAndTypes(connect(t, "local").All(describe)), namesAndTypes(connect(t, "spark").All(describe)))

	for paragraph := range strings.SplitSeq(harness.ReadFile(t, harness.Testdata(t, "metabase.sql")), "\n\n") {
		title, lines, _ := strings.Cut(strings.TrimPrefix(paragraph, "-- "), "\n")
		query := strings.ReplaceAll(lines, "\n", " ") // The JDBC client takes a command a line.
		t.Run(title, func(t *testing.T) {
			spark, embedded := connect(t, "spark"), connect(t, "local")
			testkit.Equal(t, embedded.All(query), spark.All(query))
			testkit.Equal(t, embedded.Ask("types"), spark.Ask("types"))
		})
	}
}

// namesAndTypes cuts the comments off the rows of DESCRIBE.
func namesAndTypes(rows string) []string {
	return regexp.MustCompile(`\w+\|[\w(,)]+\|`).FindAllString(rows, -1)
}
