package frontend

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sparksql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Translate returns what DuckDB runs for a statement, if the guard allows that. It may change the statement's tokens.
func (s *Session) Translate(ctx context.Context, statement Statement, log func(string)) (runtime.Script, error) {
	if isDeclaration(statement.Tokens) {
		statement.isSpark, statement.mayMeanSpark = false, false
	}
	differences := differencesFromSpark(statement)
	rewritten, err := s.rewrite(ctx, statement.Tokens, statement.isSpark, log)
	if err == nil && differences != "" && !rewritten.IsNative {
		log(differences)
	}
	if err == nil && statement.isSpark && !rewritten.IsNative {
		rewritten, err = s.translateSpark(ctx, rewritten, statement.isReadOnly)
	}
	if err != nil {
		return runtime.Script{}, err
	}
	return s.guarded(ctx, rewritten)
}

// guarded spells a script for DuckDB, and returns it if the guard allows it.
func (s *Session) guarded(ctx context.Context, rewritten hivesql.Script) (runtime.Script, error) {
	script, err := runtime.NewScript(rewritten)
	if err != nil {
		return runtime.Script{}, err
	}
	if err := s.guard(ctx, script); err != nil {
		return runtime.Script{}, s.frontend.db.AdviseOnFiles(err)
	}
	return s.catalog.ShareSchemaNames(ctx, script)
}

// rewrite replaces what DuckDB lacks: Kafka tables and databases, then Hive's spellings, then Flink's hints,
// and last a column named offset.
func (s *Session) rewrite(
	ctx context.Context, statement sqltext.Tokens, isSpark bool, log func(string),
) (hivesql.Script, error) {
	var err error
	switch {
	case statement[0].Is("CREATE"):
		statement, err = s.rewriteCreate(ctx, statement, log)
	case statement[0].Is("DROP"):
		err = s.rewriteDrop(ctx, statement)
	}
	if err == nil && isSpark {
		statement, err = sparksql.Prepare(statement)
	}
	if err != nil {
		return hivesql.Script{}, err
	}
	script, err := hivesql.Rewrite(ctx, statement, s.forHiveSQL(isSpark))
	if err != nil {
		return hivesql.Script{}, err
	}
	script.Main, err = s.applyHints(ctx, script.Main)
	if err != nil {
		return hivesql.Script{}, err
	}
	script.Main, err = s.quoteOffset(ctx, script.Main)
	if err != nil {
		return hivesql.Script{}, err
	}
	if script.Ignored != nil {
		log("These clauses have no meaning in the embedded engine, and were left out: " +
			strings.Join(script.Ignored, ", "))
	}
	for _, note := range script.Notes {
		log(note)
	}
	if script.IfNew != nil {
		_, exists, err := s.catalog.Find(ctx, script.IfNew)
		if err != nil {
			return hivesql.Script{}, err
		}
		if exists {
			script.After = nil
		}
	}
	return script, nil
}

// rewriteCreate makes a schema of a database, and a view of a table that is declared in Flink's syntax.
func (s *Session) rewriteCreate(
	ctx context.Context, statement sqltext.Tokens, log func(string),
) (sqltext.Tokens, error) {
	r := statement.Reader()
	r.Accept("CREATE")
	r.Accept("OR", "REPLACE")
	r.AcceptAny("TEMP", "TEMPORARY")
	kindAt := len(statement) - len(r.Rest())
	if r.Accept("DATABASE") {
		statement[kindAt] = sqltext.Verbatim("SCHEMA")
		return statement, nil
	}
	if !r.Accept("TABLE") {
		return statement, nil
	}
	r.Accept("IF", "NOT", "EXISTS")
	path := r.Path()
	body := r.Rest()
	if path == nil || !flinkddl.IsDeclaration(body) {
		return statement, nil
	}
	definition, err := s.clusters.Declare(ctx, body.Text(), log)
	if err != nil {
		return nil, err
	}
	statement[kindAt] = sqltext.Verbatim("VIEW")
	head := statement[:len(statement)-len(body)]
	return append(head, sqltext.Verbatim(" AS "+catalog.SelectStream(definition))), nil
}

// rewriteDrop does for a DROP what rewriteCreate does, in place. It refuses to drop what the engine itself keeps.
func (s *Session) rewriteDrop(ctx context.Context, statement sqltext.Tokens) error {
	r := statement.Reader()
	r.Accept("DROP")
	kindAt := len(statement) - len(r.Rest())
	kind := r.Next()
	r.Accept("IF", "EXISTS")
	path := r.Path()
	if path == nil {
		return nil
	}
	switch {
	case kind.IsAny("DATABASE", "SCHEMA"):
		name := path[len(path)-1]
		if strings.EqualFold(name, runtime.DefaultSchema) || s.catalog.IsCluster(name) {
			return engine.Errorf(engine.Denied, "The database %s cannot be dropped", name)
		}
		statement[kindAt] = sqltext.Verbatim("SCHEMA")
	case kind.Is("TABLE"):
		table, exists, err := s.catalog.Find(ctx, path)
		if err != nil || !exists || table.Stream == nil {
			return err
		}
		if table.Stream.DDL == "" {
			return engine.Errorf(engine.Denied,
				"%s is a topic or a built-in stream, and cannot be dropped", strings.Join(path, "."))
		}
		statement[kindAt] = sqltext.Verbatim("VIEW")
	}
	return nil
}
