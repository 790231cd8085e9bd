package duckdb

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/views"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// session is one client's session on an instance. It holds that client's state in the front end, the catalog
// and the runtime.
type session struct {
	engine   *instance
	frontend *frontend.Session
	catalog  *catalog.Session
	runtime  *runtime.Session
	views    *views.Session
}

// Execute reads a statement, and hands it to the part that answers its kind.
func (s *session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	if request.Log == nil {
		// The gateway always sets it, but a program may call the engine itself.
		request.Log = func(string) {}
	}
	statement, err := s.frontend.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	if result, ok, err := s.views.Execute(ctx, statement.Tokens, request); ok {
		return result, err
	}
	switch statement.Kind {
	case parsed.Use:
		return s.frontend.Use(ctx, statement)
	case parsed.Set:
		return s.frontend.Set(ctx, statement, request.Log)
	case parsed.Show:
		if result, ok, err := s.catalog.Show(ctx, statement.Tokens); ok {
			return result, err
		}
	case parsed.Describe:
		if result, ok, err := s.catalog.Describe(ctx, statement.Tokens); ok {
			return result, err
		}
	}
	return s.runSQL(ctx, statement, request)
}

// runSQL takes a statement through the front end, the catalog and the runtime.
func (s *session) runSQL(
	ctx context.Context, statement frontend.Statement, request engine.Request,
) (engine.Result, error) {
	script, err := s.translate(ctx, statement, request)
	if err != nil {
		return nil, err
	}
	return s.views.Protect(ctx, script, request.Log, func(script runtime.Script) (engine.Result, error) {
		binding, err := s.catalog.Bind(ctx, script)
		if err != nil {
			return nil, err
		}
		return binding.Run(ctx, func() (engine.Result, error) { return s.runBound(ctx, script, binding, request) })
	})
}

// translate returns what DuckDB runs for a statement. It refuses a read-only user's write before anything is bound.
func (s *session) translate(
	ctx context.Context, statement frontend.Statement, request engine.Request,
) (runtime.Script, error) {
	if request.ReadOnly {
		if err := s.runtime.CheckReadingVerb(statement.Tokens); err != nil {
			return runtime.Script{}, err
		}
	}
	script, err := s.frontend.Translate(ctx, statement, request.Log)
	if err != nil {
		return runtime.Script{}, err
	}
	if request.ReadOnly {
		return s.runtime.AsReadOnly(ctx, script)
	}
	s.runtime.NoteStoredWrites(script)
	return script, nil
}

// runBound runs a script whose topics have their views.
func (s *session) runBound(
	ctx context.Context, script runtime.Script, binding catalog.Binding, request engine.Request,
) (engine.Result, error) {
	rewritten, changed, err := s.frontend.RewriteByBinding(ctx, script, binding.Insert != nil)
	if err != nil {
		return nil, err
	}
	if changed {
		script = rewritten
		binding, err = s.catalog.Bind(ctx, script)
		if err != nil {
			return nil, err
		}
	}
	result, err := s.runtime.Run(ctx, script, binding.Insert, request)
	err = s.runtime.ExplainReadOnly(err, request)
	return result, s.frontend.AdviseOnReservedWords(ctx, script, err)
}

func (s *session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	return s.catalog.Schemas(ctx)
}

func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	return s.catalog.Tables(ctx, filter)
}

func (s *session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	return s.catalog.Columns(ctx, filter)
}

func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	return s.catalog.Functions(ctx)
}

func (s *session) Keys(ctx context.Context, filter engine.Filter) ([]engine.Key, error) {
	return s.catalog.Keys(ctx, filter)
}

func (s *session) Close(context.Context) error {
	s.runtime.Close()
	s.views.Close()
	return nil
}
