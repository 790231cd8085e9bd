package session

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// planSet takes over the part of a SET or RESET that is about the gateway's own settings. j starts as the engine's statement.
func (s *Session) planSet(j *job, command sqltext.Setting) error {
	inEngine := j.execute
	command.Key = sqltext.BareKey(command.Key)
	j.settings.rowCap, j.settings.spool = 0, false
	switch {
	case isGatewayKey(command.Key):
		j.expectsRows = true
		j.execute = func(ctx context.Context, _ engine.Session, _ *Operation) (engine.Result, error) {
			return s.runSet(ctx, command)
		}
	case command.Key == "" && command.Reset:
		j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
			result, err := inEngine(ctx, backend, o)
			if err == nil {
				s.resetAll()
			}
			return result, err
		}
	case command.Key == "" || strings.EqualFold(command.Key, "-v"):
		j.expectsRows = true
		j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
			result, err := inEngine(ctx, backend, o)
			return s.withOwnSettings(ctx, o, result, err)
		}
	case command.Assign:
		j.note = unheededNote(command.Key)
		return refuseIfHarmful(command.Key, command.Value)
	}
	return nil
}

var settingsSchema = arrowrows.Strings("key", "value")

func (s *Session) runSet(ctx context.Context, command sqltext.Setting) (engine.Result, error) {
	own, err := ownKey(command.Key)
	if err != nil {
		return nil, err
	}
	if command.Reset {
		err = s.change(ctx, own, s.defaultSettings().value(own))
	} else if command.Assign {
		err = s.change(ctx, command.Key, command.Value)
	}
	if err != nil {
		return nil, err
	}
	return engine.NewResult(arrowrows.Build(settingsSchema, [][]any{{command.Key, s.currentSettings().value(own)}})), nil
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

// resetAll goes back to the settings of the login, but stays on the engine.
func (s *Session) resetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.settings.engine
	s.settings = s.loginSettings
	s.settings.engine = current
}

func (s *Session) currentSettings() settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// withOwnSettings puts the gateway's settings before the engine's, in the engine's columns. Hive has one, of key=value.
// They are listed even while the engine fails, which is when a user needs to see where the session is.
func (s *Session) withOwnSettings(ctx context.Context, o *Operation, listing engine.Result, failure error) (engine.Result, error) {
	if failure != nil || !isText(listing.Info().Schema) {
		switch {
		case failure == nil:
			s.closeInEngine("result", listing.Close)
		case ctx.Err() != nil:
			return nil, failure
		default:
			o.log.add("The engine did not list its settings: " + failure.Error())
		}
		listing = engine.NewResult(arrowrows.Build(settingsSchema, nil))
	}
	schema, current := listing.Info().Schema, s.currentSettings()
	rows := make([][]any, len(ownKeys))
	for i, key := range ownKeys {
		if rows[i] = []any{key, current.value(key)}; schema.NumFields() == 1 {
			rows[i] = []any{key + "=" + current.value(key)}
		}
	}
	return &prefixed{Result: listing, first: rows}, nil
}

func isText(schema *arrow.Schema) bool {
	return schema != nil && schema.NumFields() > 0 && !slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return f.Type.ID() != arrow.STRING })
}

// prefixed is a result with some rows before its own.
type prefixed struct {
	engine.Result
	first [][]any
}

func (p *prefixed) Next(ctx context.Context) (engine.Batch, error) {
	if p.first == nil {
		return p.Result.Next(ctx)
	}
	rows := arrowrows.Build(p.Info().Schema, p.first)
	p.first = nil
	return engine.Batch{Rows: rows}, nil
}
