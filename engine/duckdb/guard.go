package duckdb

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
)

// guard must pass a script before DuckDB sees any of it, since binding alone opens files.
func (s *session) guard(ctx context.Context, script hivesql.Script) error {
	main, err := standardSQL(script.Main)
	if err != nil {
		return err
	}
	paths, err := s.engine.private.get()
	if err != nil {
		return err
	}
	rules := sandbox.Rules{
		Admin: s.isAdmin, Paths: paths, Searches: s.searches,
		IsBuiltIn: func(kind sandbox.Kind, name string) (bool, error) { return s.engine.isBuiltIn(ctx, kind, name) },
	}
	for name := range s.clusters {
		rules.TopicSchemas = append(rules.TopicSchemas, strings.ToLower(name))
	}
	for _, sql := range slices.Concat([]string{main}, script.Before, script.After) {
		if err := rules.Check(sql); err != nil {
			return err
		}
	}
	return nil
}

// privatePaths follows the gateway's list, to which a reload may add.
type privatePaths struct {
	stateDir string
	allowed  []string
	// list may be nil.
	list func() []string

	mu     sync.Mutex
	listed []string
	paths  sandbox.Paths
}

func (p *privatePaths) get() (sandbox.Paths, error) {
	listed := []string{p.stateDir}
	if p.list != nil {
		listed = append(listed, p.list()...)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(listed, p.listed) {
		paths, err := sandbox.NewPaths(listed, p.allowed)
		if err != nil {
			return paths, err
		}
		p.listed, p.paths = listed, paths
	}
	return p.paths, nil
}

var builtInQueries = map[sandbox.Kind]string{
	sandbox.Function: "SELECT DISTINCT lower(function_name) FROM system.main.duckdb_functions() WHERE internal OR database_name = 'system'",
	sandbox.Relation: "SELECT DISTINCT lower(view_name) FROM system.main.duckdb_views() WHERE internal AND schema_name <> 'information_schema'",
	sandbox.Type:     "SELECT DISTINCT lower(type_name) FROM system.main.duckdb_types() WHERE internal OR database_name = 'system'",
}

// isBuiltIn asks for a kind's names when they are first needed, which for functions takes longer than the whole start.
func (e *embedded) isBuiltIn(ctx context.Context, kind sandbox.Kind, name string) (found bool, err error) {
	if kind == sandbox.Function && hivesql.IsMacro(name) {
		return true, nil
	}
	err = e.admin.use(ctx, connectionState{}, func() error {
		if e.builtIns[kind] == nil {
			rows, err := e.admin.Strings(ctx, builtInQueries[kind])
			if err != nil {
				return err
			}
			e.builtIns[kind] = slices.Concat(rows...)
		}
		found = slices.Contains(e.builtIns[kind], name)
		return nil
	})
	return found, err
}
