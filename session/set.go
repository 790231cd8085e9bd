package session

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// parseOwnSet finds a SET or RESET of the gateway's own settings, or the bare SET that lists them. Any other goes to the engine.
func parseOwnSet(sql string) (sqltext.Setting, bool) {
	command, ok := sqltext.ParseSetting(sql)
	command.Key = bareKey(command.Key)
	return command, ok && (isGatewayKey(command.Key) || command.Key == "" && !command.Reset)
}

func (s *Session) runSet(ctx context.Context, command sqltext.Setting) (engine.Result, error) {
	var rows [][]any
	if command.Key == "" {
		for _, key := range ownKeys {
			rows = append(rows, []any{key, s.currentSettings().value(key)})
		}
	} else {
		own, err := ownKey(command.Key)
		if err != nil {
			return nil, err
		}
		if command.Reset {
			err = s.change(ctx, own, s.manager.defaultSettings(s.User()).value(own))
		} else if command.Assign {
			err = s.change(ctx, command.Key, command.Value)
		}
		if err != nil {
			return nil, err
		}
		rows = [][]any{{command.Key, s.currentSettings().value(own)}}
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings("key", "value"), rows)), nil
}

// change tries the value on a copy first, so that a bad one or an engine that is down changes nothing.
func (s *Session) change(ctx context.Context, key, value string) error {
	trial := s.currentSettings()
	if err := trial.apply(s.manager, key, value); err != nil {
		return err
	}
	if _, err := s.backend(ctx, trial.engine); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.apply(s.manager, key, value)
}

func (s *Session) currentSettings() settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}
