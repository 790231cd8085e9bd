package duckdb

import (
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Every stream is stored as a view of the table function, with its definition as the argument.
// DuckDB then resolves its name, keeps it durable, and shows it in the plans of views built on it.

func selectStream(definition stream.Definition) string {
	return "SELECT " + definition.SelectList() + " FROM " + streamFunction + "(" + sqltext.QuoteString(definition.Encode()) + ")"
}

func createStreamView(schema, name string, definition stream.Definition) string {
	return "CREATE VIEW IF NOT EXISTS " + sqltext.QuoteName(catalogName, schema, name) + " AS " + selectStream(definition)
}

var streamView = regexp.MustCompile(`(?s) AS SELECT .* FROM ` + streamFunction + `\('((?:[^']|'')*)'\);\s*$`)

// definitionIn returns nil for the SQL of an ordinary view.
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
