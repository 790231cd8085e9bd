package runtime

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// definition is a stored view or macro, with what it gets its rows from.
type definition struct {
	// kind is "view" or "macro".
	kind, schema, name string
	sources            fileread.Sources
	// uses has all the names that may mean another definition. write says why it may write, or is nil.
	uses  []fileread.Name
	write error
}

// anySchema, as the qualifier of a name, matches every schema.
const anySchema = ""

// definitionCache has the views and macros that a session sees, by their names in lower case.
type definitionCache struct {
	mu sync.Mutex
	// byName was read in scope. It does not change, and is nil at first.
	byName map[string][]*definition
	scope  Scope
}

const definitionsQuery = `
	SELECT 'view', schema_name, view_name, sql FROM system.main.duckdb_views() WHERE NOT internal
	UNION ALL
	SELECT 'macro', schema_name, function_name, macro_definition FROM system.main.duckdb_functions()
	WHERE NOT internal AND macro_definition IS NOT NULL`

// definitionsBehind returns the views and macros that the names may lead to, directly or through others.
// It returns none while no definition reads a file.
func (s *Session) definitionsBehind(ctx context.Context, names []fileread.Name) []*definition {
	files := &s.db.files
	if names == nil || files.wasSearched.Load() && !files.hasStoredReads.Load() {
		return nil
	}
	// They cannot be read in an aborted transaction, where the statement fails too.
	byName, _ := s.readDefinitions(ctx)
	return s.follow(byName, names, func(d *definition) []fileread.Name { return d.sources.Names })
}

// follow returns the definitions that the names may mean, and those that the names in each of them may mean in turn.
func (s *Session) follow(
	byName map[string][]*definition, names []fileread.Name, namesIn func(*definition) []fileread.Name,
) (found []*definition) {
	var follow func(names []fileread.Name, homeSchema string)
	follow = func(names []fileread.Name, homeSchema string) {
		for _, name := range names {
			for _, d := range byName[strings.ToLower(name.Parts[len(name.Parts)-1])] {
				isNeighbour := len(name.Parts) == 1 && d.schema == homeSchema
				isMeant := name.IsCall == (d.kind == "macro") && (isNeighbour || s.mayMean(name.Parts, d.schema))
				if isMeant && !slices.Contains(found, d) {
					found = append(found, d)
					follow(namesIn(d), d.schema)
				}
			}
		}
	}
	follow(names, "")
	return found
}

// mayMean reports whether a dotted name may mean an object of that name in the given schema.
func (s *Session) mayMean(path []string, schema string) bool {
	if len(path) > 1 {
		qualifier := strings.ToLower(path[len(path)-2])
		if qualifier != CatalogName && qualifier != "temp" {
			return qualifier == anySchema || qualifier == strings.ToLower(schema)
		}
	}
	// Temporary objects are in a schema main too.
	return schema == "main" || s.Searches(schema)
}

// readDefinitions reads the definitions, unless there has been no DDL since it last did.
func (s *Session) readDefinitions(ctx context.Context) (map[string][]*definition, error) {
	cache := &s.definitions
	scope := s.Scope()
	cache.mu.Lock()
	byName, isCurrent := cache.byName, cache.scope == scope
	cache.mu.Unlock()
	if byName != nil && isCurrent {
		return byName, nil
	}

	rows, err := s.Strings(ctx, definitionsQuery)
	if err != nil {
		return nil, err
	}
	byName = map[string][]*definition{}
	for _, row := range rows {
		d := &definition{kind: row[0], schema: row[1], name: row[2]}
		tokens := sqltext.DuckDB.Scan(row[3]).Tokens()
		d.sources = fileread.Find(tokens)
		d.uses = namesUsedBy(tokens)
		d.write = checkCalls(tokens)
		key := strings.ToLower(d.name)
		byName[key] = append(byName[key], d)
		if d.sources.Reads != nil {
			s.db.files.hasStoredReads.Store(true)
		}
	}
	s.db.files.wasSearched.Store(true)

	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.byName, cache.scope = byName, scope
	return byName, nil
}
