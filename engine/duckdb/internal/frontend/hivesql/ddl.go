package hivesql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const readFilesAdvice = "a table's rows are in the database; to read files, CREATE VIEW name AS SELECT * FROM 'path'"

// refusedClauses would be wrong to ignore.
var refusedClauses = []struct{ words, advice string }{
	{"EXTERNAL", readFilesAdvice}, {"LOCATION", readFilesAdvice}, {"OPTIONS", readFilesAdvice},
	{"STORED BY", readFilesAdvice}, {"ROW FORMAT SERDE", readFilesAdvice}, {"STORED AS INPUTFORMAT", readFilesAdvice},
	{"PARTITIONED BY", "declare those columns with the others, and leave the clause out"},
	{"CLUSTERED BY", "leave the clause out"},
}

func refuseClause(r sqltext.Reader) error {
	for _, clause := range refusedClauses {
		if r.Accept(strings.Fields(clause.words)...) {
			return unsupported(clause.words, clause.advice)
		}
	}
	return nil
}

// planCreate takes a reader that is past CREATE.
func planCreate(statement sqltext.Tokens, r sqltext.Reader, catalog Catalog) (Script, error) {
	script := Script{Main: statement}
	r.Accept("OR", "REPLACE")
	temporary := r.AcceptAny("TEMP", "TEMPORARY")
	if err := refuseClause(r); err != nil {
		return script, err
	}
	kind := r.Next()
	onlyIfNew := r.Accept("IF", "NOT", "EXISTS")
	path := r.Path()
	if path == nil || !(sqltext.Tokens{kind}).Contains("TABLE", "VIEW", "SCHEMA") {
		return script, nil
	}
	// A bare name would find a temporary table first.
	if temporary && len(path) == 1 {
		path = []string{"temp", "main", path[0]}
	} else if len(path) == 1 && !kind.Is("SCHEMA") && statement.Contains("COMMENT") {
		schema, err := catalog.CurrentSchema()
		if err != nil {
			return script, err
		}
		path = []string{schema, path[0]}
	}
	columns, _ := r.Group()
	for _, column := range columns.Elements() {
		script.moveColumnComment(path, column)
	}
	head := upTo(statement, r)
	for !r.Done() && !r.Peek().Is("AS") {
		if err := refuseClause(r); err != nil {
			return script, err
		}
		if ahead := r; !kind.Is("SCHEMA") && ahead.Accept("COMMENT") && ahead.Peek().Kind == sqltext.String {
			script.After = append(script.After, commentOn(kind.Text, path, ahead.Next().Value))
			r = ahead
		} else if name := skipClause(&r); name != "" {
			script.Ignored = append(script.Ignored, name)
		} else {
			break
		}
	}
	if onlyIfNew && script.After != nil {
		script.IfNew = path
	}
	script.Main = joined(head, " ", r.Rest())
	return script, nil
}

// skipClause reads a clause on storage or on properties, and returns its name, or nothing.
func skipClause(r *sqltext.Reader) string {
	for _, name := range []string{"STORED AS", "USING", "COMMENT", "TBLPROPERTIES", "WITH DBPROPERTIES", "WITH PROPERTIES"} {
		if r.Accept(strings.Fields(name)...) {
			if _, isGroup := r.Group(); !isGroup {
				r.Next()
			}
			return name
		}
	}
	if !r.Accept("ROW", "FORMAT", "DELIMITED") {
		return ""
	}
	for r.AcceptAny("FIELDS", "LINES", "ESCAPED", "COLLECTION", "ITEMS", "MAP", "KEYS", "NULL", "TERMINATED") {
		if r.Accept("BY") || r.Accept("DEFINED", "AS") {
			r.Next()
		}
	}
	return "ROW FORMAT"
}

func commentOn(kind string, path []string, text string) string {
	return "COMMENT ON " + kind + " " + sqltext.QuoteName(path...) + " IS " + sqltext.QuoteString(text)
}

// moveColumnComment blanks the comment out of a column's definition, and adds the statement that sets it.
func (s *Script) moveColumnComment(table []string, column sqltext.Tokens) {
	for r := column.Reader(); !r.Done(); {
		r.Next()
		start := len(upTo(column, r))
		if ahead := r; ahead.Accept("COMMENT") && ahead.Peek().Kind == sqltext.String {
			s.After = append(s.After, commentOn("COLUMN", append(slices.Clip(table), column[0].Value), ahead.Next().Value))
			for i := start; i < len(upTo(column, ahead)); i++ {
				column[i].Kind = sqltext.Space
			}
			return
		}
	}
}

// planAlter takes a reader that is past ALTER TABLE.
func planAlter(statement sqltext.Tokens, r sqltext.Reader) Script {
	script := Script{Main: statement}
	path := r.Path()
	head := upTo(statement, r)
	switch {
	case path == nil:
	case r.Accept("ADD"):
		r.AcceptAny("COLUMN", "COLUMNS")
		if list, isList := r.Group(); isList && r.Done() && len(list) > 0 {
			script.addColumns(head, path, list.Elements())
		} else if !isList && !r.Peek().Is("IF") {
			script.moveColumnComment(path, r.Rest())
		}
	case r.AcceptAny("ALTER", "CHANGE"):
		r.Accept("COLUMN")
		column := r.Next()
		if r.Accept("COMMENT") && len(r.Rest()) == 1 && r.Peek().Kind == sqltext.String {
			script.Main = joined(nil, commentOn("COLUMN", append(path, column.Value), r.Peek().Value), nil)
		}
	}
	return script
}

// addColumns makes a statement of each, which is how DuckDB takes them.
func (s *Script) addColumns(head sqltext.Tokens, table []string, columns []sqltext.Tokens) {
	for i, column := range columns {
		s.moveColumnComment(table, column)
		s.Main = joined(head, " ADD COLUMN ", column)
		sql, err := s.Main.Standard()
		if err != nil {
			return // As Main, it gives that error.
		}
		if i < len(columns)-1 {
			s.Before = append(s.Before, sql)
		}
	}
}
