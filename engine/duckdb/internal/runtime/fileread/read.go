// Package fileread finds the places where a statement reads a CSV or JSON file, and spells them with other options.
// It works on tokens alone, and opens no file.
//
// Start with [Find], which returns the [Read]s, and [Replace], which puts changed ones back.
package fileread

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Format is the kind of file that a reader takes.
type Format uint8

// The formats whose types DuckDB guesses.
const (
	CSV Format = iota + 1
	JSON
)

// readers are DuckDB's table functions that guess types.
var readers = map[string]Format{
	"read_csv": CSV, "read_csv_auto": CSV, "read_single_csv_file": CSV,
	"read_json": JSON, "read_json_auto": JSON, "read_ndjson": JSON, "read_ndjson_auto": JSON,
	"read_single_json_file": JSON,
}

// Read is one use of a reader: a call, or a file's name that stands for a table.
type Read struct {
	Format Format
	// Function is the reader's name, in lower case.
	Function string
	// Files is the SQL of the first argument: a path, a pattern, or a list of those.
	Files   string
	Options []Option
	// Table has the parts of the name, if the read is no call. A table of that name would win over the file.
	Table []string

	// The read is the statement's tokens from start up to end. A call takes their place between before and after.
	start, end    int
	before, after string
}

// Option is a named argument of a reader.
type Option struct {
	// Name is in lower case, and Value is SQL.
	Name, Value string
}

// Option returns the value of the first of the named options that the read has.
func (r Read) Option(names ...string) (value string, ok bool) {
	for _, option := range r.Options {
		if slices.Contains(names, option.Name) {
			return option.Value, true
		}
	}
	return "", false
}

// Has reports whether the read has any of the named options.
func (r Read) Has(names ...string) bool {
	_, ok := r.Option(names...)
	return ok
}

// With returns the read with more options. They replace those of the same names.
func (r Read) With(options ...Option) Read {
	added := Read{Options: options}
	isReplaced := func(option Option) bool { return added.Has(option.Name) }
	r.Options = append(slices.DeleteFunc(slices.Clone(r.Options), isReplaced), options...)
	return r
}

// Only returns the read without any options but the named ones.
func (r Read) Only(names ...string) Read {
	isOther := func(option Option) bool { return !slices.Contains(names, option.Name) }
	r.Options = slices.DeleteFunc(slices.Clone(r.Options), isOther)
	return r
}

// Through returns the same arguments for another function.
func (r Read) Through(function string) Read {
	r.Function = function
	return r
}

// SQL spells the read as a call.
func (r Read) SQL() string {
	arguments := []string{r.Files}
	for _, option := range r.Options {
		arguments = append(arguments, sqltext.QuoteName(option.Name)+" = "+option.Value)
	}
	return r.Function + "(" + strings.Join(arguments, ", ") + ")"
}

// Replace returns a new statement that has the reads as calls. They must be from [Find], and in its order.
func Replace(statement sqltext.Tokens, reads []Read) sqltext.Tokens {
	var replaced sqltext.Tokens
	next := 0
	for _, read := range reads {
		replaced = append(replaced, statement[next:read.start]...)
		replaced = append(replaced, sqltext.Verbatim(" "+read.before+read.SQL()+read.after+" "))
		next = read.end
	}
	return append(replaced, statement[next:]...)
}

// parseCall reads the arguments of a reader. ok is false for what DuckDB would not take as such a call.
func parseCall(function string, inside sqltext.Tokens) (read Read, ok bool) {
	arguments := inside.Trim().Elements()
	if len(arguments) == 0 {
		return Read{}, false
	}
	files, err := arguments[0].Standard()
	if err != nil {
		return Read{}, false
	}
	read = Read{Format: readers[function], Function: function, Files: files}
	for _, argument := range arguments[1:] {
		option, ok := parseOption(argument)
		if !ok || read.Has(option.Name) {
			return Read{}, false
		}
		read.Options = append(read.Options, option)
	}
	return read, true
}

// parseOption reads name = value, also with := or =>, and in the brackets that a stored definition has around it.
func parseOption(argument sqltext.Tokens) (option Option, ok bool) {
	r := argument.Reader()
	if inside, isGroup := r.Group(); isGroup {
		r = inside.Reader()
	}
	name := r.Next()
	isAssigned := r.Accept(":", "=") || r.Accept("=", ">") || r.Accept("=")
	value, err := r.Rest().Trim().Standard()
	return Option{Name: strings.ToLower(name.Value), Value: value}, name.IsName() && isAssigned && err == nil
}
