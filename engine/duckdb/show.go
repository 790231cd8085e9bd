package duckdb

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// selection is the end of a SHOW statement: [IN database] [[LIKE] 'a*|b'].
type selection struct {
	schema   string
	patterns []string
}

func readSelection(r sqltext.Reader, usage string) (selection, error) {
	chosen := selection{patterns: []string{""}}
	if r.AcceptAny("IN", "FROM") {
		path := r.Path()
		if len(path) == 2 && checkCatalog(path[0]) == nil {
			path = path[1:]
		}
		if len(path) != 1 {
			return chosen, engine.Errorf(engine.Invalid, "IN takes the name of a database; write SHOW %s [LIKE 'pattern']", usage)
		}
		chosen.schema = path[0]
	}
	if hasLike := r.Accept("LIKE"); r.Peek().Kind == sqltext.String || hasLike && r.Peek().IsName() {
		chosen.patterns = strings.Split(r.Next().Value, "|")
	}
	if !r.Done() {
		return chosen, engine.Errorf(engine.Invalid, "Unexpected %q; write SHOW %s [LIKE 'pattern']", r.Peek().Text, usage)
	}
	return chosen, nil
}

func (s selection) matches(name string) bool {
	return slices.ContainsFunc(s.patterns, func(pattern string) bool { return engine.Pattern(strings.TrimSpace(pattern)).Matches(name) })
}

// result has one column of names, as Hive's listings do.
func (s selection) result(header string, names []string) engine.Result {
	var rows [][]any
	for _, name := range names {
		if s.matches(name) {
			rows = append(rows, []any{name})
		}
	}
	return textResult(header, rows...)
}

// show takes a reader that is past SHOW. DuckDB would list catalogs for databases, and no topics.
func (s *session) show(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	switch {
	case r.AcceptAny("DATABASES", "SCHEMAS", "NAMESPACES"):
		return s.showDatabases(ctx, r)
	case r.Accept("TABLES"):
		return s.showTables(ctx, r, "TABLES")
	case r.Accept("VIEWS"):
		return s.showTables(ctx, r, "VIEWS")
	case r.Accept("TABLE", "EXTENDED"):
		return s.showTablesExtended(ctx, r)
	case r.Accept("COLUMNS"):
		return s.showColumns(ctx, r)
	case r.Accept("FUNCTIONS") || r.Accept("ALL", "FUNCTIONS"):
		return s.showFunctions(ctx, r)
	case r.Accept("CREATE", "TABLE") || r.Accept("CREATE", "VIEW"):
		return s.showCreate(ctx, r)
	case r.Accept("CATALOGS"):
		chosen, err := readSelection(r, "CATALOGS")
		return chosen.result("catalog", []string{catalogName}), err
	}
	return nil, nil
}

func (s *session) showDatabases(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	chosen, err := readSelection(r, "DATABASES")
	if err == nil && chosen.schema != "" {
		err = checkCatalog(chosen.schema)
	}
	if err != nil {
		return nil, err
	}
	names, err := s.schemaNames(ctx)
	slices.Sort(names)
	return chosen.result("database_name", names), err
}

func (s *session) showTables(ctx context.Context, r sqltext.Reader, kind string) (engine.Result, error) {
	chosen, tables, err := s.selectTables(ctx, r, kind)
	var names []string
	for _, table := range tables {
		if table.IsView || kind != "VIEWS" {
			names = append(names, table.Name)
		}
	}
	return chosen.result("tab_name", names), err
}

// selectTables lists a database by name, or the current one with the session's temporary tables.
func (s *session) selectTables(ctx context.Context, r sqltext.Reader, kind string) (selection, []relation, error) {
	chosen, err := readSelection(r, kind+" [IN database]")
	if err != nil {
		return chosen, nil, err
	}
	schema, err := s.resolveSchema(ctx, chosen.schema)
	if err != nil {
		return chosen, nil, err
	}
	tables, err := s.relations(ctx, engine.Filter{Catalog: catalogName, Schema: engine.Literal(schema)})
	if err == nil && chosen.schema == "" {
		var temporaries []relation
		temporaries, err = s.relations(ctx, engine.Filter{Catalog: temporaryCatalog})
		tables = append(tables, temporaries...)
	}
	slices.SortFunc(tables, func(a, b relation) int { return strings.Compare(a.Name, b.Name) })
	return chosen, tables, err
}

// showTablesExtended has Spark's shape, from which dbt learns which tables exist and which are views.
func (s *session) showTablesExtended(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	chosen, tables, err := s.selectTables(ctx, r, "TABLE EXTENDED")
	var rows [][]any
	for _, table := range tables {
		var information strings.Builder
		for _, detail := range table.details() {
			information.WriteString(detail[0] + ": " + detail[1] + "\n")
		}
		if isTemporary := table.Catalog == temporaryCatalog; chosen.matches(table.Name) {
			rows = append(rows, []any{table.Schema, table.Name, strconv.FormatBool(isTemporary), information.String()})
		}
	}
	return textResult("namespace,tableName,isTemporary,information", rows...), err
}

func (s *session) showColumns(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	const usage = "COLUMNS IN table [IN database]"
	if !r.AcceptAny("IN", "FROM") || !r.Peek().IsName() {
		return nil, engine.Errorf(engine.Invalid, "Write SHOW %s [LIKE 'pattern']", usage)
	}
	path := r.Path()
	chosen, err := readSelection(r, usage)
	if err != nil {
		return nil, err
	}
	if chosen.schema != "" && len(path) == 1 {
		path = append([]string{chosen.schema}, path...)
	}
	_, columns, err := s.inspect(ctx, path)
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return chosen.result("col_name", names), err
}

func (s *session) showFunctions(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	chosen, err := readSelection(r, "FUNCTIONS [IN database]")
	if err == nil {
		chosen.schema, err = s.resolveSchema(ctx, chosen.schema)
	}
	if err != nil {
		return nil, err
	}
	functions, err := s.functions(ctx, "lower(schema_name) IN ('main', 'pg_catalog', lower("+sqltext.QuoteString(chosen.schema)+"))")
	names := make([]string, len(functions))
	for i, function := range functions {
		names[i] = function.Name
	}
	return chosen.result("function", names), err
}

// resolveSchema returns a schema's name in its own letter case, or the current one for "".
func (s *session) resolveSchema(ctx context.Context, schema string) (string, error) {
	if schema == "" {
		rows, err := s.lookUp(ctx, "SELECT current_schema()")
		if err != nil {
			return "", err
		}
		return rows[0][0], nil
	}
	schemas, err := s.schemaNames(ctx)
	if i := slices.IndexFunc(schemas, func(name string) bool { return strings.EqualFold(name, schema) }); i >= 0 {
		return schemas[i], nil
	} else if err == nil {
		err = engine.Errorf(engine.NotFound, "Database %q does not exist", schema)
	}
	return "", err
}
