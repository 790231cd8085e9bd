package filecheck

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// surelySampled is a number of lines that is within DuckDB's default sample.
const surelySampled = 20_000

// layout is how a CSV file is written.
type layout struct {
	delimiter, quote, escape, comment, newLine string
	skippedLines                               int
	hasHeader                                  bool
	dateFormat, timestampFormat                string
}

// csvCheck is the check of one read of CSV files.
type csvCheck struct {
	read  fileread.Read
	files fileSet
	// guess is the one from the whole files.
	guess
}

// checkCSV has DuckDB sniff the whole files, and then learns all else from one pass over their text.
func checkCSV(ctx context.Context, conn *duck.Conn, read fileread.Read, files fileSet) (Report, error) {
	guessFor := func(read fileread.Read) (guess, error) { return sniff(ctx, conn, read, files) }
	whole, err := guessFor(read.With(wholeFileOptions[fileread.CSV]...))
	if err != nil {
		return Report{}, err
	}
	c := csvCheck{read: read, files: files, guess: whole}

	var report Report
	var text textSurvey
	if len(read.Options) == 0 && files.count == 1 {
		text, err = c.survey(ctx, conn, c.asSniffedText())
		if text.rows+c.layout.skippedLines > surelySampled {
			report = checkSample(read, files, whole, guessFor)
		}
	} else {
		report = checkSample(read, files, whole, guessFor)
		allText := fileread.Option{Name: "all_varchar", Value: "true"}
		text, err = c.survey(ctx, conn, read.With(report.Options...).With(allText))
	}
	if err != nil || report.Refusal != nil {
		return report, err
	}
	if text.hasQuotes {
		// DuckDB reads all files with the quote that it finds in the first, even if that is none.
		quote := fileread.Option{Name: "quote", Value: `'"'`}
		report, err = checkCSV(ctx, conn, read.With(quote), files)
		report.Options = append(report.Options, quote)
		return report, err
	}
	if c.isUnsplit(text) {
		return Report{Refusal: engine.Errorf(engine.Data, "In %s, %s", files, unsplitLines)}, nil
	}
	if len(read.Options) == 0 {
		report.Warnings = append(c.warnings(text), c.warnOfOtherColumns(ctx, conn)...)
	}
	c.keepAsText(text, &report)
	for i, warning := range report.Warnings {
		report.Warnings[i] = fmt.Sprintf("in %s, %s", files, warning)
	}
	return report, nil
}

// sniff asks DuckDB for its guess. sniff_csv takes one file, so the columns of several come from the reader.
func sniff(ctx context.Context, conn *duck.Conn, read fileread.Read, files fileSet) (guess, error) {
	first := read.Through("sniff_csv")
	first.Files = sqltext.QuoteString(files.first)
	rows, err := conn.Strings(ctx, "SELECT c.name, c.type, Delimiter, Quote, Escape, Comment, NewLineDelimiter, "+
		"SkipRows, HasHeader, DateFormat, TimestampFormat "+
		"FROM "+first.SQL()+", unnest(Columns) WITH ORDINALITY t (c, n) ORDER BY n")
	if err != nil {
		return guess{}, err
	}
	var g guess
	for _, row := range rows {
		g.columns = append(g.columns, column{name: row[0], duckDBType: row[1]})
		g.layout = parseLayout(row[2:])
	}
	if files.count > 1 || read.Has("normalize_names") {
		g.columns, err = describe(ctx, conn, read)
	}
	return g, err
}

func parseLayout(fields []string) layout {
	character := func(field string) string { return strings.TrimPrefix(field, "(empty)") }
	return layout{
		delimiter: fields[0], quote: character(fields[1]), escape: character(fields[2]), comment: character(fields[3]),
		newLine: fields[4], skippedLines: number(fields[5]), hasHeader: fields[6] == "true",
		dateFormat: fields[7], timestampFormat: fields[8],
	}
}

// number returns the value of one of DuckDB's counts. NULL counts as zero.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// asSniffedText returns the read of the file as text, in the layout that is known, so that it is not sniffed again.
func (c csvCheck) asSniffedText() fileread.Read {
	return c.read.With([]fileread.Option{
		{Name: "auto_detect", Value: "false"},
		{Name: "delim", Value: sqltext.QuoteString(c.layout.delimiter)},
		{Name: "quote", Value: sqltext.QuoteString(c.layout.quote)},
		{Name: "escape", Value: sqltext.QuoteString(c.layout.escape)},
		{Name: "comment", Value: sqltext.QuoteString(c.layout.comment)},
		{Name: "new_line", Value: sqltext.QuoteString(c.layout.newLine)},
		{Name: "skip", Value: strconv.Itoa(c.layout.skippedLines)},
		{Name: "header", Value: strconv.FormatBool(c.layout.hasHeader)},
		{Name: "columns", Value: columnsOption(namesOf(c.columns), "VARCHAR")},
	}...)
}

// keepAsText has the columns read as text whose type would change a value. If the read names types, it is refused.
func (c csvCheck) keepAsText(text textSurvey, report *Report) {
	var names []string
	for i, column := range c.columns {
		value := text.columns[i].changedValue
		if value == "" {
			continue
		}
		if c.read.Has("types", "dtypes", "column_types") {
			report.Refusal = engine.Errorf(engine.Data, "In %s, the column %s has %.60q, which a %s would change. "+
				"Add the column to the option types: as VARCHAR to keep the value, or as %[4]s to accept that",
				c.files, column.name, value, column.duckDBType)
			return
		}
		names = append(names, column.name)
		if len(names) <= maxWarnings {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the column %s is text, because a %s would change "+
				"%.60q. read_csv(path, types=%s) accepts that.", column.name, column.duckDBType, value,
				columnsOption([]string{column.name}, column.duckDBType)))
		}
	}
	if names != nil {
		report.Options = append(report.Options, fileread.Option{Name: "types", Value: columnsOption(names, "VARCHAR")})
	}
}

// warnOfOtherColumns names a column that only later files have. DuckDB leaves it out.
func (c csvCheck) warnOfOtherColumns(ctx context.Context, conn *duck.Conn) (warnings []string) {
	if c.files.count == 1 {
		return nil
	}
	// If the files cannot be united, the advice would not help.
	united, _ := describe(ctx, conn, c.read.With(fileread.Option{Name: "union_by_name", Value: "true"}))
	known := namesOf(c.columns)
	for _, name := range namesOf(united) {
		// An empty file has one column, with a made-up name.
		if !slices.Contains(known, name) && name != "column0" {
			return []string{"the column " + name + " is left out, as the first file lacks it. " +
				"read_csv(path, union_by_name=true) keeps it."}
		}
	}
	return nil
}
