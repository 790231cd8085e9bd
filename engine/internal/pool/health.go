package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// reportFailure masks a backend that has failed, until a probe or a session gets through to it.
// It probes the backend first, since one user's oversized request can fail just as a backend does.
func (p *pool) reportFailure(backend string, failure *ConnectionError) {
	if failure.BackendAlive || p.hasFailed(backend) {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, recheckTimeout)
	defer cancel()
	if err := p.probe(ctx, backend); err != nil {
		p.markFailed(backend, failure.Cause)
	}
}

// markFailed masks a backend and starts its prober, unless it has one or has left the configuration.
func (p *pool) markFailed(backend string, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failed[backend] != nil || !p.isConfigured(backend) {
		return
	}
	p.logger.Warn("backend masked", "backend", backend, "error", cause)
	ctx, stopProber := context.WithCancel(p.ctx)
	p.failed[backend] = stopProber
	p.probers.Go(func() {
		await.Every(ctx, p.setup.Load().MaskTime, func() {
			if err := p.probe(ctx, backend); err == nil {
				p.clearFailure(backend)
			}
		})
	})
}

// hasFailed reports whether the backend is masked for a failure. An admin's mask is a mode; see modeOf.
func (p *pool) hasFailed(backend string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed[backend] != nil
}

// clearFailure takes back markFailed, for a backend that has answered.
func (p *pool) clearFailure(backend string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stopProber := p.failed[backend]
	if stopProber == nil {
		return
	}
	stopProber()
	delete(p.failed, backend)
	p.logger.Info("backend restored", "backend", backend)
}

// probe checks that a backend answers within the configured timeout. Most probes run on goroutines of their own,
// so a panic counts as a failure.
func (p *pool) probe(ctx context.Context, backend string) error {
	ctx, cancel := context.WithTimeout(ctx, p.setup.Load().Timeout)
	defer cancel()
	return panics.CatchAndLog(p.logger, func() error { return p.setup.Load().driver.Probe(ctx, backend) })
}

// CheckHealth probes all active backends at once, and passes as soon as any of them answers.
func (p *pool) CheckHealth(ctx context.Context) error {
	ctx, stopProbes := context.WithCancel(ctx)
	defer stopProbes()
	backends := p.candidates("")
	if len(backends) == 0 {
		return engine.Errorf(engine.Unavailable, "An admin has drained or masked every backend")
	}
	problems := make([]error, len(backends))
	var probes sync.WaitGroup
	for i, backend := range backends {
		probes.Go(func() {
			if err := p.probe(ctx, backend); err != nil {
				problems[i] = fmt.Errorf("%s: %w", backend, err)
				return
			}
			stopProbes()
		})
	}
	probes.Wait()
	if slices.Contains(problems, nil) {
		return nil
	}
	return engine.Errorf(engine.Unavailable, "No backend answers: %w", errors.Join(problems...))
}
