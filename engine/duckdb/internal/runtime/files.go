package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/filecheck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// fileState is what a database knows about reads of CSV and JSON files.
type fileState struct {
	checker filecheck.Checker
	// Once the catalog wasSearched, hasStoredReads is true if a view or a macro may read a file.
	// While none does, no statement needs their definitions.
	wasSearched, hasStoredReads atomic.Bool
}

// fileChecks are those of one statement. They share a connection of their own, so that they cannot abort a transaction.
type fileChecks struct {
	session *Session
	log     func(string)
	// conn is nil until it is needed.
	conn     *connection
	warnings []string
}

// checkFiles returns the script with the options that its reads of CSV and JSON files need to give the right values.
// It fails if there are none, and logs the signs of a poor guess.
//
// The script has passed the guard. It only gains options, and a reader's call around a name that was checked as a path.
func (s *Session) checkFiles(ctx context.Context, script Script, log func(string)) (Script, error) {
	checks := fileChecks{session: s, log: log}
	defer checks.close()
	if statement, isCopy := fileread.ParseCopy(script.Main); isCopy {
		return script, checks.checkCopy(ctx, statement)
	}
	sources := fileread.Find(script.Main)
	isKept := keepsQuery(script.Main)
	if isKept && sources.Reads != nil {
		s.db.files.hasStoredReads.Store(true)
	}
	if !isKept {
		if err := checks.checkStoredReads(ctx, sources.Names); err != nil {
			return script, err
		}
	}
	var changed []fileread.Read
	for _, read := range sources.Reads {
		checked, err := checks.complete(ctx, read, isKept)
		if err != nil {
			return script, err
		}
		if len(checked.Options) > len(read.Options) {
			changed = append(changed, checked)
		}
	}
	if changed == nil {
		return script, nil
	}
	var err error
	script.Main = fileread.Replace(script.Main, changed)
	script.SQL, err = Spell(script.Main)
	return script, err
}

// keepsQuery reports whether a statement keeps a query for later, when its files may have changed.
func keepsQuery(statement sqltext.Tokens) bool {
	definition, _ := statement.Definition()
	return statement[0].Is("PREPARE") || slices.Contains([]string{"VIEW", "MACRO", "FUNCTION"}, definition.Kind)
}

// complete returns a read with the options that it needs. One that is kept, or unchecked, guesses from all rows.
func (c *fileChecks) complete(ctx context.Context, read fileread.Read, isKept bool) (fileread.Read, error) {
	report, err := c.check(ctx, read)
	switch {
	case errors.Is(err, errNothingGuessed):
		return read, nil
	case err != nil:
		return filecheck.FromWholeFiles(read), c.noteUnchecked(ctx, read, err)
	}
	for _, warning := range report.Warnings {
		c.warn(warning)
	}
	read = read.With(report.Options...)
	if isKept {
		read = filecheck.FromWholeFiles(read)
	}
	return read, report.Refusal
}

// errNothingGuessed means that a read names its types, or is of no file after all.
var errNothingGuessed = errors.New("no type is guessed")

// check returns the report on a read. Any error but errNothingGuessed means that the files are unchecked.
func (c *fileChecks) check(ctx context.Context, read fileread.Read) (filecheck.Report, error) {
	if !filecheck.Guesses(read) || read.Table != nil && c.session.hasTable(ctx, read.Table) {
		return filecheck.Report{}, errNothingGuessed
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return filecheck.Report{}, err
	}
	report, err := c.session.db.files.checker.Check(ctx, conn, read)
	if read.Table != nil && errors.Is(err, filecheck.ErrNoFiles) {
		return report, errNothingGuessed
	}
	return report, err
}

// checkCopy refuses a COPY FROM that would round a value.
func (c *fileChecks) checkCopy(ctx context.Context, statement fileread.Copy) error {
	described, err := c.session.Strings(ctx, "DESCRIBE "+statement.Target)
	if err != nil {
		return err
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	report, err := filecheck.CheckCopy(ctx, conn, statement.Read, described)
	if err != nil {
		return c.noteUnchecked(ctx, statement.Read, err)
	}
	return report.Refusal
}

// noteUnchecked logs why a check has failed, and lets the statement go on unless it was cancelled.
// Most often the cause is a wrong option, which the statement reports in its own words.
func (c *fileChecks) noteUnchecked(ctx context.Context, read fileread.Read, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !errors.Is(cause, filecheck.ErrNoFiles) {
		reason, _, _ := strings.Cut(cause.Error(), "\n")
		c.warn(fmt.Sprintf("%.200s was not checked for rounded values. %.200s", read.Files, reason))
	}
	return nil
}

// warn logs a warning, unless the statement has had it.
func (c *fileChecks) warn(warning string) {
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
		c.log("Warning: " + warning)
	}
}

func (c *fileChecks) connect(ctx context.Context) (*duck.Conn, error) {
	if c.conn == nil {
		conn, err := c.session.db.connect(ctx, c.session.user)
		if err != nil {
			return nil, err
		}
		c.conn = conn
	}
	return c.conn.Conn, nil
}

func (c *fileChecks) close() {
	if c.conn != nil {
		c.conn.close()
	}
}

// checkStoredReads checks the reads in the views and macros that the names lead to. Those cannot be given options,
// so one that needs any is refused.
func (c *fileChecks) checkStoredReads(ctx context.Context, names []fileread.Name) error {
	for _, definition := range c.session.definitionsBehind(ctx, names) {
		for _, read := range definition.sources.Reads {
			report, err := c.check(ctx, read)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			// The report is not passed on, as it may quote values that the view does not show.
			if err == nil && (report.Options != nil || report.Refusal != nil) {
				return engine.Errorf(engine.Data, "The %s %s would misread %.200s as it is today. Create it again "+
					"with CREATE OR REPLACE, which adds the options that it needs or says what is wrong",
					definition.kind, definition.name, read.Files)
			}
		}
	}
	return nil
}

// hasTable reports whether a name that looks like a file's is that of a table or a view, which DuckDB prefers.
func (s *Session) hasTable(ctx context.Context, path []string) bool {
	name := sqltext.QuoteString(strings.ToLower(path[len(path)-1]))
	// If this fails, as in an aborted transaction, so will the statement.
	rows, _ := s.Strings(ctx, "SELECT schema_name FROM system.main.duckdb_tables() WHERE lower(table_name) = "+name+
		" UNION ALL SELECT schema_name FROM system.main.duckdb_views() WHERE lower(view_name) = "+name)
	return slices.ContainsFunc(rows, func(row []string) bool { return s.mayMean(path, row[0]) })
}
