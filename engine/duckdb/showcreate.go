package duckdb

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// showCreate gives a statement that makes the table again here: DuckDB's own, with Hive's quoting and comments.
func (s *session) showCreate(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	path := r.Path()
	if path == nil || !r.Done() {
		return nil, engine.Errorf(engine.Invalid, "SHOW CREATE TABLE takes the name of a table")
	}
	table, columns, err := s.inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	kind, name := "TABLE", sqltext.Hive.QuoteName(table.Schema, table.Name)
	if table.IsView {
		kind = "VIEW"
	}
	if table.Catalog == temporaryCatalog {
		kind, name = "TEMPORARY "+kind, sqltext.Hive.QuoteName(table.Name)
	}
	var body string
	switch {
	case table.stream == nil:
		body, err = storedBody(table, columns)
	case table.stream.DDL != "":
		body = table.stream.DDL
	default:
		err = engine.Errorf(engine.Unsupported, "%s is a topic or a built-in stream, which no statement creates; use DESCRIBE", strings.Join(path, "."))
	}
	return textResult("createtab_stmt", []any{"CREATE " + kind + " " + name + " " + body}), err
}

// storedBody is what follows the name in the definition of a table or a view.
func storedBody(table *relation, columns []engine.Column) (string, error) {
	tokens, err := sqltext.DuckDB.Lex(strings.TrimSuffix(strings.TrimSpace(table.sql), ";"))
	if err != nil {
		return "", engine.Errorf(engine.Internal, "DuckDB's definition of %s cannot be read: %w", table.Name, err)
	}
	r := sqltext.Tokens(tokens).Reader()
	for !r.Done() && !r.AcceptAny("TABLE", "VIEW") {
		r.Next()
	}
	r.Path()
	list, _ := r.Group()
	var lines []string
	for _, element := range list.Elements() {
		lines = append(lines, sqltext.Hive.Spell(element))
	}
	if table.IsView && slices.ContainsFunc(columns, func(c engine.Column) bool { return c.Comment != "" }) {
		lines = nil
		for _, column := range columns {
			lines = append(lines, sqltext.Hive.QuoteName(column.Name))
		}
	}
	var parts []string
	if lines != nil {
		// The columns come first, and then the constraints.
		for i, column := range columns[:min(len(columns), len(lines))] {
			lines[i] = strings.TrimSpace(lines[i] + " " + commentClause(column.Comment))
		}
		parts = append(parts, "(\n  "+strings.Join(lines, ",\n  ")+")")
	}
	parts = append(parts, commentClause(table.Comment), sqltext.Hive.Spell(r.Rest()))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n"), nil
}

func commentClause(text string) string {
	if text == "" {
		return ""
	}
	return "COMMENT " + sqltext.Hive.QuoteString(text)
}
