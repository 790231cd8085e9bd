package catalog

import (
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Every stream is stored as a view of the table function, with its definition as the argument.
// DuckDB then resolves its name, keeps it durable, and shows it in the plans of views built on it.
// That is a data format.

// SelectStream returns the query that reads a stream, which is also the body of its view.
func SelectStream(definition stream.Definition) string {
	call := runtime.StreamFunction + "(" + sqltext.QuoteString(definition.Encode()) + ")"
	return "SELECT " + definition.SelectList() + " FROM " + call
}

func createStreamView(schema, name string, definition stream.Definition) string {
	view := sqltext.QuoteName(runtime.CatalogName, schema, name)
	return "CREATE VIEW IF NOT EXISTS " + view + " AS " + SelectStream(definition)
}

func replaceStreamView(schema, name string, definition stream.Definition) string {
	view := sqltext.QuoteName(runtime.CatalogName, schema, name)
	return "CREATE OR REPLACE VIEW " + view + " AS " + SelectStream(definition)
}

// streamView matches a stream's view as DuckDB spells it, and captures the inside of the argument's quotes.
var streamView = regexp.MustCompile(`(?s) AS SELECT .* FROM ` + runtime.StreamFunction + `\('((?:[^']|'')*)'\);\s*$`)

// definitionIn returns the definition in the SQL of a stream's view, or nil for any other SQL.
func definitionIn(viewSQL string) *stream.Definition {
	match := streamView.FindStringSubmatch(viewSQL)
	if match == nil {
		return nil
	}
	definition, err := stream.Decode(strings.ReplaceAll(match[1], "''", "'"))
	if err != nil {
		return nil
	}
	return &definition
}
