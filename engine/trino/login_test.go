package trino

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// guarded wants the token sesame for all but its info, as Trino does, until that expires.
type guarded struct {
	coordinator
	expired atomic.Bool
}

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/info" && (g.expired.Load() || r.Header.Get("Authorization") != "Bearer sesame") {
		http.Error(w, "Invalid credentials", http.StatusUnauthorized)
		return
	}
	g.coordinator.ServeHTTP(w, r)
}

func useSecured(t *testing.T, handler http.Handler, keys string) engine.Engine {
	authority := testkit.NewAuthority(t)
	url := authority.ServeBackend(t, handler)
	return enginekit.Use(t, Factory, fmt.Sprintf("{backends: [%q], %s, %s}", url, authority.MutualKeys(t), keys))
}

func TestTheLoginGoesWithEveryCallAndOnlyToTheBackend(t *testing.T) {
	var strays atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	g := &guarded{coordinator: coordinator{script: func(_ http.ResponseWriter, _ string, page int) string {
		return fmt.Sprintf(`%s,"data":[[1]],"nextUri":"%s/v1/statement/executing/%d"`, oneColumn, other.URL, page+1)
	}}}
	result := enginekit.Open(t, useSecured(t, g, "token: sesame"), engine.SessionInfo{User: "ada"}).Start("SELECT n")
	for range 2 {
		_, err := result.Next(t.Context())
		testkit.Must(t, err)
	}
	testkit.Must(t, result.Close(t.Context()))
	header, calls := g.seen()
	testkit.Equal(t, calls, []string{"SELECT n", "GET1", "GET2", "DELETE3"})
	testkit.Equal(t, header.Get(userHeader), "ada")
	testkit.Equal(t, strays.Load(), int64(0))
}

func TestAWrongLoginFailsTheHealthCheckAndEachSession(t *testing.T) {
	e := useSecured(t, &guarded{}, "username: gate, password: sesame")
	testkit.Fails(t, e.(engine.HealthChecker).CheckHealth(t.Context()), "Invalid credentials", "username and password")
	_, err := e.Open(t.Context(), engine.SessionInfo{User: "ada"})
	testkit.Fails(t, err, "not the user's fault", "username and password")
	failure, _ := errors.AsType[*engine.Error](err)
	testkit.Equal(t, failure.Class, engine.Unavailable)
}

func TestAMissingLoginIsAskedFor(t *testing.T) {
	_, err := enginekit.Open(t, useSecured(t, &guarded{}, ""), engine.SessionInfo{}).Try("SELECT n")
	testkit.Fails(t, err, "wants a login", "username and password, or a token", "was not run")
}

func TestALoginThatExpiresUnderAWriteDoesNotRepeatIt(t *testing.T) {
	g := &guarded{}
	g.script = func(_ http.ResponseWriter, _ string, page int) string {
		g.expired.Store(true)
		return fmt.Sprintf(more, page+1)
	}
	_, err := enginekit.Open(t, useSecured(t, g, "token: sesame"), engine.SessionInfo{}).Try("INSERT")
	testkit.Fails(t, err, "the engine's token", "may have run")
	_, calls := g.seen()
	testkit.Equal(t, calls, []string{"INSERT", "GET1"})
}

func TestAProxyThatForbidsOnlyTheProbesPathIsHealthy(t *testing.T) {
	g := &guarded{}
	e := useSecured(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/query") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		g.ServeHTTP(w, r)
	}), "token: sesame")
	testkit.Must(t, e.(engine.HealthChecker).CheckHealth(t.Context()))
}
