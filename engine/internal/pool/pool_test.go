package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

var errDown = errors.New("it is down")

// cluster is a Driver whose every statement answers with its backend's name.
type cluster struct {
	down             sync.Map
	sessions, probes atomic.Int64
	// runs counts the statements that reached a backend.
	runs          atomic.Int64
	lost          LostState
	orphans       atomic.Bool
	lastStatement atomic.Pointer[parsed.Statement]
}

func (c *cluster) check(backend string) error {
	if _, down := c.down.Load(backend); down {
		return &ConnectionError{Cause: errDown, NotRun: true}
	}
	return nil
}

func (c *cluster) NewConnector(engine.SessionInfo) (Connector, error) { return c, nil }
func (c *cluster) HasOrphanedJobs() bool                              { return c.orphans.Load() }
func (c *cluster) Close()                                             {}

func (c *cluster) Probe(_ context.Context, backend string) error {
	c.probes.Add(1)
	return c.check(backend)
}

func (c *cluster) Connect(_ context.Context, backend string) (BackendSession, error) {
	if err := c.check(backend); err != nil {
		return nil, err
	}
	c.sessions.Add(1)
	return &fakeSession{cluster: c, backend: backend}, nil
}

func (c *cluster) Reconnect(ctx context.Context, backend string) (BackendSession, LostState, error) {
	session, err := c.Connect(ctx, backend)
	c.orphans.CompareAndSwap(err == nil, false)
	return session, c.lost, err
}

type fakeSession struct {
	BackendSession
	cluster *cluster
	backend string
}

func (s *fakeSession) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	if err := s.cluster.check(s.backend); err != nil {
		return nil, err
	}
	s.cluster.runs.Add(1)
	s.cluster.lastStatement.Store(parsed.From(ctx, request.SQL))
	switch request.SQL {
	case "crash":
		s.cluster.down.Store(s.backend, true)
		return nil, &ConnectionError{Cause: errDown}
	case "hiccup":
		return nil, &ConnectionError{Cause: errors.New("it was too large")}
	case "expire":
		return nil, &ConnectionError{Cause: errors.New("it has expired"), NotRun: true, BackendAlive: true}
	}
	return fakeResult{engine.NewResult(arrowrows.Build(arrowrows.Strings("backend"), [][]any{{s.backend}})), s}, nil
}

func (s *fakeSession) Schemas(context.Context) ([]engine.Schema, error) {
	return []engine.Schema{{Name: s.backend}}, MarkMayHaveRun(s.cluster.check(s.backend))
}

func (s *fakeSession) Ping(context.Context) error { return s.cluster.check(s.backend) }
func (s *fakeSession) Abandon()                   { CloseQuickly(s) }

func (s *fakeSession) Close(context.Context) error {
	s.cluster.sessions.Add(-1)
	return s.cluster.check(s.backend)
}

type fakeResult struct {
	engine.Result
	session *fakeSession
}

func (r fakeResult) Next(ctx context.Context) (engine.Batch, error) {
	if err := r.session.cluster.check(r.session.backend); err != nil {
		return engine.Batch{}, err
	}
	return r.Result.Next(ctx)
}

// withPool runs on a fake clock. The user ada prefers c:1, then b:1, then a:1.
func withPool(t *testing.T, test func(t *testing.T, c *cluster, e engine.Engine, ada *enginekit.User)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c, config := &cluster{}, DefaultConfig()
		config.Backends = []string{"a:1", "b:1", "c:1"}
		e := New(engine.Spec{Name: "remote", Logger: slog.New(slog.DiscardHandler)}, config, c)
		t.Cleanup(func() {
			testkit.Must(t, e.Close(context.Background()))
			testkit.Equal(t, c.sessions.Load(), 0)
		})
		test(t, c, e, enginekit.Open(t, e, engine.SessionInfo{User: "ada"}))
	})
}

func placeUsers(t *testing.T, e engine.Engine) (backends []string) {
	for i := range 300 {
		backends = append(backends, enginekit.Open(t, e, engine.SessionInfo{User: fmt.Sprint(i)}).Run("where"))
	}
	return backends
}

func TestMaskingMovesOnlyTheFailedShareUntilAProbePasses(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, e engine.Engine, _ *enginekit.User) {
		before := placeUsers(t, e)
		c.down.Store("b:1", true)
		during, movedTo := placeUsers(t, e), map[string]int{}
		for i, backend := range during {
			if before[i] == "b:1" {
				movedTo[backend]++
			} else {
				testkit.Equal(t, backend, before[i])
			}
		}
		testkit.Equal(t, len(movedTo) == 2, true)
		testkit.Equal(t, movedTo["a:1"] > 25, true)
		testkit.Equal(t, movedTo["c:1"] > 25, true)

		time.Sleep(DefaultConfig().MaskTime * 3 / 2)
		c.down.Clear()
		testkit.Equal(t, placeUsers(t, e), during)
		time.Sleep(DefaultConfig().MaskTime * 10)
		testkit.Equal(t, placeUsers(t, e), before)
		testkit.Equal(t, c.probes.Load(), 3)
	})
}

func TestAPoolThatIsAllMaskedStillFindsABackendThatIsBack(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, e engine.Engine, ada *enginekit.User) {
		for _, backend := range []string{"a:1", "b:1", "c:1"} {
			testkit.Must(t, e.(engine.HealthChecker).CheckHealth(t.Context()))
			c.down.Store(backend, true)
		}
		testkit.Fails(t, e.(engine.HealthChecker).CheckHealth(t.Context()), "a:1: it is down", "c:1: it is down")
		_, err := ada.Try("where")
		testkit.Fails(t, err, "No backend of the engine remote", "a:1 (it is down)", "c:1 (it is down)")
		c.down.Delete("a:1")
		testkit.Equal(t, ada.Run("where"), "a:1")
	})
}

func TestAStatementThatMayHaveRunIsNotRepeated(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		c.lost.Notes = []string{"Lost: a view."}
		_, err := ada.Try("crash")
		testkit.Fails(t, err, "c:1", "it is down", "may have run")
		testkit.Equal(t, c.runs.Load(), int64(1))
		testkit.Equal(t, ada.Log.String(), "")
		testkit.Equal(t, ada.Run("where"), "b:1")
		logged := ada.Log.String()
		testkit.Contains(t, logged, "on c:1 was lost (it is down)", "again on b:1", "Lost: a view.")
		testkit.Equal(t, ada.Run("where")+ada.Log.String(), "b:1"+logged)
	})
}

func TestTheScannedStatementReachesTheBackendEvenAfterAFailover(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		c.down.Store("c:1", true)
		statement := parsed.New("where")
		result, err := ada.Execute(parsed.NewContext(t.Context(), statement), ada.Request("where"))
		testkit.Must(t, err)
		testkit.Must(t, result.Close(t.Context()))
		testkit.Equal(t, c.lastStatement.Load() == statement, true)
	})
}

func TestOneFailedCallCostsNeitherTheSessionNorTheBackend(t *testing.T) {
	withPool(t, func(t *testing.T, _ *cluster, e engine.Engine, ada *enginekit.User) {
		_, err := ada.Try("hiccup")
		testkit.Fails(t, err, "A call to the backend c:1", "may have run")
		testkit.Equal(t, ada.Run("where")+ada.Log.String(), "c:1")
		testkit.Equal(t, enginekit.Open(t, e, engine.SessionInfo{User: "ada"}).Run("where"), "c:1")
	})
}

func TestOrphansAreStoppedWithoutAnotherStatement(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		c.orphans.Store(true)
		_, err := ada.Try("crash")
		testkit.Fails(t, err, "was lost")
		synctest.Wait()
		testkit.Equal(t, c.orphans.Load(), false)
		testkit.Equal(t, ada.Run("where"), "b:1")
		testkit.Contains(t, ada.Log.String(), "again on b:1")
	})
}

func TestAnOpenResultFailsWithItsBackend(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		open := ada.Start("where")
		c.down.Store("c:1", true)
		testkit.Equal(t, ada.Run("where"), "b:1")
		_, err := open.Next(t.Context())
		testkit.Fails(t, err, "c:1", "incomplete")
		testkit.Equal(t, c.sessions.Load(), 2)
		testkit.Must(t, open.Close(t.Context()))
		synctest.Wait()
		testkit.Equal(t, c.sessions.Load(), 1)
	})
}

func TestConcurrentStatementsReconnectOnce(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		c.down.Store("c:1", true)
		var statements sync.WaitGroup
		for range 8 {
			statements.Go(func() { testkit.Equal(t, ada.Run("where"), "b:1") })
		}
		statements.Wait()
		synctest.Wait()
		testkit.Equal(t, []int64{c.sessions.Load(), c.runs.Load()}, []int64{1, 8})
	})
}

func TestAnExpiredSessionMasksNothingAndIsNotRetriedForEver(t *testing.T) {
	withPool(t, func(t *testing.T, _ *cluster, _ engine.Engine, ada *enginekit.User) {
		_, err := ada.Try("expire")
		testkit.Fails(t, err, "it has expired", "was not run")
		testkit.Equal(t, ada.Run("where"), "c:1")
	})
}

func TestWhatWasNotRestoredStopsOneStatementEvenAfterACatalogCall(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, _ engine.Engine, ada *enginekit.User) {
		c.lost.Unrestored = []string{"the current database"}
		c.down.Store("c:1", true)
		schemas, err := ada.Session.(engine.Catalog).Schemas(t.Context())
		testkit.Must(t, err)
		testkit.Equal(t, schemas, []engine.Schema{{Name: "b:1"}})
		_, err = ada.Try("DROP TABLE t")
		testkit.Fails(t, err, "was not run", "the current database")
		testkit.Equal(t, c.runs.Load(), 0)
		testkit.Equal(t, ada.Run("where"), "b:1")
	})
}

func TestReplayLog(t *testing.T) {
	var log ReplayLog
	log.RecordSetting("a", "SET a=1")
	log.Record("the database", "USE x")
	log.RecordSetting("", "RESET")
	log.RecordSetting("b", "SET b=1")
	log.RecordSetting("c", "SET c=secret")
	log.RecordSetting("b", "SET b=2")
	log.AddUnreplayable("VIEW dropped")
	log.RemoveUnreplayable("VIEW dropped")
	for i := range maxUnreplayable + 2 {
		log.AddUnreplayable(fmt.Sprint("VIEW v", i))
	}
	replay := func(failure error) (ran []string, lost LostState, err error) {
		lost, err = log.Replay(t.Context(), "Lost", func(sql string) error {
			if ran = append(ran, sql); sql == "SET c=secret" {
				return failure
			}
			return nil
		})
		return ran, lost, err
	}
	_, _, err := replay(&ConnectionError{Cause: errDown})
	testkit.Fails(t, err, "it is down")

	ran, lost, err := replay(errors.New("locked"))
	testkit.Must(t, err)
	testkit.Equal(t, ran, []string{"USE x", "RESET", "SET c=secret", "SET b=2"})
	testkit.Equal(t, lost.Unrestored, []string{"the setting c (locked)"})
	testkit.Contains(t, lost.Notes[0], "Lost: VIEW v0, VIEW v1,", "and 2 more.")

	ran, lost, _ = replay(nil)
	testkit.Equal(t, ran, []string{"USE x", "RESET", "SET b=2"})
	testkit.Equal(t, lost, LostState{})
}

func TestReplayLogKeepsWhatAVariableMayNeed(t *testing.T) {
	var log ReplayLog
	for _, setting := range []string{"day=0", "day=1", "table=t${day}", "day=2", "day=3"} {
		key, _, _ := strings.Cut(setting, "=")
		log.RecordSetting(key, setting)
	}
	testkit.Equal(t, fmt.Sprint(log.entries),
		"[{the setting day day=1} {the setting table table=t${day}} {the setting day day=3}]")
}

func TestConfig(t *testing.T) {
	check := func(normalise func(string) (string, error), backends ...string) ([]string, error) {
		c := DefaultConfig()
		c.Backends = backends
		return c.Backends, c.Check(normalise)
	}
	backends, err := check(NormaliseURL, "HTTP://Flink:8083/", "https://b/Prefix/")
	testkit.Must(t, err)
	testkit.Equal(t, backends, []string{"http://flink:8083", "https://b/Prefix"})
	for want, bad := range map[string][]string{
		"from 1 to 256": {}, "given twice": {"http://a", "http://A/"},
		"such as http://HOST:PORT": {"a:8083"}, "credentials": {"http://u:secret@a"},
	} {
		_, err := check(NormaliseURL, bad...)
		testkit.Fails(t, err, want)
	}
	_, err = check(NormaliseHostPort, "jdbc:hive2://a:10000")
	testkit.Fails(t, err, "want HOST:PORT")
}
