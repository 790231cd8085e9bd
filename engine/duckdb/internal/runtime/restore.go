package runtime

import (
	"context"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// SearchPath returns the session's search path as DuckDB spells it. Its first entry is the current database.
func (s *Session) SearchPath() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.searchPath
}

// RestoreSearchPath gives the session what SearchPath has returned for another.
func (s *Session) RestoreSearchPath(ctx context.Context, searchPath string) error {
	return s.ChangeSearchPath(ctx, "SET SESSION search_path = "+sqltext.QuoteString(searchPath))
}

// HasTemporaries reports whether the session has made anything that lives only on its connection.
func (s *Session) HasTemporaries() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hasTemporaries
}
