package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// isStoredAsView reports whether the target of an INSERT is a view to DuckDB, as every stream is.
// Asking DuckDB takes longer than a small INSERT, so the session remembers the targets that are not.
func (s *Session) isStoredAsView(ctx context.Context, path []string) (bool, error) {
	// The scope is taken first, so that DDL during the lookup makes the answer stale.
	scope := s.runtime.Scope()
	target := sqltext.QuoteName(path...)
	if s.tableTargets.has(scope, target) {
		return false, nil
	}
	isView, err := s.lookUpView(ctx, path)
	// A topic gets its view without a change of scope.
	if err == nil && !isView && !s.mayMeanTopic(path) {
		s.tableTargets.add(scope, target)
	}
	return isView, err
}

// lookUpView reports whether a name means a stored view. Unlike Find, it asks no broker and reads no definitions.
func (s *Session) lookUpView(ctx context.Context, path []string) (bool, error) {
	views, err := s.storedUnder(ctx, "view", path[len(path)-1])
	if err != nil || len(views) == 0 {
		return false, err
	}
	// A table of the same name may come first.
	found, _, err := s.firstStored(ctx, path, views)
	return found.IsView, err
}

// firstStored returns the table or the view that a name means, given the views that have that name in any schema.
func (s *Session) firstStored(ctx context.Context, path []string, views []Relation) (_ Relation, ok bool, _ error) {
	name := path[len(path)-1]
	tables, err := s.storedUnder(ctx, "table", name)
	if err != nil {
		return Relation{}, false, err
	}
	places, err := s.placesOf(ctx, path)
	if err != nil {
		return Relation{}, false, err
	}
	for _, place := range places {
		isElsewhere := func(r Relation) bool { return !place.Matches(r.TableName) }
		candidates := slices.DeleteFunc(slices.Concat(tables, views), isElsewhere)
		if len(candidates) > 0 {
			return closestTo(name, candidates), true, nil
		}
	}
	return Relation{}, false, nil
}

// storedUnder returns each "table" or each "view", as kind says, that has this name in any schema.
// Only the names and IsView are set, and a stream counts as a view.
func (s *Session) storedUnder(ctx context.Context, kind, name string) ([]Relation, error) {
	const query = "SELECT database_name, schema_name, %[1]s_name FROM system.main.duckdb_%[1]ss() " +
		"WHERE lower(%[1]s_name) = lower(%[2]s)"
	rows, err := s.runtime.Strings(ctx, fmt.Sprintf(query, kind, sqltext.QuoteString(name)))
	found := make([]Relation, len(rows))
	for i, row := range rows {
		found[i].Table = engine.Table{TableName: tableNameIn(row), IsView: kind == "view"}
	}
	return found, err
}

// mayMeanTopic reports whether a name could lead into a cluster's schema.
func (s *Session) mayMeanTopic(path []string) bool {
	return slices.ContainsFunc(s.schemas, func(schema clusterSchema) bool {
		isSchema := func(part string) bool { return strings.EqualFold(part, schema.name()) }
		return slices.ContainsFunc(path[:len(path)-1], isSchema) || s.runtime.Searches(schema.name())
	})
}

// maxTargetBytes bounds the names in a tableTargets.
const maxTargetBytes = 16 << 10

// tableTargets is a set of names that mean no view in one scope.
type tableTargets struct {
	mu    sync.Mutex
	scope runtime.Scope
	names map[string]bool
	bytes int
}

func (t *tableTargets) has(scope runtime.Scope, name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return scope == t.scope && t.names[name]
}

// add first forgets the other names if they are of another scope, or leave no room.
func (t *tableTargets) add(scope runtime.Scope, name string) {
	if len(name) > maxTargetBytes {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.names == nil || scope != t.scope || t.bytes+len(name) > maxTargetBytes {
		t.scope = scope
		t.names = map[string]bool{}
		t.bytes = 0
	}
	t.names[name] = true
	t.bytes += len(name)
}
