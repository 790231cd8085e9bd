//go:build interop

package clients

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	largeRows    = 50_000
	fetchTimeout = "300ms"
	// Neither is the session's zone, which is UTC.
	serverZone, clientZone = "Asia/Kathmandu", "America/Los_Angeles"
)

// clientValues have the text that most clients print, and the exceptions by the client's language.
var clientValues = []struct {
	sql, text string
	except    map[string]string
}{
	{"true", "true", nil},
	{"(-128)::TINYINT", "-128", nil},
	{"32767::SMALLINT", "32767", nil},
	{"(-2147483648)::INT", "-2147483648", nil},
	// hive-driver makes a JavaScript number of a BIGINT or a DECIMAL.
	{"9223372036854775807", "9223372036854775807", map[string]string{"node": "Infinity"}},
	{"18446744073709551615::UBIGINT", "18446744073709551615", map[string]string{"node": "18446744073709552000"}},
	{"170141183460469231731687303715884105727", "170141183460469231731687303715884105727",
		map[string]string{"node": "1.7014118346046923e+38"}},
	{"340282366920938463463374607431768211455::UHUGEINT", "340282366920938463463374607431768211455", nil},
	{"0.1::FLOAT", "0.1", nil},
	{"'NaN'::DOUBLE", "NaN", map[string]string{"python": "nan"}},
	{"'-Infinity'::DOUBLE", "-Infinity", map[string]string{"python": "-inf", "go": "-Inf"}},
	{"(-1.5)::DECIMAL(10,2)", "-1.50", map[string]string{"node": "-1.5"}},
	{`'\u00e9\ud83d\ude00\'\\'`, `é😀'\`, nil},
	{"unhex('00ff61')", "00ff61", nil},
	{"DATE '0001-01-01'", "0001-01-01", nil},
	{"TIMESTAMP '9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999", nil},
	{"TIMESTAMPTZ '2024-03-01 01:02:03.456789+09'", "2024-02-29 16:02:03.456789", nil},
	{"TIME '01:02:03.5'", "01:02:03.5", nil},
	{"INTERVAL '1 year 3000000 hours'", "1 year 3000000:00:00", nil},
	{"'123e4567-e89b-12d3-a456-426614174000'::UUID", "123e4567-e89b-12d3-a456-426614174000", nil},
	{"'b'::ENUM('a', 'b')", "b", nil},
	{`array('a"b', NULL)`, `["a\"b",null]`, nil},
	{"map(1, array(0.5))", `{"1":[0.5]}`, nil},
	{"named_struct('d', DATE '2024-02-29', 'n', NULL)", `{"d":"2024-02-29","n":null}`, nil},
	{"NULL", "null", nil},
}

func scenarioSQL() map[string]string {
	columns := make([]string, len(clientValues))
	for i, value := range clientValues {
		columns[i] = fmt.Sprintf("CASE WHEN range = 0 THEN %s END AS c%d", value.sql, i)
	}
	return map[string]string{
		"SESSION": "SELECT current_user() AS u, current_database() AS d",
		"DDL":     "CREATE TABLE people (id INT PRIMARY KEY, name STRING COMMENT 'in full', tags ARRAY<STRING>)",
		"INSERT":  `INSERT INTO TABLE people VALUES (1, 'O\'Neil \u00e9\ud83d\ude00', array('a"b'))`,
		"TYPES":   "SELECT " + strings.Join(columns, ", ") + " FROM range(2)",
		"ERROR":   "SELECT * FROM nope",
		"LARGE":   fmt.Sprintf("SELECT range AS n, 'row ' || range AS label FROM range(%d)", largeRows),
		"STREAM":  "SELECT value FROM kafka.events",
	}
}

const (
	missingTable = "Catalog Error: Table with name nope does not exist!"
	timedOut     = "Fetch timed out"
)

// outcomes returns what a client of that language prints, with the changes that are its own.
func outcomes(language string, own map[string]string) map[string]string {
	var values []string
	for _, value := range clientValues {
		values = append(values, cmp.Or(value.except[language], value.text))
	}
	all := map[string]string{
		"session":   "ada|shop",
		"inserted":  `1|O'Neil é😀|["a\"b"]`,
		"types":     strings.Join(values, "|") + ";" + strings.Repeat("null|", len(values)-1) + "null",
		"tables":    "people",
		"columns":   "id|INT;name|STRING;tags|ARRAY<STRING>",
		"error":     "42704 0 " + missingTable,
		"large":     fmt.Sprint(largeRows),
		"timeout":   "HYT00 50001 " + timedOut,
		"resumed":   "none",
		"stream":    "live",
		"cancelled": "",
	}
	maps.Copy(all, own)
	return all
}

var (
	stepLine     = regexp.MustCompile(`(?m)^@([a-z ]+): (.*)$`)
	afterTimeout = regexp.MustCompile(timedOut + ".*")
)

func expectOutcomes(t *testing.T, output string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, line := range stepLine.FindAllStringSubmatch(output, -1) {
		got[line[1]] = afterTimeout.ReplaceAllString(line[2], timedOut)
	}
	for step, outcome := range want {
		if got[step] != outcome {
			t.Errorf("%s:\n got %s\nwant %s", step, got[step], outcome)
		}
	}
	testkit.Equal(t, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
}
