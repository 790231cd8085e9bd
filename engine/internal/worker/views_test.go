package worker

import (
	"context"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// startView starts a view of ada's that stays at work, and logs what it may read and how its run ends.
// The name "new" is admitted first.
func (e *probeEngine) startView(name string) error {
	keeper, view := e.setup.Keeper, upkeep.View{Name: name, Owner: "ada", State: upkeep.Running, Rows: 7}
	if name == "new" {
		if err := keeper.Admit(view); err != nil {
			return err
		}
	}
	keeper.Report([]upkeep.View{view})
	run, err := keeper.Start(context.Background(), view)
	if err != nil {
		return err
	}
	if mayUse := run.Owner().MayUseTopic; mayUse != nil {
		e.setup.Logger.Info("view reads", "orders", mayUse("", "orders", false), "wages", mayUse("", "wages", false))
	}
	context.AfterFunc(run.Context(), func() {
		run.Close()
		e.setup.Logger.Info("view ended", "cause", context.Cause(run.Context()).Error())
	})
	return nil
}

func superviseWithViews(t *testing.T) (*supervised, *ledger.Ledger) {
	views, err := ledger.Open(t.Context(), ledger.Options{
		Directory: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
		Limits:   ledger.Limits{Views: 1, ViewsPerUser: 1, Databases: 1},
		IsInUse:  func(string) bool { return true },
		IsOpenTo: func(string, []string) bool { return true },
	})
	testkit.Must(t, err)
	return supervise(t, Options{Views: new(views.Database(""))}), views
}

func (c *client) startView(name string) error {
	result, err := c.Execute(c.t.Context(), c.request("view "+name))
	if err != nil {
		return err
	}
	return result.Close(c.t.Context())
}

func TestAViewsKeeperAnswersAcrossTheLink(t *testing.T) {
	t.Parallel()
	s, views := superviseWithViews(t)
	onlyReads := func(name string) engine.SessionInfo {
		return engine.SessionInfo{User: "ada", MayUseTopic: func(_, topic string, _ bool) bool { return topic == name }}
	}
	c := s.connect(onlyReads("orders"))
	testkit.Must(t, c.startView("old"))
	testkit.Contains(t, s.log.String(), "orders=true wages=false")
	testkit.Equal(t, views.Views()[0].Rows, 7)
	testkit.Fails(t, c.startView("new"), "max_views")

	s.connect(onlyReads("wages"))
	testkit.Eventually(t, "the run has ended", func() bool {
		return strings.Contains(s.log.String(), upkeep.ErrRightsChanged.Error())
	})
	latest, _ := s.state()
	latest.mu.Lock()
	defer latest.mu.Unlock()
	testkit.Equal(t, len(latest.runs), 0)
}

func TestCrashesCountAgainstAViewAtWorkAndKillsDoNot(t *testing.T) {
	t.Parallel()
	s, views := superviseWithViews(t)
	c := s.connect(engine.SessionInfo{User: "ada"})
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT, syscall.SIGABRT, syscall.SIGABRT} {
		testkit.Must(t, c.startView("old"))
		testkit.Equal(t, views.Views()[0].State, upkeep.Running)
		s.signal(signal)
		<-s.losses
		testkit.Equal(t, views.Views()[0].State, upkeep.Retrying)
	}
	testkit.Fails(t, c.startView("old"), "at work in 3 crashes", "SIGABRT")
}
