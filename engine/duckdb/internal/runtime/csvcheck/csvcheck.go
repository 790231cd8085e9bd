// Package csvcheck warns of poor guesses about CSV files.
// DuckDB guesses how such a file is laid out, and says nothing when the guess is a poor one.
//
// [Files] finds the files in a statement, and [Warnings] checks one of them.
package csvcheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	maxFiles    = 4
	maxWarnings = 8
	sampleRows  = 1000
)

var (
	// csvPath matches the path of one CSV file, and no pattern.
	csvPath = regexp.MustCompile(`(?i)^[^*?\[]*\.[ct]sv(\.gz|\.zst)?$`)
	// madeUpName matches what DuckDB calls a column that has no name.
	madeUpName = regexp.MustCompile(`^column\d+$`)
	// typedNumber matches a number as people and spreadsheets write it: (1,234.50), 1.234,5 €, −7.
	typedNumber = regexp.MustCompile(`^[-+−(\pZ\p{Sc}]*\p{Nd}[\p{Nd}.,'\pZ]*[-)%\pZ\p{Sc}]*$`)
	plainNumber = regexp.MustCompile(`^\s*[-+]?\d+(\.\d+)?\s*$`)
	// dayAndMonth matches a date format that starts with those two, in either order.
	dayAndMonth = regexp.MustCompile(`^%[dm].%[dm].%[yY]`)
)

// Files returns the first few CSV files that a statement reads with no options.
func Files(statement sqltext.Tokens) (paths []string) {
	// COPY reads its file by the table's columns.
	isCopy := statement[0].Is("COPY")
	for r := statement.Reader(); !r.Done() && len(paths) < maxFiles; {
		switch {
		case r.Accept("read_csv", "(") || r.Accept("read_csv_auto", "("):
			ahead := r
			if ahead.Next().Kind == sqltext.String && ahead.Accept(")") {
				paths = append(paths, r.Next().Value)
			}
		case !isCopy && r.AcceptAny("FROM", "JOIN"):
			if r.Peek().Kind == sqltext.String && csvPath.MatchString(r.Peek().Value) {
				paths = append(paths, r.Next().Value)
			}
		default:
			r.Next()
		}
	}
	return slices.Compact(paths)
}

// guess is what DuckDB makes of a file.
type guess struct {
	columns      []column
	skippedLines string
	hasHeader    bool
	// sample has the first rows, as text.
	sample [][]string
}

type column struct {
	name, duckDBType string
	// format is that of a DATE or a TIMESTAMP.
	format string
}

// sniff asks DuckDB for its guess. ok is false if the file cannot be read, or has no rows.
func sniff(ctx context.Context, conn *duck.Conn, path string) (g guess, ok bool) {
	quoted := sqltext.QuoteString(path)
	rows, err := conn.Strings(ctx, "SELECT c.name, c.type, SkipRows, HasHeader, DateFormat, TimestampFormat "+
		"FROM sniff_csv("+quoted+"), unnest(Columns) WITH ORDINALITY t (c, n) ORDER BY n")
	if err != nil || len(rows) == 0 {
		return g, false
	}
	first := rows[0]
	g = guess{skippedLines: first[2], hasHeader: first[3] == "true"}
	formats := map[string]string{"DATE": first[4], "TIMESTAMP": first[5]}
	for _, row := range rows {
		g.columns = append(g.columns, column{name: row[0], duckDBType: row[1], format: formats[row[1]]})
	}
	readSample := fmt.Sprintf("SELECT COLUMNS(*)::VARCHAR FROM read_csv(%s) LIMIT %d", quoted, sampleRows)
	g.sample, err = conn.Strings(ctx, readSample)
	return g, err == nil && len(g.sample) > 0 && len(g.sample[0]) == len(g.columns)
}

// Warnings returns what looks wrong in DuckDB's guess about a file. It has none for a file that cannot be read.
func Warnings(ctx context.Context, conn *duck.Conn, path string) (warnings []string) {
	g, ok := sniff(ctx, conn, path)
	if !ok {
		return nil
	}
	hasSeparator := func(row []string) bool { return strings.ContainsAny(row[0], ",;\t|") }
	if len(g.columns) == 1 && holdsForMost(g.sample, hasSeparator) {
		return []string{"the lines differ in their number of fields, so each is read whole, as one column. " +
			"Remove the odd ones, such as a line of spaces, " +
			"or use read_csv(path, delim=',', skip=N, ignore_errors=true)."}
	}
	if g.skippedLines != "0" {
		warnings = append(warnings, "the first "+g.skippedLines+" lines are left out, "+
			"as they have another number of fields. read_csv(path, skip=N) decides that.")
	}
	unnamed := slices.IndexFunc(g.columns, func(c column) bool { return madeUpName.MatchString(c.name) })
	if g.hasHeader && unnamed >= 0 {
		return append(warnings, fmt.Sprintf("the header has no name for column %d. "+
			"If a title stands above the real header, use read_csv(path, skip=N).", unnamed+1))
	}
	empty := count(g.sample, func(row []string) bool { return len(row) > 1 && strings.Join(row, "") == "" })
	if empty > 0 {
		warnings = append(warnings, fmt.Sprintf("%d lines hold only separators, and become rows of NULLs.", empty))
	}
	for i, c := range g.columns {
		if warning := c.warning(g.valuesOf(i)); warning != "" && len(warnings) < maxWarnings {
			warnings = append(warnings, "the column "+c.name+" "+warning)
		}
	}
	return warnings
}

// valuesOf returns the sampled values of a column, without the empty ones.
func (g guess) valuesOf(index int) (values []string) {
	for _, row := range g.sample {
		if row[index] != "" {
			values = append(values, row[index])
		}
	}
	return values
}

// warning returns what looks wrong in a column that has these values, or "".
func (c column) warning(values []string) string {
	if len(values) == 0 {
		return ""
	}
	// A sampled date is in ISO's form, with the day from its ninth character on.
	dayCouldBeMonth := func(date string) bool { return len(date) >= 10 && date[8:10] <= "12" }
	if dayAndMonth.MatchString(c.format) && count(values, dayCouldBeMonth) == len(values) {
		return "is read as " + c.format + ", but its days and months could be the other way round. " +
			"read_csv(path, dateformat=...) decides that."
	}
	if c.duckDBType != "VARCHAR" {
		return ""
	}
	odd := slices.IndexFunc(values, func(value string) bool { return !plainNumber.MatchString(value) })
	if odd >= 0 && holdsForMost(values, typedNumber.MatchString) {
		return fmt.Sprintf("is text, because %.40q is no plain number. "+
			"See read_csv's decimal_separator, thousands and nullstr.", values[odd])
	}
	startsWithSpace := func(value string) bool { return strings.HasPrefix(value, " ") }
	if count(values, startsWithSpace) == len(values) {
		return "keeps the space after the separator. read_csv(path, delim=', ') drops it."
	}
	return ""
}

func holdsForMost[T any](items []T, holds func(T) bool) bool {
	return 2*count(items, holds) > len(items)
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}
