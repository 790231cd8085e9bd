package session

import (
	"context"
	"maps"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Some settings of an engine also change one of the session's own, as Flink's execution.runtime-mode=batch makes
// tailgate.stream.mode a snapshot. Unlike an alias, such a setting still goes to the engine.

// applySettings returns base with the session's own settings among values and those that the others imply,
// and the others, which are for the engine. A setting that is given by its own name wins.
func (s *Session) applySettings(
	base settings, values map[string]string,
) (own settings, forEngine map[string]string, err error) {
	own, forEngine, err = base.withAll(s.manager, values)
	if err != nil {
		return settings{}, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(forEngine)) {
		ownKey, ownValue, err := s.implied(sqltext.Setting{Key: key, Value: forEngine[key]}, own.engine)
		if err != nil {
			return settings{}, nil, err
		}
		if _, isGiven := values[ownKey]; ownKey == "" || isGiven {
			continue
		}
		own, err = own.with(s.manager, ownKey, ownValue)
		if err != nil {
			return settings{}, nil, err
		}
	}
	return s.withDefaultDialect(own), forEngine, nil
}

// planImplied makes a SET or a RESET of an engine's setting change what that implies, once the engine has taken it.
func (s *Session) planImplied(j *job, command sqltext.Setting) error {
	ownKey, ownValue, err := s.implied(command, j.settings.engine)
	if err != nil || ownKey == "" {
		return err
	}
	inEngine := j.execute
	j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		result, err := inEngine(ctx, backend, o)
		if err != nil {
			return nil, err
		}
		if err := s.change(ctx, ownKey, ownValue); err != nil {
			s.closeInEngine("result", result.Close)
			return nil, err
		}
		return result, nil
	}
	return nil
}

// implied returns the session's own setting that a change to an engine's also changes, or an empty key.
// It refuses the change if that setting is locked.
func (s *Session) implied(change sqltext.Setting, engineName string) (ownKey, ownValue string, _ error) {
	ownKey, ownValue, invalid := s.manager.hooks().Keys.Implied(change.Key, change.Value, engineName)
	if ownKey == "" {
		return "", "", nil
	}
	if err := s.checkLocks([]string{ownKey}); err != nil {
		return "", "", err
	}
	if !change.Reset {
		return ownKey, ownValue, invalid
	}
	setting, err := s.manager.findSetting(ownKey)
	if err != nil {
		return "", "", err
	}
	return ownKey, setting.get(s.defaultSettings()), nil
}
