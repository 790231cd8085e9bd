package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const readFilesAdvice = "a table's rows are in the database; to read files, CREATE VIEW name AS SELECT * FROM 'path'"

// refusedClauses are those of Hive's CREATE that it would be wrong to ignore.
var refusedClauses = []struct{ words, advice string }{
	{"EXTERNAL", readFilesAdvice},
	{"LOCATION", readFilesAdvice},
	{"OPTIONS", readFilesAdvice},
	{"STORED BY", readFilesAdvice},
	{"ROW FORMAT SERDE", readFilesAdvice},
	{"STORED AS INPUTFORMAT", readFilesAdvice},
	{"PARTITIONED BY", "declare those columns with the others, and leave the clause out"},
	{"CLUSTERED BY", "leave the clause out"},
}

// ignoredClauses each take one word, one string or one list.
var ignoredClauses = []string{"STORED AS", "USING", "COMMENT", "TBLPROPERTIES", "WITH DBPROPERTIES", "WITH PROPERTIES"}

// rewriteCreate moves the comments of a CREATE into statements of their own, and leaves out the clauses on storage.
// r is past CREATE.
func rewriteCreate(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, catalog Catalog) (Script, error) {
	script := Script{Main: statement}
	r.Accept("OR", "REPLACE")
	isTemporary := r.AcceptAny("TEMP", "TEMPORARY")
	if err := refuseClause(r); err != nil {
		return Script{}, err
	}
	kind := r.Next()
	onlyIfNew := r.Accept("IF", "NOT", "EXISTS")
	path := r.Path()
	if path == nil || !kind.IsAny("TABLE", "VIEW", "SCHEMA") {
		return script, nil
	}
	// A comment needs the table's schema, since a bare name would find a temporary table first.
	switch {
	case len(path) > 1:
	case isTemporary:
		path = []string{"temp", "main", path[0]}
	case !kind.Is("SCHEMA") && statement.Contains("COMMENT"):
		schema, err := catalog.CurrentSchema(ctx)
		if err != nil {
			return Script{}, err
		}
		path = []string{schema, path[0]}
	}
	columns, _ := r.Group()
	for _, column := range columns.Elements() {
		script.moveColumnComment(path, column)
	}
	head := readSoFar(statement, r)
	if err := script.takeClauses(&r, kind, path); err != nil {
		return Script{}, err
	}
	if onlyIfNew && script.After != nil {
		script.IfNew = path
	}
	script.Main = splice(head, " ", r.Rest())
	return script, nil
}

// takeClauses reads Hive's clauses after the columns of a CREATE, up to AS or to one that it does not know.
func (s *Script) takeClauses(r *sqltext.Reader, kind sqltext.Token, path []string) error {
	for !r.Done() && !r.Peek().Is("AS") {
		if err := refuseClause(*r); err != nil {
			return err
		}
		// A schema's comment is among the ignored clauses.
		if !kind.Is("SCHEMA") {
			if comment, ok := readComment(r); ok {
				s.After = append(s.After, commentOn(kind.Text, path, comment))
				continue
			}
		}
		name, ok := skipClause(r)
		if !ok {
			break
		}
		s.Ignored = append(s.Ignored, name)
	}
	return nil
}

// refuseClause returns an error if one of the refusedClauses comes next.
func refuseClause(r sqltext.Reader) error {
	for _, clause := range refusedClauses {
		if r.Accept(strings.Fields(clause.words)...) {
			return unsupported(clause.words, clause.advice)
		}
	}
	return nil
}

// skipClause reads a clause on storage or on properties, if one comes next, and returns its name.
func skipClause(r *sqltext.Reader) (name string, ok bool) {
	for _, name := range ignoredClauses {
		if !r.Accept(strings.Fields(name)...) {
			continue
		}
		_, isList := r.Group()
		if !isList {
			r.Next()
		}
		return name, true
	}
	if !r.Accept("ROW", "FORMAT", "DELIMITED") {
		return "", false
	}
	for r.AcceptAny("FIELDS", "LINES", "ESCAPED", "COLLECTION", "ITEMS", "MAP", "KEYS", "NULL", "TERMINATED") {
		if r.Accept("BY") || r.Accept("DEFINED", "AS") {
			r.Next()
		}
	}
	return "ROW FORMAT", true
}

// readComment reads COMMENT 'text', if that comes next.
func readComment(r *sqltext.Reader) (text string, ok bool) {
	ahead := *r
	if !ahead.Accept("COMMENT") || ahead.Peek().Kind != sqltext.String {
		return "", false
	}
	text = ahead.Next().Value
	*r = ahead
	return text, true
}

func commentOn(kind string, path []string, text string) string {
	return "COMMENT ON " + kind + " " + sqltext.QuoteName(path...) + " IS " + sqltext.QuoteString(text)
}

func commentOnColumn(table []string, column, text string) string {
	return commentOn("COLUMN", slices.Concat(table, []string{column}), text)
}

// moveColumnComment blanks the comment out of a column's definition, and adds the statement that sets it.
func (s *Script) moveColumnComment(table []string, column sqltext.Tokens) {
	for r := column.Reader(); !r.Done(); {
		// The first token is the column's name, which may be `comment`.
		r.Next()
		start := len(readSoFar(column, r))
		if comment, ok := readComment(&r); ok {
			s.After = append(s.After, commentOnColumn(table, column[0].Value, comment))
			blankOut(readSoFar(column, r)[start:])
			return
		}
	}
}

// rewriteAlter rewrites Hive's ADD COLUMNS (...) and the comments of columns. r is past ALTER TABLE.
func rewriteAlter(statement sqltext.Tokens, r sqltext.Reader) Script {
	script := Script{Main: statement}
	path := r.Path()
	if path == nil {
		return script
	}
	head := readSoFar(statement, r)
	switch {
	case r.Accept("ADD"):
		r.AcceptAny("COLUMN", "COLUMNS")
		list, isList := r.Group()
		if isList && r.Done() && len(list) > 0 {
			script.addColumns(head, path, list.Elements())
		}
		if !isList && !r.Peek().Is("IF") {
			script.moveColumnComment(path, r.Rest())
		}
	case r.AcceptAny("ALTER", "CHANGE"):
		r.Accept("COLUMN")
		column := r.Next()
		if comment, ok := readComment(&r); ok && r.Done() {
			script.Main = sqltext.Tokens{sqltext.Verbatim(commentOnColumn(path, column.Value, comment))}
		}
	}
	return script
}

// addColumns makes an ALTER TABLE of each column, which is how DuckDB takes them. The last one is Main.
func (s *Script) addColumns(head sqltext.Tokens, table []string, columns []sqltext.Tokens) {
	for i, column := range columns {
		s.moveColumnComment(table, column)
		s.Main = splice(head, " ADD COLUMN ", column)
		sql, err := s.Main.Standard()
		if err != nil {
			return // The statement stays Main, which gives the same error when it is spelled.
		}
		if i < len(columns)-1 {
			s.Before = append(s.Before, sql)
		}
	}
}

// rewriteDrop leaves out Hive's PURGE, unless that is the table's name. r is past DROP TABLE or DROP VIEW.
func rewriteDrop(statement sqltext.Tokens, r sqltext.Reader) Script {
	last := len(statement) - 1
	if len(r.Rest()) > 1 && statement[last].Is("PURGE") && !statement[last-1].Is(".") {
		return Script{Main: statement[:last].Trim()}
	}
	return Script{Main: statement}
}
