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
}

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
func (s *Session) definitionsBehind(ctx context.Context, names []fileread.Name) (found []*definition) {
	files := &s.db.files
	if names == nil || files.wasSearched.Load() && !files.hasStoredReads.Load() {
		return nil
	}
	byName := s.currentDefinitions(ctx)
	var follow func(names []fileread.Name, homeSchema string)
	follow = func(names []fileread.Name, homeSchema string) {
		for _, name := range names {
			for _, d := range byName[strings.ToLower(name.Parts[len(name.Parts)-1])] {
				isNeighbour := len(name.Parts) == 1 && d.schema == homeSchema
				isMeant := name.IsCall == (d.kind == "macro") && (isNeighbour || s.mayMean(name.Parts, d.schema))
				if isMeant && !slices.Contains(found, d) {
					found = append(found, d)
					follow(d.sources.Names, d.schema)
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
			return qualifier == strings.ToLower(schema)
		}
	}
	// Temporary objects are in a schema main too.
	return schema == "main" || s.Searches(schema)
}

// currentDefinitions reads the definitions, unless there has been no DDL since it last did.
// It returns none if they cannot be read, as in an aborted transaction, where the statement fails too.
func (s *Session) currentDefinitions(ctx context.Context) map[string][]*definition {
	cache := &s.definitions
	scope := s.Scope()
	cache.mu.Lock()
	byName, isCurrent := cache.byName, cache.scope == scope
	cache.mu.Unlock()
	if byName != nil && isCurrent {
		return byName
	}

	rows, err := s.Strings(ctx, definitionsQuery)
	if err != nil {
		return nil
	}
	byName = map[string][]*definition{}
	for _, row := range rows {
		d := &definition{kind: row[0], schema: row[1], name: row[2]}
		d.sources = fileread.Find(sqltext.DuckDB.Scan(row[3]).Tokens())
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
	return byName
}
