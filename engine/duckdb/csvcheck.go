package duckdb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// DuckDB guesses how a CSV file is laid out, and says nothing when the guess is a poor one. These checks tell the user.

const (
	maxCheckedFiles = 4
	maxDoubts       = 8
	sampleRows      = 1000
)

var csvPath = regexp.MustCompile(`(?i)^[^*?\[]*\.[ct]sv(\.gz|\.zst)?$`)

// guessedFiles returns the CSV files that a statement reads with no options.
func guessedFiles(statement sqltext.Tokens) (paths []string) {
	for r := statement.Reader(); !r.Done() && len(paths) < maxCheckedFiles; {
		isCall := r.Accept("read_csv", "(") || r.Accept("read_csv_auto", "(")
		if !isCall && (statement[0].Is("COPY") || !r.AcceptAny("FROM", "JOIN")) {
			r.Next()
		} else if ahead := r; ahead.Next().Kind == sqltext.String && (isCall && ahead.Accept(")") || !isCall && csvPath.MatchString(r.Peek().Value)) {
			paths = append(paths, r.Next().Value)
		}
	}
	return slices.Compact(paths)
}

// checkFiles has a connection of its own, so that it cannot abort a transaction. The statement itself reports any error.
func (e *embedded) checkFiles(ctx context.Context, statement sqltext.Tokens, log func(string)) {
	paths := guessedFiles(statement)
	if paths == nil {
		return
	}
	conn, err := e.connect(ctx, "")
	if err != nil {
		return
	}
	defer conn.close()
	for _, path := range paths {
		for _, doubt := range doubtsAbout(ctx, conn, sqltext.QuoteString(path)) {
			log("Warning: in " + path + ", " + doubt)
		}
	}
}

var (
	madeUpName = regexp.MustCompile(`^column\d+$`)
	// typedNumber takes a number as people and spreadsheets write it: (1,234.50), 1.234,5 €, −7.
	typedNumber = regexp.MustCompile(`^[-+−(\pZ\p{Sc}]*\p{Nd}[\p{Nd}.,'\pZ]*[-)%\pZ\p{Sc}]*$`)
	plainNumber = regexp.MustCompile(`^\s*[-+]?\d+(\.\d+)?\s*$`)
	dayAndMonth = regexp.MustCompile(`^%[dm].%[dm].%[yY]`)
)

func doubtsAbout(ctx context.Context, conn *connection, path string) (doubts []string) {
	columns, err := conn.Strings(ctx, "SELECT c.name, c.type, SkipRows, HasHeader, DateFormat, TimestampFormat FROM sniff_csv("+path+"), unnest(Columns) WITH ORDINALITY t (c, n) ORDER BY n")
	if err != nil || len(columns) == 0 {
		return nil
	}
	sample, err := conn.Strings(ctx, fmt.Sprintf("SELECT COLUMNS(*)::VARCHAR FROM read_csv(%s) LIMIT %d", path, sampleRows))
	if err != nil || len(sample) == 0 || len(sample[0]) != len(columns) {
		return nil
	}
	skipped, hasHeader, formats := columns[0][2], columns[0][3] == "true", map[string]string{"DATE": columns[0][4], "TIMESTAMP": columns[0][5]}
	if len(columns) == 1 && 2*count(sample, func(row []string) bool { return strings.ContainsAny(row[0], ",;\t|") }) > len(sample) {
		return []string{"the lines differ in their number of fields, so each is read whole, as one column. " +
			"Remove the odd ones, such as a line of spaces, or use read_csv(path, delim=',', skip=N, ignore_errors=true)."}
	}
	if skipped != "0" {
		doubts = append(doubts, "the first "+skipped+" lines are left out, as they have another number of fields. read_csv(path, skip=N) decides that.")
	}
	if unnamed := slices.IndexFunc(columns, func(c []string) bool { return madeUpName.MatchString(c[0]) }); hasHeader && unnamed >= 0 {
		return append(doubts, fmt.Sprintf("the header has no name for column %d. If a title stands above the real header, use read_csv(path, skip=N).", unnamed+1))
	}
	if empty := count(sample, func(row []string) bool { return len(row) > 1 && strings.Join(row, "") == "" }); empty > 0 {
		doubts = append(doubts, fmt.Sprintf("%d lines hold only separators, and become rows of NULLs.", empty))
	}
	for c, column := range columns {
		var values []string
		for _, row := range sample {
			if row[c] != "" {
				values = append(values, row[c])
			}
		}
		if doubt := doubtAboutColumn(column[1], formats[column[1]], values); doubt != "" && len(doubts) < maxDoubts {
			doubts = append(doubts, "the column "+column[0]+" "+doubt)
		}
	}
	return doubts
}

func doubtAboutColumn(duckDBType, format string, values []string) string {
	// A sampled date is in ISO's form, with the day from its ninth character on.
	couldBeAMonth := func(date string) bool { return len(date) >= 10 && date[8:10] <= "12" }
	odd := slices.IndexFunc(values, func(value string) bool { return !plainNumber.MatchString(value) })
	switch {
	case len(values) == 0:
	case dayAndMonth.MatchString(format) && count(values, couldBeAMonth) == len(values):
		return "is read as " + format + ", but its days and months could be the other way round. read_csv(path, dateformat=...) decides that."
	case duckDBType != "VARCHAR":
	case odd >= 0 && 2*count(values, typedNumber.MatchString) > len(values):
		return fmt.Sprintf("is text, because %.40q is no plain number. See read_csv's decimal_separator, thousands and nullstr.", values[odd])
	case count(values, func(value string) bool { return strings.HasPrefix(value, " ") }) == len(values):
		return "keeps the space after the separator. read_csv(path, delim=', ') drops it."
	}
	return ""
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}
