package duckdb

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// refusedStatements would change the instance that all sessions share, or load code into it.
var refusedStatements = []string{"ATTACH", "DETACH", "INSTALL", "LOAD", "FORCE INSTALL", "UPDATE EXTENSIONS"}

// runCommand runs the statements that are answered here. For any other it returns neither result nor error.
func (s *session) runCommand(ctx context.Context, statement sqltext.Statement) (engine.Result, error) {
	r := statement.Reader()
	for _, refused := range refusedStatements {
		if ahead := r; ahead.Accept(strings.Fields(refused)...) && !ahead.Peek().Is("SET") {
			return nil, engine.Errorf(engine.Denied, "%s is not allowed in the embedded engine", refused)
		}
	}
	switch {
	case r.Accept("USE"):
		path := r.Path()
		if path == nil || !r.Done() {
			return nil, engine.Errorf(engine.Invalid, "USE takes the name of a database")
		}
		if len(path) == 1 {
			path = []string{catalogName, path[0]}
		}
		return engine.NewUpdateResult(0), s.changeState(ctx, "USE "+sqltext.QuoteName(path...), false)
	case r.AcceptAny("SET", "RESET") && !r.Accept("VARIABLE"):
		return engine.NewUpdateResult(0), s.set(ctx, statement, r)
	case statement[0].Is("SHOW"):
		r.Next()
		return s.show(ctx, r)
	}
	return nil, nil
}

func (s *session) set(ctx context.Context, statement sqltext.Statement, r sqltext.Reader) error {
	r.Accept("SESSION")
	changesZone := r.Accept("TimeZone") || r.Accept("TIME", "ZONE")
	if !changesZone && !r.AcceptAny("schema", "search_path") {
		return engine.Errorf(engine.Unsupported, "The embedded engine cannot run %.100q. "+
			"A session can set TimeZone, schema, search_path, variables, and the tailgate.* settings", statement.Text())
	}
	if changesZone && (statement[0].Is("RESET") || r.Rest().Contains("DEFAULT", "LOCAL")) {
		// DuckDB would go back to the machine's zone.
		return s.changeState(ctx, "SET SESSION TimeZone = "+sqltext.QuoteString(initialState.timeZone), true)
	}
	sql, err := standardSQL(statement)
	if err != nil {
		return err
	}
	return s.changeState(ctx, sql, changesZone)
}

// show answers with one column of names, as Hive does. DuckDB would list catalogs, and no topics.
func (s *session) show(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	listsTables := r.Accept("TABLES")
	if !listsTables && !r.AcceptAny("DATABASES", "SCHEMAS") {
		return nil, nil
	}
	schema := ""
	if listsTables && r.AcceptAny("IN", "FROM") && r.Peek().IsName() {
		schema = r.Next().Value
	}
	patterns := []string{""}
	if r.Accept("LIKE"); r.Peek().Kind == sqltext.String {
		patterns = strings.Split(r.Next().Value, "|")
	}
	if !r.Done() {
		return nil, engine.Errorf(engine.Invalid, "Unexpected %q; write SHOW DATABASES [LIKE 'pattern'] or SHOW TABLES [IN database] [LIKE 'pattern']", r.Peek().Text)
	}
	header, list := "database_name", s.schemaNames
	if listsTables {
		header, list = "tab_name", func(ctx context.Context) ([]string, error) { return s.tableNames(ctx, schema) }
	}
	names, err := list(ctx)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, name := range slices.Sorted(slices.Values(names)) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return engine.Pattern(pattern).Matches(name) }) {
			rows = append(rows, []any{name})
		}
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings(header), rows)), nil
}

// tableNames lists a schema, or the current one with the session's temporary tables.
func (s *session) tableNames(ctx context.Context, schema string) ([]string, error) {
	withTemporaries := schema == ""
	schema, err := s.resolveSchema(ctx, schema)
	if err != nil {
		return nil, err
	}
	tables, err := s.Tables(ctx, engine.Filter{Catalog: catalogName, Schema: engine.Literal(schema)})
	if err == nil && withTemporaries {
		var temporaries []engine.Table
		temporaries, err = s.Tables(ctx, engine.Filter{Catalog: temporaryCatalog})
		tables = append(tables, temporaries...)
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	return names, err
}

// resolveSchema checks that a schema exists, or gives the current one for "".
func (s *session) resolveSchema(ctx context.Context, schema string) (string, error) {
	if schema == "" {
		rows, err := s.lookUp(ctx, "SELECT current_schema()")
		if err != nil {
			return "", err
		}
		return rows[0][0], nil
	}
	schemas, err := s.schemaNames(ctx)
	if err == nil && !slices.ContainsFunc(schemas, func(name string) bool { return strings.EqualFold(name, schema) }) {
		err = engine.Errorf(engine.NotFound, "Database %q does not exist", schema)
	}
	return schema, err
}
