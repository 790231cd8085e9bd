package runtime

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
)

// HasMacro reports whether a call of a bare name may mean a stored or a temporary macro.
func (s *Session) HasMacro(ctx context.Context, name string) (bool, error) {
	byName, err := s.readDefinitions(ctx)
	call := fileread.Name{Parts: []string{name}, IsCall: true}
	found := s.follow(byName, []fileread.Name{call}, func(*definition) []fileread.Name { return nil })
	return len(found) > 0, err
}
