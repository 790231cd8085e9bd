// Package filecheck sees to it that a value from a CSV or JSON file is right, or that its statement fails.
//
// DuckDB guesses a file's layout and types from its first rows, and bends the later ones to fit: 19.99 in a column of
// whole numbers becomes 20. So its sniffer is shown the whole file, and where that changes the guess, the statement
// gets the options that do the same. Even that guess rounds what a DOUBLE or a TIMESTAMP cannot hold, so one pass over
// the text looks for such values.
//
// Start with [Checker.Check]. csv.go and json.go have the two formats, and warnings.go the signs of a poor guess.
package filecheck

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
)

// maxReports bounds what a Checker remembers.
const maxReports = 512

// ErrNoFiles means that a read's files cannot be listed, or are empty. If that is an error, the statement reports it.
var ErrNoFiles = errors.New("no files to check")

// Report is what a check has found.
type Report struct {
	// Options are those that the read needs beside its own, to give the right values.
	Options  []fileread.Option
	Warnings []string
	// Refusal says why the read cannot give the right values. It is nil if it can.
	Refusal error
}

// Checker checks reads, and remembers the reports on files that have not changed. Its zero value is ready for use,
// and its methods may be called at the same time.
type Checker struct {
	mu      sync.Mutex
	reports map[[sha256.Size]byte]Report
}

// Check reads the files of a read that [Guesses], and reports what it needs. An error means that they are unchecked.
func (c *Checker) Check(ctx context.Context, conn *duck.Conn, read fileread.Read) (Report, error) {
	files, err := list(ctx, conn, read)
	if err != nil {
		return Report{}, err
	}
	key := sha256.Sum256([]byte(read.SQL() + files.versions))
	if report, ok := c.recall(key); ok {
		return report, nil
	}
	var report Report
	if read.Format == fileread.CSV {
		report, err = checkCSV(ctx, conn, read, files)
	} else {
		report, err = checkJSON(ctx, conn, read, files)
	}
	if err != nil {
		return explainFailure(ctx, conn, read, err)
	}
	if files.areSettled {
		c.remember(key, report)
	}
	return report, nil
}

func (c *Checker) recall(key [sha256.Size]byte) (Report, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	report, ok := c.reports[key]
	return report, ok
}

func (c *Checker) remember(key [sha256.Size]byte, report Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reports == nil || len(c.reports) >= maxReports {
		c.reports = map[[sha256.Size]byte]Report{}
	}
	c.reports[key] = report
}

// explainFailure refuses a malformed file in the reader's own words, which name the line. The sniffer's do not.
func explainFailure(ctx context.Context, conn *duck.Conn, read fileread.Read, cause error) (Report, error) {
	_, err := conn.Strings(ctx, "SELECT count(*) FROM "+read.SQL())
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Class == engine.Data {
		return Report{Refusal: err}, nil
	}
	return Report{}, cause
}

// fileSet is what a read's paths and patterns match.
type fileSet struct {
	first string
	count int
	// versions has each file's name, size and time.
	versions string
	// areSettled is false if a file is so new that its next change could leave its time as it is.
	areSettled bool
}

// list asks DuckDB for the files, so that its sandbox and its patterns apply. It reads none of their content.
func list(ctx context.Context, conn *duck.Conn, read fileread.Read) (fileSet, error) {
	rows, err := conn.Strings(ctx, "SELECT filename, size, last_modified, last_modified < now() - INTERVAL 2 SECONDS "+
		"FROM "+read.Only().Through("read_blob").SQL()+" WHERE size > 0")
	if err != nil || len(rows) == 0 {
		return fileSet{}, ErrNoFiles
	}
	isNew := func(row []string) bool { return row[3] != "true" }
	return fileSet{
		first:      rows[0][0],
		count:      len(rows),
		versions:   strings.Join(slices.Concat(rows...), "\x00"),
		areSettled: !slices.ContainsFunc(rows, isNew),
	}, nil
}

// String names the files in a message.
func (f fileSet) String() string {
	if f.count > 1 {
		return f.first + " and the other files"
	}
	return f.first
}
