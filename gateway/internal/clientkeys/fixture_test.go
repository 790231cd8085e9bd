package clientkeys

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
	"github.com/tailgate-sql/tailgate/session"
)

// fixture is a session manager with these keys. Its engine "local" has the type duckdb, and "warehouse" the type hive.
type fixture struct {
	t             *testing.T
	board         activity.Board
	client        *session.Client
	session       *session.Session
	local, remote fakeengine.Engine
}

// withSession runs test on a fake clock, with one session open.
func withSession(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		budget, err := fetch.NewBudget(fetch.Limits{Memory: 64 << 20, Disk: 1 << 30, Directory: t.TempDir()})
		testkit.Must(t, err)
		keys := New(map[string]string{"local": "duckdb", "warehouse": "hive"})
		manager := session.NewManager(session.Options{
			Engines:              map[string]engine.Engine{"local": &f.local, "warehouse": &f.remote},
			DefaultEngine:        "local",
			UserEngines:          map[string]string{"grace": "warehouse"},
			Budget:               budget,
			SessionIdleTimeout:   time.Hour,
			OperationIdleTimeout: 10 * time.Minute,
			DisconnectedTimeout:  time.Minute,
			Logger:               slog.New(slog.DiscardHandler),
			Gateway:              hooks.Seal(hooks.Gateway{Board: &f.board, Keys: keys}),
		})
		t.Cleanup(func() {
			testkit.Must(t, manager.Close(context.Background()))
			budget.Close()
			testkit.Equal(t, f.board.Stats(), activity.Stats{})
			testkit.Equal(t, f.local.Sessions.Load()+f.local.Results.Load()+f.remote.Sessions.Load(), 0)
			testkit.Equal(t, budget.Usage().Memory, 0)
		})
		f.client = manager.Connect("test")
		testkit.Must(t, f.open(nil))
		test(t, f)
	})
}

func (f *fixture) open(settings map[string]string) (err error) {
	f.session, err = f.client.Open(f.t.Context(), session.Login{User: "ada", Settings: settings})
	return err
}

func (f *fixture) start(statement session.Statement) *session.Operation {
	f.t.Helper()
	o, err := f.session.Execute(f.client, statement)
	testkit.Must(f.t, err)
	synctest.Wait()
	return o
}

func (f *fixture) run(sql string) *session.Operation { return f.start(session.Statement{SQL: sql}) }

// fetch returns the cells of one page, with spaces between them.
func (f *fixture) fetch(o *session.Operation) (string, error) {
	var cells []string
	err := o.Fetch(f.t.Context(), f.client, fetch.Request{MaxRows: 1000}, func(page fetch.Page) (rows int, _ error) {
		for _, batch := range page.Batches {
			for i := range int(batch.NumRows()) {
				rows++
				for _, column := range batch.Columns() {
					cells = append(cells, column.ValueStr(i))
				}
			}
		}
		return rows, nil
	})
	return strings.Join(cells, " "), err
}

func (f *fixture) expect(o *session.Operation, want string) {
	f.t.Helper()
	got, err := f.fetch(o)
	testkit.Must(f.t, err)
	testkit.Equal(f.t, got, want)
}

func (f *fixture) expectError(o *session.Operation, parts ...string) {
	f.t.Helper()
	_, err := f.fetch(o)
	testkit.Fails(f.t, err, parts...)
}

func logOf(o *session.Operation) string {
	return strings.Join(o.Log(fetch.Request{MaxRows: 100, Direction: fetch.First}), "\n")
}

// advance moves the fake clock.
func advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}
