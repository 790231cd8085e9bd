package session

import (
	"context"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// Statement is what a client asks to run.
type Statement struct {
	SQL string
	// Overlay holds settings for this statement only.
	Overlay map[string]string
	// Timeout is the query timeout, or zero.
	Timeout time.Duration
	// discarded means that nobody sees the rows, so it runs to its end whatever the settings.
	discarded bool
}

// Task makes a result from an engine's session, as a catalog call does.
type Task func(ctx context.Context, backend engine.Session) (engine.Result, error)

// job is what an operation runs.
type job struct {
	statement *parsed.Statement
	// A job has either SQL or the name of a catalog call, and has come from address.
	sql, call, address string
	settings           settings
	timeout            time.Duration
	// exempt means that it is not admitted, and so never queues.
	exempt bool
	// local means that it needs no engine.
	local bool
	// bytes is what it holds while it waits.
	bytes int
	// note, if there is one, starts the log.
	note string
	guess
	execute func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error)
}

// Execute starts a statement for a client, and does not wait for it.
func (s *Session) Execute(client *Client, statement Statement) (*Operation, error) {
	statement = withKyuubiCall(statement)
	scanned := parsed.New(statement.SQL)
	s.secrets.LearnSQL(scanned.Prefix(256 << 10).Scanned(sqltext.Hive))
	s.secrets.LearnSettings(statement.Overlay)
	j := job{statement: scanned, sql: statement.SQL, address: client.address, settings: s.currentSettings(), bytes: len(statement.SQL) + settingsSize(statement.Overlay)}
	if err := s.plan(&j, statement); err != nil {
		s.record(j.event(), err)
		return nil, s.withoutSecrets(err)
	}
	return s.start(client, j)
}

func (s *Session) plan(j *job, statement Statement) error {
	trial := j.settings
	engineSettings, err := trial.applyAll(s.manager, statement.Overlay)
	if err != nil {
		return err
	}
	if j.settings = trial; statement.discarded {
		j.settings.fetchTimeout, j.settings.rowCap = 0, 0
	}
	if s.planCommand(j) {
		return nil
	} else if err := s.checkStatement(j.statement, statement.Overlay, j.settings.engine); err != nil {
		return err
	}
	j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		return backend.Execute(parsed.NewContext(ctx, j.statement), engine.Request{
			SQL: statement.SQL, Dialect: j.settings.dialect, Settings: engineSettings, Log: o.log.add, Progress: o.setProgress,
			Meter: func(stream string) *engine.Meter { return s.manager.meters.open(o, j.settings.engine, stream) },
		})
	}

	j.guess, j.timeout = guess{j.statement.ExpectsRows(), j.statement.MayWrite()}, shorter(statement.Timeout, j.settings.queryTimeout)
	// Clients send USE and SET as they log in, and the end of a transaction frees locks that others may be waiting for.
	j.exempt = sqltext.Tokens{sqltext.FirstToken(statement.SQL)}.Contains("USE", "COMMIT", "ROLLBACK")
	if command, isSetting := j.statement.Setting(); isSetting {
		j.exempt = !strings.Contains(statement.SQL, "(")
		if err := s.planSet(j, command); err != nil {
			return err
		}
	} else if header, row := s.describeForKyuubi(statement.SQL, j.settings.engine); row != nil {
		j.expectsRows = true
		j.execute = func(context.Context, engine.Session, *Operation) (engine.Result, error) {
			return engine.NewResult(arrowrows.Build(arrowrows.Strings(header...), [][]any{row})), nil
		}
	}
	if note := s.loginNote.Swap(nil); note != nil {
		j.note = strings.TrimSpace(*note + " " + j.note)
	}
	s.maskListing(j)
	return nil
}

// Run starts the named task on the session's current engine. Its result is exempt from the row cap.
func (s *Session) Run(client *Client, name string, task Task) (*Operation, error) {
	current := s.currentSettings()
	return s.start(client, job{
		call: name, address: client.address,
		settings: settings{engine: current.engine, rewind: current.rewind},
		guess:    guess{expectsRows: true},
		execute: func(ctx context.Context, backend engine.Session, _ *Operation) (engine.Result, error) {
			return task(ctx, backend)
		},
	})
}

func (s *Session) start(client *Client, j job) (*Operation, error) {
	s.makeRoom()
	o := newOperation(s, client, j)
	if err := s.beginWork(o); err != nil {
		o.fail(err)
		o.end(err)
		s.record(j.event(), err)
		return nil, err
	}
	if j.note != "" {
		o.log.add(j.note)
	}
	go func() {
		defer s.work.Done()
		defer close(o.done)
		o.run(j)
	}()
	return o, nil
}
