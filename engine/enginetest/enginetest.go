// Package enginetest is the contract suite that every engine runs.
//
// Start at [Fixture] and [Run]. checks.go lists the checks, and subject.go holds the steps that they share.
package enginetest

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/arrowcheck"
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

	// CheckMemory makes a check fail if the engine leaves Arrow memory unreleased once it is closed, or releases
	// a batch that it has handed over. For that, memory.DefaultAllocator is a memory.CheckedAllocator from before
	// Start until the check ends. If the engine takes an allocator, give it that one in Start.
	// Of memory from elsewhere, such as C, only the batches that Next returns are checked.
	CheckMemory bool
}

const (
	// checkTimeout bounds each check.
	checkTimeout = 2 * time.Minute
	// stopTimeout bounds a cancel or a close.
	stopTimeout = 10 * time.Second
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
			err := run(t, fixture, c.check)
			if errors.Is(err, errNotOffered) {
				t.Skip(err)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// run starts an engine for one check, and afterwards looks for what the engine has left behind.
func run(t *testing.T, fixture Fixture, check check) (err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), checkTimeout)
	defer cancel()
	s := &subject{Fixture: fixture}
	if fixture.CheckMemory {
		s.memory = arrowcheck.Start()
		defer func() {
			misuse := s.memory.Stop()
			// A check that has failed may have left batches of its own.
			if misuse != nil && (err == nil || errors.Is(err, errNotOffered)) {
				err = misuse
			}
		}()
	}
	s.engine = fixture.Start(t)
	goroutinesBefore := goleak.IgnoreCurrent()

	err = s.runInSession(ctx, check)
	if errors.Is(err, errHung) {
		return err // The engine must not be closed under a call that is still running.
	}
	closeErr := s.engine.Close(ctx)
	if leftover := errors.Join(closeErr, goleak.Find(goroutinesBefore)); leftover != nil {
		return leftover
	}
	return err
}

// runInSession opens the session, runs a check, and closes the session unless a call into it hangs.
func (s *subject) runInSession(ctx context.Context, check check) error {
	// The context of Open covers only that call.
	openCtx, endOpen := context.WithCancel(ctx)
	session, err := s.engine.Open(openCtx, s.Session)
	endOpen()
	if err != nil {
		return err
	}
	s.session = session
	err = check(ctx, s)
	if errors.Is(err, errHung) {
		return err
	}
	if closeErr := s.close(ctx); closeErr != nil {
		return closeErr
	}
	return err
}
