package gateway_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// startOn starts a server whose only engine is e.
func startOn(t *testing.T, e engine.Engine, accessKeys string) *server {
	return startWith(t, func(options *gateway.Options) {
		testkit.Must(t, yaml.Unmarshal([]byte(accessKeys), &options.Config.Access))
		options.Factories["fake"] = func(engine.Spec) (engine.Starter, error) {
			return func(context.Context) (engine.Engine, error) { return e, nil }, nil
		}
	})
}

type panickingHealth struct{ engine.Engine }

func (panickingHealth) CheckHealth(context.Context) error { panic("boom") }

func TestAHealthCheckThatPanicsHasFailed(t *testing.T) {
	s := startOn(t, panickingHealth{&fakeengine.Engine{}}, "")
	_, engines := s.get("/api/v1/engines")
	testkit.Contains(t, engines, `"healthy":false`, "panic: boom")
	status, _ := s.get("/readyz")
	testkit.Equal(t, status, http.StatusServiceUnavailable)
}

// enforcer is an engine, and its one session, that notes whether its last statement was read-only.
type enforcer struct {
	enforces, wasReadOnly atomic.Bool
}

func (e *enforcer) EnforcesReadOnly() bool                                           { return e.enforces.Load() }
func (e *enforcer) Open(context.Context, engine.SessionInfo) (engine.Session, error) { return e, nil }
func (e *enforcer) Close(context.Context) error                                      { return nil }

func (e *enforcer) Execute(_ context.Context, request engine.Request) (engine.Result, error) {
	e.wasReadOnly.Store(request.ReadOnly)
	return engine.NewUpdateResult(0), nil
}

func TestOnlyAnEngineThatSaysSoGetsAReadOnlyUsersWrite(t *testing.T) {
	const rules = "rules: [{users: [bob], engines: [fake], read_only: true}]"
	connect := func(s *server) *client {
		c := s.dial(thrift.Endpoint{User: "bob"})
		c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
		return c
	}
	e := &enforcer{}
	s := startOn(t, e, rules)
	bob := connect(s)
	testkit.Contains(t, bob.refusal("DROP TABLE t", nil), "25006")
	e.enforces.Store(true)
	wrapped := struct{ engine.Engine }{e}
	testkit.Contains(t, connect(startOn(t, wrapped, rules)).refusal("DROP TABLE t", nil), "25006")

	bob.execute("DROP TABLE t", false)
	testkit.Equal(t, e.wasReadOnly.Load(), true)
	granted := *s.config
	granted.Access = config.Default().Access
	testkit.Must(t, s.Reload(t.Context(), func() (*config.Config, error) { return &granted, nil }))
	bob.execute("DROP TABLE t", false)
	testkit.Equal(t, e.wasReadOnly.Load(), false)
}
