package session

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// setCommand is a SET or RESET of the gateway's own settings. Those of other keys go to the engine.
type setCommand struct {
	// key is empty for a bare SET, which lists the settings.
	key, value    string
	assign, reset bool
}

// parseSet reads Hive's `SET key=value` and Flink's `SET 'key' = 'value'`.
func parseSet(statement sqltext.Statement) (command setCommand, ok bool) {
	r := statement.Reader()
	if command.reset = r.Accept("RESET"); !command.reset && !r.Accept("SET") {
		return command, false
	}
	if r.Done() {
		return command, !command.reset
	}
	var key strings.Builder
	for !r.Done() && !r.Peek().Is("=") {
		key.WriteString(r.Next().Value)
	}
	command.key, command.assign = bareKey(key.String()), r.Accept("=")
	if command.value = r.Rest().Text(); len(r.Rest()) == 1 {
		command.value = r.Peek().Value
	}
	return command, isGatewayKey(command.key)
}

func (s *Session) runSet(ctx context.Context, command setCommand) (engine.Result, error) {
	var rows [][]any
	if command.key == "" {
		for _, key := range ownKeys {
			rows = append(rows, []any{key, s.currentSettings().value(key)})
		}
	} else {
		own, err := ownKey(command.key)
		if err != nil {
			return nil, err
		}
		if command.reset {
			err = s.change(ctx, own, s.manager.defaultSettings(s.User()).value(own))
		} else if command.assign {
			err = s.change(ctx, command.key, command.value)
		}
		if err != nil {
			return nil, err
		}
		rows = [][]any{{command.key, s.currentSettings().value(own)}}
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
