package session

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sessions/hooks"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

type fixture struct {
	t             *testing.T
	manager       *Manager
	client        *Client
	session       *Session
	local, remote *fakeengine.Engine
}

// databaseKey is how these tests name the database to start in. The fake engine fails on some.
const databaseKey = "database"

type testKeys struct{ hooks.ClientKeys }

func (testKeys) ReadLogin(settings map[string]string) (hooks.Login, error) {
	return hooks.Login{Settings: settings, Database: settings[databaseKey]}, nil
}

// withSession runs test on a fake clock, and checks that closing the manager leaves nothing behind.
func withSession(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	withLimits(t, Limits{}, test)
}

func withLimits(t *testing.T, limits Limits, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, local: &fakeengine.Engine{}, remote: &fakeengine.Engine{}}
		budget, err := fetch.NewBudget(fetch.Limits{Memory: 64 << 20, Disk: 1 << 30, Directory: t.TempDir()})
		testkit.Must(t, err)
		f.manager = NewManager(Options{
			Engines:       map[string]engine.Engine{"local": f.local, "warehouse": f.remote},
			DefaultEngine: "local", Budget: budget, Limits: limits, Logger: slog.New(slog.DiscardHandler),
			SessionIdleTimeout: time.Hour, OperationIdleTimeout: 10 * time.Minute, DisconnectedTimeout: time.Minute,
			Gateway: hooks.Seal(hooks.Gateway{Keys: testKeys{hooks.Unseal(hooks.Sealed{}).Keys}}),
		})
		t.Cleanup(func() {
			testkit.Must(t, f.manager.Close(context.Background()))
			budget.Close()
			testkit.Equal(t, f.manager.stats(), activity.Stats{})
			testkit.Equal(t, f.local.Sessions.Load(), 0)
			testkit.Equal(t, f.local.Results.Load(), 0)
			testkit.Equal(t, f.remote.Sessions.Load(), 0)
			testkit.Equal(t, budget.Usage().Memory, 0)
		})
		f.client = f.manager.Connect("test")
		testkit.Must(t, f.open(nil))
		test(t, f)
	})
}

func (f *fixture) open(configuration map[string]string) (err error) {
	f.session, err = f.client.Open(f.t.Context(), Login{User: "ada", Settings: configuration})
	return err
}

func (f *fixture) start(statement Statement) *Operation {
	f.t.Helper()
	o, err := f.session.Execute(f.client, statement)
	testkit.Must(f.t, err)
	synctest.Wait()
	return o
}

func (f *fixture) run(sql string) *Operation { return f.start(Statement{SQL: sql}) }

func (f *fixture) fetch(o *Operation) (string, error) {
	var cells []string
	err := o.Fetch(f.t.Context(), f.client, fetch.Request{MaxRows: 1000}, func(page fetch.Page) (rows int, _ error) {
		for _, batch := range page.Batches {
			for i := range int(batch.NumRows()) {
				rows++
				for _, column := range batch.Columns() {
					cells = append(cells, strings.TrimSpace(column.ValueStr(i)))
				}
			}
		}
		return rows, nil
	})
	return strings.Join(cells, " "), err
}

func (f *fixture) expect(o *Operation, want string) {
	f.t.Helper()
	got, err := f.fetch(o)
	testkit.Must(f.t, err)
	testkit.Equal(f.t, got, want)
}

func (f *fixture) expectError(o *Operation, parts ...string) {
	f.t.Helper()
	_, err := f.fetch(o)
	testkit.Fails(f.t, err, parts...)
}

func advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}
