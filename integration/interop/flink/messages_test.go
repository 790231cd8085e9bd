//go:build interop

package flink

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// oddMessagesOnBothEngines reads each of kafkatest.MessageCases with the embedded engine and with Flink.
// The rows must be the same, except where the case says what Flink gives instead.
func oddMessagesOnBothEngines(t *testing.T, s stage) {
	local, remote := s.Server.Connect(), s.Server.Connect()
	local.Run("SET tailgate.engine=local")
	remote.Run("SET tailgate.engine=flink")
	cases := kafkatest.MessageCases(t)
	localRows := make([][]string, len(cases))
	var selects []string
	for i, c := range cases {
		table := fmt.Sprint("odd", i)
		ddl := c.Load(t, s.kafka, table)
		local.Run(ddl)
		t.Run(c.Name, func(t *testing.T) {
			rows, log, err := readWithLog(t, local, "SELECT COLUMNS(*)::STRING FROM "+table)
			c.Check(t, rows, err, log)
			localRows[i] = rows
		})
		switch _, verdict := flinkOutcome(t, c); verdict {
		case "error":
			// A failure would end the one job that reads all the cases, so Flink gives what it can.
			ddl = strings.TrimSuffix(ddl, ")") + ", '" + c.Options["format"] + ".ignore-parse-errors'='true')"
			fallthrough
		case "":
			remote.Run(ddl)
			selects = append(selects, fmt.Sprintf("SELECT %d, %s FROM %s", i, rowAsText(c.Columns), table))
		}
	}

	flinkRows := map[string][]string{}
	for _, row := range harness.FetchAll(t, remote.Run(strings.Join(selects, " UNION ALL "))) {
		number := fmt.Sprint(row[0])
		flinkRows[number] = append(flinkRows[number], asDuckDBSpells(row[1].(string)))
	}
	for i, c := range cases {
		got := flinkRows[fmt.Sprint(i)]
		listed, verdict := flinkOutcome(t, c)
		switch {
		case c.Flink == nil && !slices.Equal(got, localRows[i]):
			t.Errorf("%s: Flink gives %q, and the embedded engine %q", c.Name, got, localRows[i])
		case listed != nil && !slices.Equal(got, listed.Lines()):
			t.Errorf("%s: Flink gives %q, and not %q", c.Name, got, listed.Lines())
		case verdict == "error" && got != nil && slices.Equal(got, localRows[i]):
			t.Errorf("%s: Flink can read it after all, as %q", c.Name, got)
		}
	}
}

// flinkOutcome returns the rows that a case lists for Flink, or its word on why it lists none.
func flinkOutcome(t *testing.T, c kafkatest.MessageCase) (rows kafkatest.Rows, verdict string) {
	switch {
	case c.Flink == nil:
	case c.Flink[0] == '"':
		testkit.Must(t, json.Unmarshal(c.Flink, &verdict))
	default:
		testkit.Must(t, json.Unmarshal(c.Flink, &rows))
	}
	return rows, verdict
}

// readWithLog returns a query's rows up to its end or its error, and its log.
func readWithLog(t *testing.T, session harness.Session, sql string) (lines []string, log string, _ error) {
	operation, err := session.Submit(t.Context(), sql)
	testkit.Must(t, err)
	for err == nil {
		var page [][]any
		page, err = operation.Fetch(t.Context(), 100)
		lines = append(lines, kafkatest.Rows(page).Lines()...)
	}
	if eof.Is(err) {
		err = nil
	}
	logged, logErr := operation.Log(t.Context())
	return lines, strings.Join(logged, "\n"), errors.Join(err, logErr, operation.Close(t.Context()))
}

var (
	innermostBrackets = regexp.MustCompile(`<[^<>]*>|\([^()]*\)`)
	zeroFraction      = regexp.MustCompile(`(:\d\d)\.0+\b`)
)

// rowAsText returns Flink's expression that spells a row of the columns as kafkatest.Rows does.
func rowAsText(columns string) string {
	for innermostBrackets.MatchString(columns) {
		columns = innermostBrackets.ReplaceAllString(columns, "")
	}
	var cells []string
	for column := range strings.SplitSeq(columns, ",") {
		cells = append(cells, "COALESCE(CAST("+strings.Fields(column)[0]+" AS STRING), '(null)')")
	}
	return "CONCAT_WS('|', " + strings.Join(cells, ", ") + ")"
}

// asDuckDBSpells evens out how the engines cast booleans and timestamps to text.
func asDuckDBSpells(row string) string {
	return strings.NewReplacer("TRUE", "true", "FALSE", "false").Replace(zeroFraction.ReplaceAllString(row, "$1"))
}
