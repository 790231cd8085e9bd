package session

import (
	"context"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// Statement is what a client asks to run.
type Statement struct {
	SQL string
	// Overlay holds settings for this statement only.
	Overlay map[string]string
	// Timeout is the query timeout, or zero.
	Timeout time.Duration
}

// Task makes a result from an engine's session, as a catalog call does.
type Task func(ctx context.Context, backend engine.Session) (engine.Result, error)

// job is what an operation runs.
type job struct {
	settings settings
	timeout  time.Duration
	// exempt means that it is not admitted, and so never queues.
	exempt bool
	// bytes is what it holds while it waits.
	bytes int
	guess
	execute func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error)
}

// Execute starts a statement for a client, and does not wait for it.
func (s *Session) Execute(client *Client, statement Statement) (*Operation, error) {
	j := job{settings: s.currentSettings(), timeout: statement.Timeout, bytes: len(statement.SQL) + settingsSize(statement.Overlay)}
	engineSettings, err := j.settings.applyAll(s.manager, statement.Overlay)
	if err != nil {
		return nil, err
	}
	j.execute = func(ctx context.Context, backend engine.Session, o *Operation) (engine.Result, error) {
		return backend.Execute(ctx, engine.Request{
			SQL: statement.SQL, Dialect: j.settings.dialect, Settings: engineSettings, Log: o.log.add, Progress: o.setProgress,
		})
	}

	j.guess, j.exempt = guessKind(statement.SQL), onlyChangesSession(statement.SQL)
	if command, ok := parseOwnSet(statement.SQL); ok {
		j.expectsRows, j.settings.rowCap, j.settings.spool = true, 0, false
		j.execute = func(ctx context.Context, _ engine.Session, _ *Operation) (engine.Result, error) {
			return s.runSet(ctx, command)
		}
	}
	return s.start(client, j)
}

// Run starts a task on the session's current engine. Its result is exempt from the row cap.
func (s *Session) Run(client *Client, task Task) (*Operation, error) {
	current := s.currentSettings()
	return s.start(client, job{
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
		return nil, err
	}
	go func() {
		defer s.work.Done()
		defer close(o.done)
		o.run(j)
	}()
	return o, nil
}
