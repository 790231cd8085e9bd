package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/session"
)

const (
	// healthLifetime keeps scrapes and open consoles from adding up to a load on the backends.
	healthLifetime = 3 * time.Second
	// probeTimeout is well within a scrape's usual ten seconds.
	probeTimeout = 3 * time.Second
)

// healthCache asks the engines only when somebody wants to know.
type healthCache struct {
	stale atomic.Bool

	mu      sync.Mutex
	engines []adminapi.Engine
	asked   time.Time
}

func (h *healthCache) forget() { h.stale.Store(true) }

// engineHealth is sorted by name. It waits for at most two rounds of probes, and the caller must not change what it returns.
func (s *Server) engineHealth() []adminapi.Engine {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.stale.Swap(false) && time.Since(h.asked) < healthLifetime {
		return h.engines
	}
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	h.engines = make([]adminapi.Engine, len(s.engines))
	var probes sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(s.engines)) {
		probes.Go(func() { h.engines[i] = probeEngine(ctx, name, s.engines[name]) })
	}
	probes.Wait()
	h.asked = time.Now()
	return h.engines
}

func probeEngine(ctx context.Context, name string, e session.Engine) adminapi.Engine {
	described := adminapi.Engine{Name: name, Type: e.Type}
	var problem error
	switch checked := e.Engine.(type) {
	case engine.Pool:
		problem = errors.New("no active backend answers")
		for _, b := range checked.Backends(ctx) {
			described.Backends = append(described.Backends,
				adminapi.Backend{Address: b.Address, Mode: string(b.Mode), Healthy: b.Problem == nil, Problem: textOf(b.Problem), Sessions: b.Sessions})
			if b.Problem == nil && b.Mode == engine.Active {
				problem = nil
			}
		}
	case engine.HealthChecker:
		problem = checked.CheckHealth(ctx)
	}
	described.Healthy, described.Problem = problem == nil, textOf(problem)
	return described
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return redact.Text(err.Error())
}
