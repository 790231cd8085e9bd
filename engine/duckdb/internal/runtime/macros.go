package runtime

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
)

// HasMacro reports whether a call of a bare name may mean a stored or a temporary macro.
// It looks in the schemas that the session searches, and in alsoInSchema unless that is empty.
func (s *Session) HasMacro(ctx context.Context, name, alsoInSchema string) (bool, error) {
	byName, err := s.readDefinitions(ctx)
	calls := []fileread.Name{{Parts: []string{name}, IsCall: true}}
	if alsoInSchema != "" {
		calls = append(calls, fileread.Name{Parts: []string{alsoInSchema, name}, IsCall: true})
	}
	found := s.follow(byName, calls, func(*definition) []fileread.Name { return nil })
	return len(found) > 0, err
}
