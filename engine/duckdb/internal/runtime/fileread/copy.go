package fileread

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Copy is a COPY FROM of a CSV or JSON file.
type Copy struct {
	// Target is a query that has the columns which get the file's values.
	Target string
	// Read has the statement's file and options, as a reader takes them.
	Read Read
}

// ParseCopy reads COPY table [(columns)] FROM 'file' [options]. ok is false for any other statement or format.
func ParseCopy(statement sqltext.Tokens) (parsed Copy, ok bool) {
	r := statement.Reader()
	if !r.Accept("COPY") {
		return Copy{}, false
	}
	table := r.Path()
	columns := "*"
	if names, isGroup := r.Group(); isGroup {
		columns, _ = names.Standard() // The whole statement has been spelled before.
	}
	if table == nil || !r.Accept("FROM") {
		return Copy{}, false
	}
	file := r.Next().Value
	r.Accept("WITH")
	read := Read{Format: CSV, Function: "read_csv", Files: sqltext.QuoteString(file), Options: parseCopyOptions(r)}

	format, isNamed := read.Option("format")
	switch {
	case isNamed:
		format = strings.ToLower(strings.Trim(format, `'"`))
	case strings.HasSuffix(strings.ToLower(file), ".parquet"):
		format = "parquet"
	case fileName.MatchString(file) && readOfName([]string{file}).Format == JSON:
		format = "json"
	default:
		format = "csv"
	}
	if format != "csv" {
		read.Format, read.Function = JSON, "read_json"
	}
	target := "SELECT " + columns + " FROM " + sqltext.QuoteName(table...)
	return Copy{Target: target, Read: read}, format == "csv" || strings.Contains(format, "json")
}

// parseCopyOptions reads (name value, ...), or the older form without brackets, of which only strings are values.
func parseCopyOptions(r sqltext.Reader) (options []Option) {
	list, isGroup := r.Group()
	for _, element := range list.Trim().Elements() {
		words := element.Reader()
		option := Option{Name: strings.ToLower(words.Next().Value), Value: "true"}
		if !words.Done() {
			option.Value, _ = words.Rest().Trim().Standard() // As above.
		}
		options = append(options, option)
	}
	for !isGroup && !r.Done() {
		option := Option{Name: strings.ToLower(r.Next().Value), Value: "true"}
		r.Accept("AS")
		if r.Peek().Kind == sqltext.String {
			option.Value = sqltext.QuoteString(r.Next().Value)
		}
		options = append(options, option)
	}
	return options
}
