package session

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/hooks"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

var settingsSchema = arrowrows.Strings("key", "value")

// planSet takes over the part of a SET or RESET that is about the session's own settings.
// The job comes planned for the engine.
func (s *Session) planSet(j *job, command sqltext.Setting) error {
	// Clients send SET as they log in, so it does not queue, unless its value might be a query.
	j.skipsAdmission = !strings.Contains(j.statement.Text(), "(")
	j.settings.rowCap = 0
	j.settings.spool = false
	command.Key = sqltext.BareKey(command.Key)
	switch {
	case s.manager.isOwnKey(command.Key):
		j.expectsRows = true
		j.execute = func(ctx context.Context, _ engine.Session, _ *Operation) (engine.Result, error) {
			return s.runSet(ctx, command)
		}
	case command.Key == "" && command.Reset:
		j.execute = s.thenResetAll(j.execute)
	case command.Key == "" || strings.EqualFold(command.Key, "-v"):
		j.expectsRows = true
		j.execute = s.withOwnSettings(j.execute)
	case command.Assign:
		var err error
		j.note, err = s.manager.hooks().Keys.CheckSetting(command.Key, command.Value)
		if err != nil {
			return err
		}
		return s.planImplied(j, command)
	case command.Reset:
		return s.planImplied(j, command)
	}
	return nil
}

// runSet shows, changes or resets one of the session's own settings, and answers with its value.
func (s *Session) runSet(ctx context.Context, command sqltext.Setting) (engine.Result, error) {
	setting, err := s.manager.findSetting(command.Key)
	if err != nil {
		return nil, err
	}
	switch {
	case command.Reset && setting.key == hooks.DialectKey:
		s.resetDialect()
	case command.Reset:
		err = s.change(ctx, setting.key, setting.get(s.defaultSettings()))
	case command.Assign:
		err = s.change(ctx, command.Key, command.Value)
	}
	if err != nil {
		return nil, err
	}
	row := []any{command.Key, setting.get(s.currentSettings())}
	return engine.NewResult(arrowrows.Build(settingsSchema, [][]any{row})), nil
}

// change sets a setting. It tries the value first, so that a bad one or an engine that is down changes nothing.
func (s *Session) change(ctx context.Context, key, value string) error {
	trial, err := s.currentSettings().with(s.manager, key, value)
	if err != nil {
		return err
	}
	if _, err := s.engineSession(ctx, trial.engine); err != nil {
		return err
	}
	// Another SET may have come meanwhile, which trial would undo.
	s.mu.Lock()
	defer s.mu.Unlock()
	changed, err := s.settings.with(s.manager, key, value)
	if err != nil {
		return err
	}
	s.settings = s.withDefaultDialect(changed)
	return nil
}

// thenResetAll follows the engine's bare RESET by going back to the settings of the login.
// The session stays on its engine.
func (s *Session) thenResetAll(inEngine executeFunc) executeFunc {
	return func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		result, err := inEngine(ctx, backend, o)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		currentEngine := s.settings.engine
		s.settings = s.loginSettings
		s.settings.engine = currentEngine
		s.settings = s.withDefaultDialect(s.settings)
		return result, nil
	}
}

// withOwnSettings puts the session's settings before those that the engine lists.
// They are listed even while the engine fails, which is when a user needs to see where the session is.
func (s *Session) withOwnSettings(inEngine executeFunc) executeFunc {
	return func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		listing, err := inEngine(ctx, backend, o)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, err
		case err != nil:
			o.log.add("The engine did not list its settings: " + err.Error())
			listing = noSettings()
		case !isText(listing.Info().Schema):
			s.closeInEngine("result", listing.Close)
			listing = noSettings()
		}
		return &prefixedResult{Result: listing, first: s.currentSettings().rows(listing.Info().Schema)}, nil
	}
}

func noSettings() engine.Result { return engine.NewResult(arrowrows.Build(settingsSchema, nil)) }

// isText reports whether a result has columns, and all of them are strings.
func isText(schema *arrow.Schema) bool {
	if schema == nil || schema.NumFields() == 0 {
		return false
	}
	return !slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return f.Type.ID() != arrow.STRING })
}

// rows lists the settings in an engine's columns: a key and a value, or a single one of key=value.
func (s settings) rows(schema *arrow.Schema) (rows [][]any) {
	for _, setting := range ownSettings {
		if schema.NumFields() == 1 {
			rows = append(rows, []any{setting.key + "=" + setting.get(s)})
		} else {
			rows = append(rows, []any{setting.key, setting.get(s)})
		}
	}
	return rows
}

// prefixedResult is a result with some rows before its own.
type prefixedResult struct {
	engine.Result
	first [][]any
}

func (p *prefixedResult) Next(ctx context.Context) (engine.Batch, error) {
	if p.first == nil {
		return p.Result.Next(ctx)
	}
	rows := arrowrows.Build(p.Info().Schema, p.first)
	p.first = nil
	return engine.Batch{Rows: rows}, nil
}
