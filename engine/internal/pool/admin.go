package pool

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
)

// Backends probes every backend and describes it.
// One that has left the configuration is listed too, as draining, while it has sessions.
func (p *pool) Backends(ctx context.Context) []engine.Backend {
	addresses := p.addresses()
	problems := make([]error, len(addresses))
	var probes sync.WaitGroup
	for i, address := range addresses {
		probes.Go(func() { problems[i] = p.probe(ctx, address) })
	}
	probes.Wait()

	backends := make([]engine.Backend, len(addresses))
	for i, address := range addresses {
		backends[i] = engine.Backend{
			Address:  address,
			Mode:     p.modeOf(address),
			Problem:  problems[i],
			Sessions: p.sessionCount(address),
		}
	}
	return backends
}

// addresses returns the backends that are configured or have sessions, in order.
func (p *pool) addresses() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	addresses := slices.Concat(p.setup.Load().Backends, slices.Collect(maps.Keys(p.sessions)))
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// modeOf returns the mode that an admin has set, or else the one that follows from the configuration.
func (p *pool) modeOf(backend string) engine.BackendMode {
	p.mu.Lock()
	defer p.mu.Unlock()
	if mode, isSet := p.modes[backend]; isSet {
		return mode
	}
	if !p.isConfigured(backend) {
		return engine.Draining
	}
	return engine.Active
}

// SetMode drains, masks or restores a backend. Sessions leave a masked one at their next call.
func (p *pool) SetMode(backend string, mode engine.BackendMode) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isConfigured(backend) && p.sessions[backend] == 0 {
		return engine.Errorf(engine.NotFound, "The engine %s has no backend %.200q", p.name, backend)
	}
	if mode == engine.Active {
		delete(p.modes, backend)
	} else {
		p.modes[backend] = mode
	}
	return nil
}

// Adopt takes over the configuration and the driver of next, which a reload has started.
// It keeps the modes of the backends that stay or have sessions. An open session keeps the driver that it began with.
func (p *pool) Adopt(next engine.Engine) {
	adopted := next.(*pool).setup.Load()
	previous := p.setup.Swap(adopted)
	previous.driver.Close()

	p.mu.Lock()
	defer p.mu.Unlock()
	for backend := range p.modes {
		if !slices.Contains(adopted.Backends, backend) && p.sessions[backend] == 0 {
			delete(p.modes, backend)
		}
	}
	for backend, stopProber := range p.failed {
		if !slices.Contains(adopted.Backends, backend) {
			stopProber()
			delete(p.failed, backend)
		}
	}
}
