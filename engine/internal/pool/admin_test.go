package pool

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func placeOfNewSession(t *testing.T, e engine.Engine) string {
	return enginekit.Open(t, e, engine.SessionInfo{User: "ada"}).Run("where")
}

func TestDrainingKeepsSessionsAndMaskingMovesThem(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, e engine.Engine, ada *enginekit.User) {
		p := e.(engine.Pool)
		testkit.Fails(t, p.SetMode("z:1", engine.Masked), "has no backend")
		testkit.Must(t, p.SetMode("c:1", engine.Draining))
		testkit.Equal(t, ada.Run("where")+placeOfNewSession(t, e), "c:1b:1")

		open := ada.Start("where")
		testkit.Must(t, p.SetMode("c:1", engine.Masked))
		testkit.Equal(t, ada.Run("where"), "c:1")
		testkit.Must(t, open.Close(t.Context()))
		testkit.Equal(t, ada.Run("where"), "b:1")
		testkit.Contains(t, ada.Log.String(), "an admin has masked")
		c.down.Store("a:1", true)
		testkit.Equal(t, fmt.Sprint(p.Backends(t.Context()), c.sessions.Load()),
			"[{a:1 active it is down 0} {b:1 active <nil> 2} {c:1 masked <nil> 0}] 2")

		testkit.Must(t, p.SetMode("a:1", engine.Masked))
		testkit.Must(t, p.SetMode("b:1", engine.Masked))
		_, err := e.Open(t.Context(), engine.SessionInfo{})
		testkit.Fails(t, err, "drained or masked them all")
		testkit.Fails(t, e.(engine.HealthChecker).CheckHealth(t.Context()), "drained or masked")
		testkit.Equal(t, ada.Run("where"), "b:1")
		testkit.Must(t, p.SetMode("c:1", engine.Active))
		testkit.Equal(t, placeOfNewSession(t, e), "c:1")
	})
}

func TestANewConfigurationLeavesOpenSessionsWhereTheyAre(t *testing.T) {
	withPool(t, func(t *testing.T, c *cluster, e engine.Engine, ada *enginekit.User) {
		p, config := e.(engine.Pool), DefaultConfig()
		testkit.Must(t, p.SetMode("a:1", engine.Draining))
		config.Backends = []string{"a:1", "d:1"}
		next := New(engine.Spec{Logger: slog.New(slog.DiscardHandler)}, config, c)
		p.Adopt(next)
		testkit.Must(t, next.Close(t.Context()))
		testkit.Equal(t, ada.Run("where")+placeOfNewSession(t, e), "c:1d:1")
		testkit.Equal(t, fmt.Sprint(p.Backends(t.Context())),
			"[{a:1 draining <nil> 0} {c:1 draining <nil> 1} {d:1 active <nil> 1}]")
		c.down.Store("c:1", true)
		testkit.Equal(t, ada.Run("where"), "d:1")
		testkit.Equal(t, len(p.Backends(t.Context())), 2)
	})
}
