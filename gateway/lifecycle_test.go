package gateway_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// beginShutdown returns once the server is unready.
func (s *server) beginShutdown(hurry context.Context) (wait func()) {
	done := make(chan error, 1)
	go func() { done <- s.Shutdown(context.Background(), hurry) }()
	testkit.Eventually(s.t, "it is unready", func() bool {
		_, text := s.get("/readyz")
		return text == "stopping\n"
	})
	return func() { testkit.Must(s.t, <-done) }
}

func TestADrainLetsQueriesFinishAndTellsStreamsWhy(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Shutdown.Timeout = time.Hour })
	reader, waiter, poller := s.connect(nil), s.connect(nil), s.connect(nil)
	query := reader.execute("rows:2", false)
	waiting := waiter.execute("endless stall", false)
	polled := poller.execute("endless rows:1 stall", false)
	told := make(chan string)
	go func() {
		reply, _ := waiter.fetch(waiting)
		told <- reply.GetStatus().GetSqlState() + " " + reply.GetStatus().GetErrorMessage()
	}()
	s.awaitBlockedFetch()
	wait := s.beginShutdown(t.Context())
	testkit.Eventually(t, "sessions are refused", func() bool {
		return strings.Contains(s.enter(thrift.Endpoint{}, nil), "is stopping")
	})
	poller.expectPage(next(polled), 0, "1")
	reader.expectPage(next(reader.execute("rows:1", false)), 0, "1")
	reader.expectPage(next(query), 0, "1", "2")
	reader.expectPage(next(query), 2)
	testkit.Contains(t, <-told, "57P01 The server is stopping")
	// Hive JDBC 2.3 asks for the status before each row, and shows the message only of an error.
	status := poller.status(polled)
	testkit.Contains(t, status.GetOperationState().String()+status.GetErrorMessage(), "ERROR_STATE", "is stopping")
	wait()
}

func TestADrainWaitsForACappedStreamAndNotForAQueuedOne(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Shutdown.Timeout, c.Limits.Streams = time.Hour, new(1) })
	c := s.connect(map[string]string{"tailgate.result.max_rows": "2"})
	testkit.Must(t, s.reloadWith(func(c *config.Config) { c.Limits.Streams = new(2) }))
	s.connect(nil).execute("endless stall", false)
	capped := c.execute("endless rows:1 sleep:1500ms rows:1 stall", false)
	testkit.Must(t, s.reloadWith(func(*config.Config) {}))
	s.connect(nil).execute("endless stall", true)
	c.expectPage(next(capped), 0, "1")
	wait := s.beginShutdown(t.Context())
	c.expectPage(next(capped), 1, "2")
	wait()
}

func TestADrainEndsAQueryAtItsDeadline(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Shutdown.Timeout = time.Millisecond })
	c := s.connect(nil)
	operation := c.execute("stall |", true)
	wait := s.beginShutdown(t.Context())
	testkit.Contains(t, c.failed(c.fetch(operation)), "57P01")
	wait()
}

func TestSessionsAreTakenDuringTheGrace(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Shutdown.Grace = time.Hour })
	hurry, skip := context.WithCancel(t.Context())
	wait := s.beginShutdown(hurry)
	testkit.Equal(t, s.enter(thrift.Endpoint{User: "ada"}, nil), "ada")
	skip()
	wait()
}

// reloadWith changes a copy of the configuration of the start.
func (s *server) reloadWith(change func(*config.Config)) error {
	changed := *s.config
	change(&changed)
	return s.Reload(s.t.Context(), func() (*config.Config, error) { return &changed, nil })
}

func TestAReloadChangesUsersRulesAndLimits(t *testing.T) {
	s := startWithPolicy(t)
	ada, alan, reader := s.as("ada", nil), s.as("alan", nil), s.as("reader", nil)
	adasTopics := func() func(string, string, bool) bool {
		s.as("ada", nil)
		return s.engine.LastSession.Load().MayUseTopic
	}()
	revoked := alan.execute("endless stall", false)
	file := filepath.Join(t.TempDir(), "users")
	_, err := htpasswd.Set(file, "new", "comer")
	testkit.Must(t, err)
	testkit.Must(t, s.reloadWith(func(c *config.Config) {
		c.Auth.PasswordFile, c.Limits.SessionsPerUser, c.Listen, c.Fetch.Memory = file, new(1), "127.0.0.1:1", 1<<30
		c.Access.Rules = []config.AccessRule{
			{
				Who:     config.Who{Users: []string{"ada", "reader", "new"}},
				Engines: []string{"*"},
				Topics:  []string{"orders", "pay"},
			},
			{Who: config.Who{Users: []string{"alan"}}, Engines: []string{"*"}},
		}
	}))
	testkit.Contains(t, s.log.String(), "need a restart", "[fetch.memory listen]")
	testkit.Equal(t, s.enter(thrift.Endpoint{User: "new", Password: "comer"}, nil), "new")
	s.as("alan", nil)
	testkit.Contains(t, s.enter(known("alan"), nil), "sessions_per_user, which is 1")
	ada.execute("SELECT 1", false)
	reader.execute("DROP TABLE t", false)
	testkit.Equal(t, adasTopics("k", "pay", false), true)
	testkit.Contains(t, alan.failed(alan.fetch(revoked)), "Invalid OperationHandle")
	testkit.Eventually(t, "the log says why", func() bool {
		return strings.Contains(s.log.String(), "rights have changed")
	})
}

func TestARaisedLimitAdmitsThoseWhoWait(t *testing.T) {
	s := startServer(t, func(c *config.Config) { c.Limits.Queries = new(1) })
	c := s.connect(nil)
	c.execute("stall |", true)
	queued := c.execute("rows:1", true)
	testkit.Eventually(t, "it is in line", func() bool {
		return slices.ContainsFunc(s.operations(""), func(o adminapi.Operation) bool { return o.QueuePlace > 0 })
	})
	testkit.Must(t, s.reloadWith(func(c *config.Config) { c.Limits.Queries = new(2) }))
	testkit.Eventually(t, "it has run", func() bool {
		return c.status(queued).GetOperationState() == tcli.TOperationState_FINISHED_STATE
	})
}

func TestABadReloadChangesNothing(t *testing.T) {
	s := startServer(t)
	closed := func(c *config.Config) { c.Access.Rules = []config.AccessRule{} }
	testkit.Fails(t, s.Reload(t.Context(), func() (*config.Config, error) {
		return nil, errors.New("line 3: no good")
	}))
	for want, change := range map[string]func(*config.Config){
		"limits.queue":   func(c *config.Config) { c.Limits.Queue = -1 },
		"not a loopback": func(c *config.Config) { c.Listen = ":1" },
		"logins on or off": func(c *config.Config) {
			c.Auth.JWT = config.JWT{Issuer: "https://localhost", Audience: "a"}
		},
		"[engines.new], which need a restart": func(c *config.Config) {
			c.Engines, c.DefaultEngine = map[string]config.Engine{"fake": {Type: "fake"}, "new": {Type: "fake"}}, "new"
		},
	} {
		testkit.Fails(t, s.reloadWith(func(c *config.Config) { closed(c); change(c) }), want)
		testkit.Equal(t, s.enter(thrift.Endpoint{User: "ada"}, nil), "ada")
	}
	_, metrics := s.get("/metrics")
	testkit.Contains(t, s.log.String()+metrics, "the old one stays", "line 3: no good",
		"tailgate_config_last_reload_successful 0")
	testkit.Must(t, s.reloadWith(closed))
	testkit.Contains(t, s.enter(thrift.Endpoint{User: "ada"}, nil), "may not use")
}

func TestLeavingAGroupEndsASession(t *testing.T) {
	s := startGuarded(t, func(c *config.Config) { c.Access.Groups = map[string][]string{"lab": {"ada", "bob"}} })
	ada, bob := s.as("ada", nil), s.as("bob", nil)
	testkit.Must(t, s.reloadWith(func(c *config.Config) {
		c.Access.Groups = map[string][]string{"lab": {"bob"}, "new": {"ada", "bob"}}
	}))
	testkit.Contains(t, ada.refusal("SELECT 1", nil), "Invalid SessionHandle")
	bob.execute("SELECT 1", false)
}
