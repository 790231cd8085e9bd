//go:build interop

package spark

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// answer is a server's result or its error. A cell is NULL, a number or a boolean, or else it is in quotes.
type answer struct {
	Types []string   `json:",omitempty"`
	Rows  [][]string `json:",omitempty"`
	Error string     `json:",omitempty"`
	// isLost says that the error is the connection's.
	isLost bool
}

func (a answer) String() string {
	if a.Error != "" {
		return "error: " + a.Error
	}
	return fmt.Sprintf("%.400s :: %s", fmt.Sprint(a.Rows), a.Types)
}

// column returns the strings in the first column.
func (a answer) column() (texts []string) {
	for _, row := range a.Rows {
		text, _ := strconv.Unquote(row[0])
		texts = append(texts, text)
	}
	return texts
}

// sessions holds the idle sessions on one server.
type sessions chan *thrift.Client

func openSessions(t *testing.T, address string, settings map[string]string) sessions {
	idle := make(sessions, atOnce)
	for range atOnce {
		client, err := thrift.Connect(t.Context(), thrift.Endpoint{Address: address, User: "ada"}, settings)
		testkit.Must(t, err)
		t.Cleanup(func() { testkit.Must(t, client.Close(context.Background())) })
		idle <- client
	}
	return idle
}

func (idle sessions) ask(t *testing.T, sql string) answer {
	client := <-idle
	defer func() { idle <- client }()
	a, err := fetchAnswer(t.Context(), client, sql)
	if err == nil {
		return a
	}
	_, isServers := errors.AsType[*thrift.Error](err)
	if !isServers {
		t.Errorf("%s: %v", sql, err)
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	return answer{Error: fmt.Sprintf("%.300s", strings.TrimPrefix(firstLine, sparksErrorPrefix)), isLost: !isServers}
}

const sparksErrorPrefix = "org.apache.hive.service.cli.HiveSQLException: Error running query: "

func fetchAnswer(ctx context.Context, client *thrift.Client, sql string) (a answer, _ error) {
	const pageRows = 1000
	operation, err := client.Submit(ctx, sql)
	if err != nil {
		return a, err
	}
	defer func() { _ = operation.Close(ctx) }()
	outcome, err := operation.Wait(ctx)
	for _, column := range outcome.Columns {
		a.Types = append(a.Types, typeName(column.Type))
	}
	for err == nil && a.Types != nil {
		var rows [][]any
		rows, err = operation.Fetch(ctx, pageRows)
		for _, row := range rows {
			a.Rows = append(a.Rows, cellsOf(row, a.Types))
		}
	}
	if errors.Is(err, io.EOF) {
		return a, nil
	}
	return a, err
}

// typeName calls an interval a string, which is how Tailgate sends one.
func typeName(t thrift.ColumnType) string {
	switch name := strings.ToLower(strings.TrimSuffix(t.ID.String(), "_TYPE")); {
	case name == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case strings.HasPrefix(name, "interval"):
		return "string"
	default:
		return name
	}
}

func isNested(typeName string) bool {
	return typeName == "array" || typeName == "map" || typeName == "struct"
}

// nestedSpelling evens out how the servers write a nested value. Tailgate's JSON has more quotes, and 7 for 7.0.
var nestedSpelling = strings.NewReplacer(`"`, "", `\`, "", ".0,", ",", ".0]", "]", ".0}", "}")

func cellsOf(row []any, types []string) []string {
	cells := make([]string, len(row))
	for i, value := range row {
		switch text := fmt.Sprintf("%s", value); value.(type) {
		case nil:
			cells[i] = "NULL"
		case string, []byte:
			if isNested(types[i]) {
				text = nestedSpelling.Replace(text)
			}
			if types[i] == "date" || types[i] == "timestamp" { // Spark sends +10000 for that year.
				text = strings.TrimPrefix(text, "+")
			}
			cells[i] = strconv.Quote(text)
		default:
			cells[i] = fmt.Sprint(value)
			if types[i] == "double" {
				cells[i] += doubleSuffix
			}
		}
	}
	return cells
}

const doubleSuffix = "D"

func sameRows(a, b [][]string, isOrdered bool) bool {
	if !isOrdered {
		a, b = slices.SortedFunc(slices.Values(a), slices.Compare), slices.SortedFunc(slices.Values(b), slices.Compare)
	}
	return slices.EqualFunc(a, b, func(a, b []string) bool { return slices.EqualFunc(a, b, sameCell) })
}

// sameCell lets doubles differ in their last digits. Those depend on the library of mathematics and on the order of
// a sum, also from one Spark to another.
func sameCell(a, b string) bool {
	const tolerance = 1e-14
	if a == b || !strings.HasSuffix(a, doubleSuffix) || !strings.HasSuffix(b, doubleSuffix) {
		return a == b
	}
	x, _ := strconv.ParseFloat(strings.TrimSuffix(a, doubleSuffix), 64)
	y, _ := strconv.ParseFloat(strings.TrimSuffix(b, doubleSuffix), 64)
	return math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y))
}
