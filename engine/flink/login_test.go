package flink

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// useBehindProxy counts the calls that the proxy turns away.
func useBehindProxy(t *testing.T, keys string) (engine.Engine, *atomic.Int64) {
	g, authority, refused := startGateway(t), testkit.NewAuthority(t), new(atomic.Int64)
	url := authority.ServeBackend(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "gate" || password != "sésame" {
			refused.Add(1)
			http.Error(w, "go away", http.StatusForbidden)
			return
		}
		g.Config.Handler.ServeHTTP(w, r)
	}))
	return enginekit.Use(t, Factory, fmt.Sprintf("{backends: [%q], %s, %s}", url, authority.MutualKeys(t), keys)), refused
}

func TestTheLoginGoesWithEveryCall(t *testing.T) {
	e, refused := useBehindProxy(t, "username: gate, password: sésame")
	testkit.Must(t, e.(engine.HealthChecker).CheckHealth(t.Context()))
	t.Run("session", func(t *testing.T) {
		testkit.Equal(t, enginekit.Open(t, e, engine.SessionInfo{User: "ada"}).Run("SELECT 3"), "1 2 3")
	})
	testkit.Equal(t, refused.Load(), 0)
}

func TestAProxysRefusalNamesTheKey(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                "give the engine a username and password, or a token",
		"username: gate, password: wrong": "check the engine's username and password",
		"token: wrong":                    "check the engine's token",
	} {
		e, _ := useBehindProxy(t, keys)
		testkit.Fails(t, e.(engine.HealthChecker).CheckHealth(t.Context()), want)
		_, err := e.Open(t.Context(), engine.SessionInfo{User: "ada"})
		testkit.Fails(t, err, "go away", "not the user's fault", want)
	}
}
