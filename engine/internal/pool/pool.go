// Package pool makes one engine of several backends. It places users on them, masks those that fail,
// and moves a session to another when its own is lost.
package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// setup is what a reload replaces.
type setup struct {
	Config
	driver    Driver
	placement *placement
}

type pool struct {
	name   string
	setup  atomic.Pointer[setup]
	logger *slog.Logger

	// ctx ends with the engine, and the probers with it: one for each masked backend.
	ctx     context.Context
	stop    context.CancelFunc
	probers sync.WaitGroup

	mu sync.Mutex
	// failed holds the function that ends the prober of each backend that is masked for a failure.
	failed map[string]context.CancelFunc
	// modes has those that an admin has set, and sessions the backends that have any.
	modes    map[string]engine.BackendMode
	sessions map[string]int
}

// New returns the engine for a Config that has been checked. It calls no backend, so it starts while they are down.
func New(spec engine.Spec, config Config, driver Driver) engine.Engine {
	p := &pool{
		name: spec.Name, logger: spec.Logger,
		failed: map[string]context.CancelFunc{}, modes: map[string]engine.BackendMode{}, sessions: map[string]int{},
	}
	p.setup.Store(&setup{config, driver, newPlacement(config.Backends)})
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

func (p *pool) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	binder, err := p.setup.Load().driver.NewBinder(info)
	if err != nil {
		return nil, err
	}
	s := &session{pool: p, user: info.User, logger: p.logger.With("session", info.ID), binder: binder, rebinding: await.NewTurn()}
	s.current, err = p.bind(ctx, info.User, func(backend string) (Link, error) { return binder.Bind(ctx, backend) })
	if err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// bind tries the user's backends in turn. Masked ones come last, so a pool that is all masked still finds one that is back.
func (p *pool) bind(ctx context.Context, user string, open func(backend string) (Link, error)) (*binding, error) {
	var problems []string
	for _, backend := range p.candidates(user) {
		link, err := open(backend)
		loss, lost := errors.AsType[*Loss](err)
		switch {
		case err == nil:
			p.restore(backend)
			p.countSessions(backend, 1)
			return &binding{Link: link, backend: backend}, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !lost:
			return nil, err
		}
		p.report(backend, loss)
		problems = append(problems, fmt.Sprintf("%s (%v)", backend, loss))
	}
	if problems == nil {
		problems = []string{"an admin has drained or masked them all"}
	}
	return nil, engine.Errorf(engine.Unavailable, "No backend of the engine %s can open a session: %s", p.name, strings.Join(problems, ", "))
}

func (p *pool) candidates(user string) []string {
	var healthy, masked []string
	for _, backend := range p.setup.Load().placement.preference(user) {
		switch {
		case p.modeOf(backend) != engine.Active:
		case p.isMasked(backend):
			masked = append(masked, backend)
		default:
			healthy = append(healthy, backend)
		}
	}
	return slices.Concat(healthy, masked)
}

// report masks a backend that has failed, until a probe or a session gets through to it.
// It probes first, since one user's oversized request can fail just as a backend does.
func (p *pool) report(backend string, loss *Loss) {
	asking, stopAsking := context.WithTimeout(p.ctx, secondOpinionTime)
	defer stopAsking()
	if loss.BackendAlive || p.isMasked(backend) || p.probe(asking, backend) == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failed[backend] != nil || !slices.Contains(p.setup.Load().Backends, backend) {
		return
	}
	p.logger.Warn("backend masked", "backend", backend, "error", loss.Cause)
	ctx, cancel := context.WithCancel(p.ctx)
	p.failed[backend] = cancel
	p.probers.Go(func() {
		await.Every(ctx, p.setup.Load().MaskTime, func() {
			if p.probe(ctx, backend) == nil {
				p.restore(backend)
			}
		})
	})
}

func (p *pool) isMasked(backend string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed[backend] != nil
}

func (p *pool) restore(backend string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stopProbing := p.failed[backend]; stopProbing != nil {
		stopProbing()
		delete(p.failed, backend)
		p.logger.Info("backend restored", "backend", backend)
	}
}

func (p *pool) probe(ctx context.Context, backend string) error {
	ctx, cancel := context.WithTimeout(ctx, p.setup.Load().Timeout)
	defer cancel()
	return p.setup.Load().driver.Probe(ctx, backend)
}

// CheckHealth passes as soon as any active backend answers.
func (p *pool) CheckHealth(ctx context.Context) error {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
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
			} else {
				enough()
			}
		})
	}
	probes.Wait()
	if slices.Contains(problems, nil) {
		return nil
	}
	return engine.Errorf(engine.Unavailable, "No backend answers: %w", errors.Join(problems...))
}

func (p *pool) Close(context.Context) error {
	p.stop()
	p.probers.Wait()
	p.setup.Load().driver.Close()
	return nil
}
