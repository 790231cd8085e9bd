package pool

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
)

// MaxCommentedTables is the longest listing whose tables get their comments, on a backend that loads a table for that.
const MaxCommentedTables = 100

// list runs a catalog call on the session's backend. The call only reads, so it is repeated after any ConnectionError.
func list[T any](ctx context.Context, s *session, call func(BackendSession) ([]T, error)) ([]T, error) {
	entries, used, err := withFailover(ctx, s, func(backend BackendSession) ([]T, error) {
		entries, err := call(backend)
		return entries, MarkNotRun(err)
	})
	if err != nil {
		return nil, err
	}
	s.release(used)
	return entries, nil
}

func (s *session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	return list(ctx, s, func(backend BackendSession) ([]engine.Schema, error) { return backend.Schemas(ctx) })
}

func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	return list(ctx, s, func(backend BackendSession) ([]engine.Table, error) { return backend.Tables(ctx, filter) })
}

func (s *session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	return list(ctx, s, func(backend BackendSession) ([]engine.Column, error) { return backend.Columns(ctx, filter) })
}

func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	return list(ctx, s, func(backend BackendSession) ([]engine.Function, error) { return backend.Functions(ctx) })
}

func (s *session) Keys(ctx context.Context, filter engine.Filter) ([]engine.Key, error) {
	return list(ctx, s, func(backend BackendSession) ([]engine.Key, error) { return backend.Keys(ctx, filter) })
}
