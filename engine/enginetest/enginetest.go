// Package enginetest is the contract suite that every engine runs.
package enginetest

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tailgate-sql/tailgate/engine"
)

// Fixture gives the suite an engine, and statements in that engine's language.
// A check whose optional statement is empty is skipped.
type Fixture struct {
	// Start returns a new engine, which the suite closes. It is called once for each check.
	Start func(t *testing.T) engine.Engine
	// Session is what each session is opened with.
	Session engine.SessionInfo

	// Count returns a query whose one column holds the integers from 1 to n, in any order. n may be 0.
	Count func(n int) string
	// Stalled is a query that gives its schema and then, after any rows, waits for minutes.
	Stalled string
	// Invalid is a statement that the engine refuses.
	Invalid string

	// Slow (optional) is a statement whose Execute takes minutes.
	Slow string
	// Endless (optional) is a query that keeps yielding rows and is marked Unbounded.
	Endless string
	// FailsAfterRows (optional) is a query that yields rows and then fails.
	FailsAfterRows string
	// Update (optional) is a statement without a result set that affects UpdateCount rows.
	Update      string
	UpdateCount int64
	// Values (optional) maps queries to their rows, as a JSON array of objects in Arrow's spelling.
	// It is the place for each type that the engine has, and for NULLs.
	Values map[string]string
	// Table and TableColumns name a table that exists. They are required if the session is an engine.Catalog.
	Table        engine.TableName
	TableColumns []string
}

// patience bounds each check, and promptly a cancel or a close.
const (
	patience = 2 * time.Minute
	promptly = 10 * time.Second
)

var errNotOffered = errors.New("the fixture has no statement for this check")

// Run checks an engine against the contract of package engine. It looks for leaked goroutines,
// so it must not run in parallel with other tests.
func Run(t *testing.T, fixture Fixture) {
	t.Helper()
	if fixture.Start == nil || fixture.Count == nil || fixture.Stalled == "" || fixture.Invalid == "" {
		t.Fatal("enginetest: Start, Count, Stalled and Invalid are required")
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := run(t, fixture, c.check); errors.Is(err, errNotOffered) {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func run(t *testing.T, fixture Fixture, check func(context.Context, *subject) error) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	e := fixture.Start(t)
	before := goleak.IgnoreCurrent()

	// The context of Open covers only that call.
	openCtx, endOpen := context.WithCancel(ctx)
	session, err := e.Open(openCtx, fixture.Session)
	endOpen()
	if err == nil {
		s := &subject{Fixture: fixture, engine: e, session: session}
		err = check(ctx, s)
		if errors.Is(err, errHung) {
			return err
		}
		if closeErr := s.close(ctx); closeErr != nil {
			err = closeErr
		}
	}
	if after := errors.Join(e.Close(ctx), goleak.Find(before)); after != nil {
		return after
	}
	return err
}
