// Package enginekit lets tests start an engine from YAML, and use a session of it without the gateway.
// Start at [Use] and [Open].
package enginekit

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Configure calls a factory with the engine's part of a configuration.
func Configure(factory engine.Factory, configuration string) (engine.Starter, error) {
	return factory(engine.Spec{
		Name:   "remote",
		Logger: slog.New(slog.DiscardHandler),
		Decode: func(into any) error { return yaml.Unmarshal([]byte(configuration), into) },
	})
}

// Start returns an engine that the caller closes.
func Start(tb testing.TB, factory engine.Factory, configuration string) engine.Engine {
	tb.Helper()
	starter, err := Configure(factory, configuration)
	testkit.Must(tb, err)
	e, err := starter(tb.Context())
	testkit.Must(tb, err)
	return e
}

// Use is Start for an engine that is closed when the test ends.
func Use(tb testing.TB, factory engine.Factory, configuration string) engine.Engine {
	tb.Helper()
	e := Start(tb, factory, configuration)
	tb.Cleanup(func() { testkit.Must(tb, e.Close(context.Background())) })
	return e
}

// User is a session that is closed, with its results, when the test ends.
type User struct {
	engine.Session
	Log testkit.Output
	tb  testing.TB
}

// Open opens a session.
func Open(tb testing.TB, e engine.Engine, info engine.SessionInfo) *User {
	tb.Helper()
	session, err := e.Open(tb.Context(), info)
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, session.Close(context.Background())) })
	return &User{Session: session, tb: tb}
}

// Request returns a request that writes the statement's log, and its progress, to u.Log.
func (u *User) Request(sql string) engine.Request {
	log := func(line string) { _, _ = fmt.Fprintln(&u.Log, line) }
	logProgress := func(progress engine.Progress) { log(fmt.Sprint("progress ", progress)) }
	return engine.Request{SQL: sql, Log: log, Progress: logProgress}
}

// Start executes a statement that must not fail yet.
func (u *User) Start(sql string) engine.Result {
	u.tb.Helper()
	result, err := u.Execute(u.tb.Context(), u.Request(sql))
	testkit.Must(u.tb, err)
	u.tb.Cleanup(func() { testkit.Must(u.tb, result.Close(context.Background())) })
	return result
}

// Try runs a statement to its end, and returns its rows as Drain does.
func (u *User) Try(sql string) (string, error) {
	result, err := u.Execute(u.tb.Context(), u.Request(sql))
	if err != nil {
		return "", err
	}
	defer func() { testkit.Must(u.tb, result.Close(context.Background())) }()
	return Drain(u.tb.Context(), result)
}

// Run runs statements that must all succeed, and returns the rows of the last.
func (u *User) Run(statements ...string) (rows string) {
	u.tb.Helper()
	for _, sql := range statements {
		var err error
		rows, err = u.Try(sql)
		testkit.Must(u.tb, err)
	}
	return rows
}

// Drain returns the rows before the end or the error, with spaces between them and "|" between their cells.
func Drain(ctx context.Context, result engine.Result) (string, error) {
	var rows []string
	for {
		batch, err := result.Next(ctx)
		if eof.Is(err) {
			return strings.Join(rows, " "), nil
		}
		if err != nil {
			return strings.Join(rows, " "), err
		}
		for i := range int(batch.Rows.NumRows()) {
			var cells []string
			if batch.Changes != nil {
				cells = append(cells, string(batch.Changes[i]))
			}
			for _, column := range batch.Rows.Columns() {
				cells = append(cells, strings.Clone(column.ValueStr(i)))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		batch.Rows.Release()
	}
}
