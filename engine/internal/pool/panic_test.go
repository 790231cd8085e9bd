package pool

import (
	"context"
	"log/slog"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

type panickingProbe struct{ *cluster }

func (panickingProbe) Probe(context.Context, string) error { panic("boom") }

func TestAProbeThatPanicsHasFailed(t *testing.T) {
	var log testkit.Output
	config := DefaultConfig()
	config.Backends = []string{"a:1"}
	e := New(engine.Spec{Logger: slog.New(slog.NewTextHandler(&log, nil))}, config, panickingProbe{&cluster{}})
	testkit.Fails(t, e.(engine.HealthChecker).CheckHealth(t.Context()), "a:1: panic: boom")
	testkit.Fails(t, e.(engine.Pool).Backends(t.Context())[0].Problem, "boom")
	testkit.Contains(t, log.String(), "panicked", "panickingProbe")
	testkit.Must(t, e.Close(t.Context()))
}
