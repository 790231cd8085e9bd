package duckdb

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

const detailsHeader = "info_name,info_value"

// describe takes a reader that is past DESCRIBE. It leaves a query, a file and a system view to DuckDB.
func (s *session) describe(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	if acceptModifier(&r, "DATABASE", "SCHEMA", "NAMESPACE") {
		acceptModifier(&r, "EXTENDED")
		return s.describeDatabase(ctx, r)
	}
	acceptModifier(&r, "TABLE")
	extended := acceptModifier(&r, "EXTENDED", "FORMATTED")
	if len(r.Rest()) > 1 && r.Rest()[:1].Contains("SELECT", "FROM", "WITH", "VALUES") {
		return nil, nil
	}
	path, column := r.Path(), r.Path()
	if path == nil || len(column) > 1 || !r.Done() || len(path) > 1 && slices.Contains(systemSchemas, strings.ToLower(path[len(path)-2])) {
		return nil, nil
	}
	table, columns, err := s.inspect(ctx, path)
	if err != nil && len(path) == 1 && s.isSystemView(ctx, path[0]) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, c := range columns {
		row := []any{c.Name, hivetype.Name(c.Type, strings.ToLower), nil}
		if c.Comment != "" {
			row[2] = c.Comment
		}
		if column != nil && strings.EqualFold(c.Name, column[0]) {
			return textResult(detailsHeader, []any{"col_name", row[0]}, []any{"data_type", row[1]}, []any{"comment", row[2]}), nil
		}
		rows = append(rows, row)
	}
	if column != nil {
		return nil, engine.Errorf(engine.NotFound, "The table %s has no column %s", strings.Join(path, "."), column[0])
	}
	if extended {
		rows = append(rows, []any{"", "", ""}, []any{"# Detailed Table Information", "", ""})
		for _, detail := range table.details() {
			rows = append(rows, []any{detail[0], detail[1], ""})
		}
	}
	return textResult("col_name,data_type,comment", rows...), nil
}

var systemSchemas = []string{"information_schema", "pg_catalog"}

func (s *session) isSystemView(ctx context.Context, name string) bool {
	rows, _ := s.lookUp(ctx, "FROM duckdb_views() SELECT 1 WHERE internal AND schema_name <> 'information_schema' AND view_name = lower("+sqltext.QuoteString(name)+")")
	return len(rows) > 0
}

// acceptModifier leaves the word if it is the name of what is described.
func acceptModifier(r *sqltext.Reader, words ...string) bool {
	ahead := *r
	if !ahead.AcceptAny(words...) || !ahead.Peek().IsName() {
		return false
	}
	*r = ahead
	return true
}

func (s *session) describeDatabase(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	path := r.Path()
	if !r.Done() {
		return nil, engine.Errorf(engine.Invalid, "Unexpected %q; write DESCRIBE DATABASE name", r.Peek().Text)
	}
	schema, err := s.resolveSchema(ctx, path[len(path)-1])
	return textResult(detailsHeader, []any{"Catalog Name", catalogName}, []any{"Namespace Name", schema}), err
}

// details have the names and the values that Spark uses.
func (t relation) details() [][2]string {
	kind, provider := "MANAGED", "duckdb"
	switch {
	case t.IsView:
		kind = "VIEW"
	case t.stream != nil:
		kind, provider = "EXTERNAL", t.stream.Provider()
	}
	details := [][2]string{{"Catalog", t.Catalog}, {"Database", t.Schema}, {"Table", t.Name}, {"Type", kind}, {"Provider", provider}}
	if t.Comment != "" {
		details = append(details, [2]string{"Comment", t.Comment})
	}
	return details
}
