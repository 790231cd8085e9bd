package duckdb

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine/internal/worker/child"
)

// The keys of a session's settings in its child.State.
const (
	searchPathSetting = "search_path"
	timeZoneSetting   = "TimeZone"
)

var _ child.Restorable = (*session)(nil)

// State returns what a session in the next worker needs to go on where this one is.
func (s *session) State() child.State {
	state := child.State{
		Settings: map[string]string{
			searchPathSetting: s.runtime.SearchPath(),
			timeZoneSetting:   s.runtime.TimeZone(),
		},
		Variables:     s.frontend.Variables(),
		InTransaction: s.runtime.InTransaction(),
	}
	if s.runtime.HasTemporaries() {
		state.Transient = "the session's temporary objects, prepared statements and values of SET VARIABLE"
	}
	return state
}

// Restore takes over the state of a session in a worker that has ended.
func (s *session) Restore(ctx context.Context, state child.State) (unrestored []string) {
	s.frontend.RestoreVariables(state.Variables)
	zone := state.Settings[timeZoneSetting]
	if err := s.runtime.SetTimeZone(ctx, zone); err != nil {
		unrestored = append(unrestored, fmt.Sprintf("the time zone %s (%v)", zone, err))
	}
	searchPath := state.Settings[searchPathSetting]
	if err := s.runtime.RestoreSearchPath(ctx, searchPath); err != nil {
		unrestored = append(unrestored, fmt.Sprintf("the current database %s (%v)", searchPath, err))
	}
	return unrestored
}
