package filecheck

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// wholeFileOptions make a reader guess from all rows of all files.
var wholeFileOptions = map[fileread.Format][]fileread.Option{
	fileread.CSV:  {{Name: "sample_size", Value: "-1"}, {Name: "files_to_sniff", Value: "-1"}},
	fileread.JSON: {{Name: "sample_size", Value: "-1"}, {Name: "maximum_sample_files", Value: "-1"}},
}

// Guesses reports whether a read leaves its columns to DuckDB's guess.
func Guesses(read fileread.Read) bool { return !read.Has("columns") }

// FromWholeFiles returns the read so that it guesses from all rows, unless its own options say otherwise.
func FromWholeFiles(read fileread.Read) fileread.Read { return read.With(missingOptions(read)...) }

// missingOptions returns the wholeFileOptions that a read does not set.
func missingOptions(read fileread.Read) []fileread.Option {
	isSet := func(option fileread.Option) bool { return read.Has(option.Name) }
	return slices.DeleteFunc(slices.Clone(wholeFileOptions[read.Format]), isSet)
}

// guess is what DuckDB makes of the files of a read.
type guess struct {
	columns []column
	// layout is that of the first CSV file.
	layout layout
}

type column struct{ name, duckDBType string }

// guesser returns DuckDB's guess for a read.
type guesser func(read fileread.Read) (guess, error)

// describe returns the columns of a read.
func describe(ctx context.Context, conn *duck.Conn, read fileread.Read) ([]column, error) {
	rows, err := conn.Strings(ctx, "DESCRIBE FROM "+read.SQL())
	return columnsIn(rows), err
}

// columnsIn returns the columns in the result of a DESCRIBE.
func columnsIn(described [][]string) (columns []column) {
	for _, row := range described {
		columns = append(columns, column{name: row[0], duckDBType: row[1]})
	}
	return columns
}

// suits reports whether a guess from a sample reads the values as well as the one from the whole files.
// Text does so for any column. It is the guess for one that is empty in the sample.
func (g guess) suits(whole guess) bool {
	return g.layout == whole.layout && slices.EqualFunc(g.columns, whole.columns, func(sampled, c column) bool {
		isText := sampled.duckDBType == "VARCHAR" || sampled.duckDBType == "JSON"
		return sampled == c || sampled.name == c.name && isText
	})
}

// checkSample reports what a read needs in order to guess as well as from the whole files, which gave whole.
// Most reads need nothing, and are spared the sniffer's slow pass.
func checkSample(read fileread.Read, files fileSet, whole guess, guessFor guesser) Report {
	suits := func(read fileread.Read) bool {
		isSampling := func(option fileread.Option) bool { return !slices.Contains(read.Options, option) }
		if !slices.ContainsFunc(wholeFileOptions[read.Format], isSampling) {
			return true
		}
		sampled, err := guessFor(read)
		return err == nil && sampled.suits(whole)
	}
	switch {
	case suits(read):
		return Report{}
	case suits(FromWholeFiles(read)):
		return Report{Options: missingOptions(read)}
	}
	return Report{Refusal: engine.Errorf(engine.Data, "The sample that the options ask for does not show all that is "+
		"in %s, so later values could be rounded or changed. Leave out sample_size and %s, or name the types with "+
		"columns={...}", files, wholeFileOptions[read.Format][1].Name)}
}

// columnsOption spells the value of the option columns or types, with one type for all.
func columnsOption(names []string, duckDBType string) string {
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = sqltext.QuoteString(name) + ": " + sqltext.QuoteString(duckDBType)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func namesOf(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}
