package duckdb

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// plan gives what DuckDB runs for a statement.
func (s *session) plan(ctx context.Context, statement sqltext.Tokens, log func(string)) (hivesql.Script, error) {
	statement, err := s.rewrite(ctx, statement, log)
	if err != nil {
		return hivesql.Script{}, err
	}
	script, err := hivesql.Plan(hivesql.Expressions(statement), hivesql.Catalog{
		CurrentSchema: func() (string, error) { return s.resolveSchema(ctx, "") },
		StoredColumns: func(table []string) (names []string, _ error) {
			_, columns, err := s.inspect(ctx, table)
			for _, column := range columns {
				if !column.Generated {
					names = append(names, column.Name)
				}
			}
			return names, err
		},
	})
	if err != nil {
		return script, err
	}
	if script.Main, err = s.applyHints(ctx, script.Main); err != nil {
		return script, err
	}
	if script.Ignored != nil {
		log("These clauses have no meaning in the embedded engine, and were left out: " + strings.Join(script.Ignored, ", "))
	}
	if script.IfNew != nil {
		var existing *relation
		if existing, err = s.find(ctx, script.IfNew); existing != nil {
			script.After = nil
		}
	}
	return script, err
}

// rewrite turns the DDL that DuckDB lacks into DDL that it has: a Kafka table is a view, and a database a schema.
func (s *session) rewrite(ctx context.Context, statement sqltext.Tokens, log func(string)) (sqltext.Tokens, error) {
	r := statement.Reader()
	switch {
	case r.Accept("CREATE"):
		r.Accept("OR", "REPLACE")
		r.AcceptAny("TEMP", "TEMPORARY")
		object := len(statement) - len(r.Rest())
		if r.Accept("DATABASE") {
			statement[object] = sqltext.Verbatim("SCHEMA")
		} else if r.Accept("TABLE") {
			r.Accept("IF", "NOT", "EXISTS")
			if r.Path() != nil && stream.IsDeclaration(r.Rest()) {
				definition, err := s.clusters.Declare(ctx, r.Rest().Text(), log)
				statement[object] = sqltext.Verbatim("VIEW")
				return append(statement[:len(statement)-len(r.Rest())], sqltext.Verbatim(" AS "+selectStream(definition))), err
			}
		}
	case r.Accept("DROP"):
		return statement, s.rewriteDrop(ctx, statement, r)
	}
	return statement, nil
}

func (s *session) rewriteDrop(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader) error {
	object := len(statement) - len(r.Rest())
	kind := r.Next()
	r.Accept("IF", "EXISTS")
	path := r.Path()
	switch {
	case path == nil:
	case kind.Is("DATABASE") || kind.Is("SCHEMA"):
		if name := path[len(path)-1]; strings.EqualFold(name, defaultSchema) || s.engine.clusterOf(name) != nil {
			return engine.Errorf(engine.Denied, "The database %s cannot be dropped", name)
		}
		statement[object] = sqltext.Verbatim("SCHEMA")
	case kind.Is("TABLE"):
		table, err := s.find(ctx, path)
		if table == nil || table.stream == nil {
			return err
		}
		if table.stream.DDL == "" {
			return engine.Errorf(engine.Denied, "%s is a topic or a built-in stream, and cannot be dropped", strings.Join(path, "."))
		}
		statement[object] = sqltext.Verbatim("VIEW")
	}
	return nil
}
