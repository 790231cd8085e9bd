package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// server is a ledger with a gateway around it, and the databases a, b and c.
type server struct {
	*Ledger
	t       *testing.T
	options Options
	policy  *access.Policy
}

func newServer(t *testing.T, limits Limits) *server {
	s := &server{t: t, policy: &access.Policy{}, options: Options{
		Engine: "local", Directory: t.TempDir(), Logger: slog.New(slog.DiscardHandler), Limits: limits,
		IsInUse:  func(string) bool { return true },
		IsOpenTo: func(string, []string) bool { return true },
	}}
	for _, name := range []string{"a", "b", "c"} {
		testkit.Must(t, os.Mkdir(filepath.Join(s.options.Directory, name), 0o700))
	}
	s.restart()
	return s
}

var roomy = Limits{Views: 10, ViewsPerUser: 10, Databases: 10}

func (s *server) restart() {
	gateway := Gateway{Policy: func() *access.Policy { return s.policy }, Register: func(l *Ledger) { s.Ledger = l }}
	_, err := Open(WithGateway(s.t.Context(), gateway), s.options)
	testkit.Must(s.t, err)
}

// reload puts the section access in force. The user root is an admin.
func (s *server) reload(section string) {
	s.policy = &access.Policy{Admins: access.Who{Users: []string{"root"}}}
	testkit.Must(s.t, yaml.Unmarshal([]byte(section), &s.policy.Config))
	s.FollowPolicy()
}

func view(name, owner string) upkeep.View {
	return upkeep.View{Name: name, Owner: owner, State: upkeep.Running}
}

func (s *server) create(database, name, owner string) upkeep.Run {
	s.t.Helper()
	testkit.Must(s.t, s.Database(database).Admit(view(name, owner)))
	return s.start(database, name, owner)
}

func (s *server) start(database, name, owner string) upkeep.Run {
	s.t.Helper()
	run, err := s.Database(database).Start(s.t.Context(), view(name, owner))
	testkit.Must(s.t, err)
	return run
}

func (s *server) startError(database, name, owner string) error {
	_, err := s.Database(database).Start(s.t.Context(), view(name, owner))
	return err
}

func (s *server) listing() string {
	var lines []string
	for _, entry := range s.Views() {
		lines = append(lines, fmt.Sprintf("%s/%s:%s:%d", entry.Database, entry.Name, entry.State, entry.Rows))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func hasLostRights(run upkeep.Run) bool {
	return errors.Is(context.Cause(run.Context()), upkeep.ErrRightsChanged)
}

func TestLimitsHoldAcrossDatabasesAndRestarts(t *testing.T) {
	s := newServer(t, Limits{Views: 4, ViewsPerUser: 2, Databases: 2})
	s.create("a", "one", "ada")
	s.create("b", "two", "ada")
	s.restart()
	testkit.Fails(t, s.Database("a").Admit(view("three", "ada")), "ada may have no more", "max_views_per_user is 2")
	testkit.Fails(t, s.Database("c").Admit(view("three", "bob")), "max_view_instances is 2")

	s.Database("b").Report([]upkeep.View{{Name: "two", Owner: "ada", State: upkeep.Suspended}})
	s.create("c", "three", "bob")
	// A suspended view counts, also against replacing somebody else's.
	testkit.Fails(t, s.Database("c").Admit(view("three", "ada")), "max_views_per_user")
	testkit.Fails(t, s.Database("b").Admit(view("two", "ada")), "max_view_instances")
	s.create("c", "four", "bob")
	testkit.Fails(t, s.Database("c").Admit(view("five", "eve")), "max_views is 4")
	// A view that exists takes no more room when it is rebuilt.
	testkit.Must(t, s.Database("c").Admit(view("four", "bob")))
	s.Database("b").Report(nil)
	s.create("c", "five", "eve")
}

func TestLoweredLimitsStopTheViewsBeyondThem(t *testing.T) {
	s := newServer(t, roomy)
	for _, database := range []string{"a", "b"} {
		s.create(database, "one", "ada")
		s.create(database, "two", "bob")
	}
	s.options.Limits = Limits{Views: 10, ViewsPerUser: 1, Databases: 1}
	s.restart()
	first := s.start("a", "one", "ada")
	testkit.Fails(t, s.startError("b", "one", "ada"), "max_views_per_user")
	testkit.Fails(t, s.startError("b", "two", "bob"), "max_view_instances")
	first.Close()
	s.start("b", "one", "ada")

	s.options.Limits.Views = 0
	s.restart()
	testkit.Fails(t, s.startError("a", "one", "ada"), "max_views is 0")
}

func TestARestartKnowsWhichDatabasesToOpen(t *testing.T) {
	s := newServer(t, roomy)
	s.LogIn("ada", Login{})
	s.Database("a").Report(nil)
	_, err := os.Stat(s.path())
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)

	s.create("a", "kept", "ada")
	s.create("b", "stopped", "ada")
	s.create("c", "removed", "ada")
	s.Database("b").Report([]upkeep.View{{Name: "stopped", Owner: "ada", State: upkeep.Failed, Rows: 7}})
	testkit.Must(t, os.Remove(filepath.Join(s.options.Directory, "c")))
	s.restart()
	testkit.Equal(t, s.ActiveDatabases(), []string{"a"})
	testkit.Equal(t, s.listing(), "a/kept:retrying:0 b/stopped:failed:7")
	s.Database("a").Report([]upkeep.View{{Name: "kept", Owner: "ada", State: upkeep.Running, Rows: 3}})
	testkit.Equal(t, s.listing(), "a/kept:running:3 b/stopped:failed:7")

	s.options.IsInUse = func(name string) bool { return name != "a" }
	s.restart()
	testkit.Equal(t, len(s.ActiveDatabases()), 0)
	testkit.Equal(t, s.listing(), "b/stopped:failed:7")

	testkit.Must(t, os.WriteFile(s.path(), []byte("{"), 0o600))
	_, err = Open(t.Context(), s.options)
	testkit.Fails(t, err, "views.json is damaged")
}

func TestAViewThatCannotBeRecordedIsRefused(t *testing.T) {
	s := newServer(t, roomy)
	testkit.Must(t, os.Mkdir(s.path()+".tmp", 0o700))
	testkit.Fails(t, s.Database("a").Admit(view("one", "ada")), "cannot record")
	testkit.Equal(t, s.listing(), "")
}

func TestAViewHasTheRightsOfItsOwnersLastLogin(t *testing.T) {
	s := newServer(t, roomy)
	s.reload(`rules: [{groups: [lab], engines: [local], topics: [orders]}]`)
	s.LogIn("ada", Login{Groups: []string{"lab"}})
	s.create("a", "one", "ada")
	s.restart()
	run := s.start("a", "one", "ada")
	mayUse := run.Owner().MayUseTopic
	testkit.Equal(t, []bool{mayUse("kafka", "orders", false), mayUse("kafka", "wages", false)}, []bool{true, false})

	s.LogIn("ada", Login{Groups: []string{"lab", "more"}})
	s.LogIn("bob", Login{})
	testkit.Equal(t, hasLostRights(run), false)
	s.LogIn("ada", Login{Groups: []string{"more"}})
	testkit.Equal(t, hasLostRights(run), true)
	s.restart()
	testkit.Fails(t, s.startError("a", "one", "ada"), "ada may not use the engine local", "access.rules")
	testkit.Fails(t, s.Database("a").Admit(view("one", "ada")), "may not use the engine")
}

func TestAReloadEndsOnlyTheRunsThatLoseSomething(t *testing.T) {
	const listed = `rules: [{users: [ada], engines: [local], topics: [orders, wages]}]`
	for _, c := range []struct {
		before, after string
		loses         bool
	}{
		{listed, `rules: [{users: [ada], engines: [local], topics: ["ord*"]}]`, false},
		{listed, ``, false},
		{listed, `rules: [{users: [ada], engines: [local], topics: [wages]}]`, true},
		{listed, `rules: [{users: [ada], engines: [local], topics: [orders], read_only: true}]`, true},
		{listed, `rules: [{users: [ada], engines: [other], topics: [orders]}]`, true},
		{``, `rules: [{users: [ada], engines: [local], topics: ["*"]}]`, false},
		{``, listed, true},
		{
			`{groups: {lab: [ada]}, rules: [{groups: [lab], engines: [local], topics: [orders]}]}`,
			`{groups: {lab: [bob]}, rules: [{groups: [lab], engines: [local], topics: [orders]}]}`, true,
		},
	} {
		s := newServer(t, roomy)
		s.reload(c.before)
		s.LogIn("ada", Login{})
		run := s.create("a", "one", "ada")
		if mayUse := run.Owner().MayUseTopic; mayUse != nil {
			testkit.Equal(t, mayUse("kafka", "orders", false), true)
		}
		s.reload(c.after)
		if hasLostRights(run) != c.loses {
			t.Errorf("from %q to %q: want the run ended: %v", c.before, c.after, c.loses)
		}
	}
}

func TestActingForAnAdminGivesAViewNoAdminsRights(t *testing.T) {
	s := newServer(t, roomy)
	s.reload(``)
	s.LogIn("root", Login{})
	run := s.create("a", "one", "root")
	testkit.Equal(t, run.Owner().Admin, true)
	s.LogIn("root", Login{NeverAdmin: true})
	testkit.Equal(t, hasLostRights(run), true)
	testkit.Equal(t, s.start("a", "one", "root").Owner().Admin, false)
}

func TestWithoutAGatewayASessionGivesTheRights(t *testing.T) {
	l, err := Open(t.Context(), newServer(t, roomy).options)
	testkit.Must(t, err)
	database := l.Database("a")
	onlyReads := func(name string) engine.SessionInfo {
		return engine.SessionInfo{User: "ada", MayUseTopic: func(_, topic string, _ bool) bool { return topic == name }}
	}
	database.LogIn(onlyReads("orders"))
	testkit.Must(t, database.Admit(view("one", "ada")))
	run, err := database.Start(t.Context(), view("one", "ada"))
	testkit.Must(t, err)
	testkit.Equal(t, run.Owner().MayUseTopic("", "orders", false), true)
	database.LogIn(run.Owner())
	database.LogIn(onlyReads("orders"))
	testkit.Equal(t, hasLostRights(run), false)
	database.LogIn(onlyReads("wages"))
	testkit.Equal(t, hasLostRights(run), true)
}

func TestOnlyOwnersAreRememberedWithoutBound(t *testing.T) {
	s := newServer(t, roomy)
	s.LogIn("ada", Login{Groups: []string{"lab"}})
	s.create("a", "one", "ada")
	for i := range maxLogins + 10 {
		s.LogIn(fmt.Sprint("user", i), Login{})
	}
	testkit.Equal(t, len(s.logins), maxLogins+1)
	testkit.Equal(t, s.logins["ada"].Groups, []string{"lab"})
}
