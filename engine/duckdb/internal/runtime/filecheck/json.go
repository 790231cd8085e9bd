package filecheck

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// These are DuckDB's regular expressions, over the text of a JSON value.
const (
	// longNumber matches a number that may be too much for a DOUBLE, by its length or its exponent.
	longNumber = `(?:^|[:,\[])\s*(-?\d[\d.]{15,}(?:[eE][-+]?\d+)?|-?\d[\d.]*[eE][-+]?\d{3,})`
	// preciseTime matches a string that is a timestamp with nanoseconds.
	preciseTime = `"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d` + nanoseconds + `[^"]*)"`
	// oddTime matches a string, but no key, that is a word for a date or a time of day with nanoseconds.
	oddTime = `"(` + dateWord + `|\d?\d:\d\d` + nanoseconds + `\d*)"\s*(?:[,\]}]|$)`
)

// readByFormat matches, inside a type, each one that the reader parses by a format.
var readByFormat = regexp.MustCompile(`(^| )(?:DATE|TIMESTAMP)($|[,)\[])`)

const waysToReadJSON = "read_json(path, columns={...}) takes the types that you name, " +
	"and read_json_objects(path) gives the text"

// checkJSON has DuckDB guess from the whole files, and then looks in their text for values that the types change.
func checkJSON(ctx context.Context, conn *duck.Conn, read fileread.Read, files fileSet) (Report, error) {
	guessFor := func(read fileread.Read) (guess, error) {
		columns, err := describe(ctx, conn, read)
		return guess{columns: columns}, err
	}
	whole, err := guessFor(read.With(wholeFileOptions[fileread.JSON]...))
	if err != nil {
		return Report{}, err
	}
	report := checkSample(read, files, whole, guessFor)

	var number, timestamp, oddValue string
	var a aggregates
	rowType := rowTypeOf(whole.columns)
	if strings.Contains(rowType, "DOUBLE") || strings.Contains(rowType, "JSON") {
		findChanged(&a, rowType, longNumber, losesDigits("v"), &number)
	}
	if strings.Contains(rowType, "TIMESTAMP") && !read.Has("timestampformat", "timestamp_format") {
		findChanged(&a, rowType, preciseTime, "true", &timestamp)
	}
	if strings.Contains(rowType, "DATE") || strings.Contains(rowType, "TIME") {
		// from_json would keep "infinity" in these types, but the reader does not. A BOOLEAN loses it too.
		findChanged(&a, readByFormat.ReplaceAllString(rowType, "${1}BOOLEAN$2"), oddTime, "true", &oddValue)
	}
	if a.expressions == nil {
		return report, nil
	}
	if err := a.run(ctx, conn, asObjects(read)); err != nil {
		return Report{}, err
	}
	if number != "" && report.Refusal == nil {
		report.Refusal = engine.Errorf(engine.Data, "In %s, the number %.60s has more digits than the DOUBLE that it "+
			"would be read as. %s", files, number, waysToReadJSON)
	}
	if oddValue != "" && report.Refusal == nil {
		report.Refusal = engine.Errorf(engine.Data, "In %s, %.60q would be changed to fit a column of dates or times. %s",
			files, oddValue, waysToReadJSON)
	}
	if timestamp != "" {
		// With a format that fits no value, DuckDB takes none for a timestamp.
		report.Options = append(report.Options, fileread.Option{Name: "timestampformat", Value: "'never %Y'"})
		report.Warnings = append(report.Warnings, fmt.Sprintf("in %s, timestamps are text, because a TIMESTAMP would "+
			"cut the nanoseconds of %.60q. Cast them to accept that.", files, timestamp))
	}
	return report, nil
}

// asObjects returns the read that gives the text of each row, in the column json.
func asObjects(read fileread.Read) fileread.Read {
	function := "read_json_objects_auto"
	if strings.Contains(read.Function, "ndjson") {
		function = "read_ndjson_objects"
	}
	return read.Only("format", "compression", "maximum_object_size", "ignore_errors").Through(function)
}

// rowTypeOf returns the type that holds a whole JSON value. Values that are no records are one column, named json.
func rowTypeOf(columns []column) string {
	if columns[0].name == "json" && len(columns) == 1 {
		return columns[0].duckDBType
	}
	fields := make([]string, len(columns))
	for i, c := range columns {
		fields[i] = sqltext.QuoteName(c.name) + " " + c.duckDBType
	}
	return "STRUCT(" + strings.Join(fields, ", ") + ")"
}

// findChanged looks for a value v that matches the pattern, meets the condition, and that its row has less often once
// that has its type. The last step passes what stands in a string or in a column of whole numbers, at any depth.
func findChanged(a *aggregates, rowType, pattern, condition string, into *string) {
	typedRow := "to_json(from_json(json, to_json(" + sqltext.QuoteString(rowType) + ")))"
	suspects := "list_filter(regexp_extract_all(json, '" + pattern + "', 1), lambda v: " + condition + ")"
	isLost := "len(string_split(" + typedRow + ", v)) < len(string_split(json, v))"
	changed := "list_filter(" + suspects + ", lambda v: " + isLost + ")[1]"
	a.example(changed, matches("json", pattern), into)
}
