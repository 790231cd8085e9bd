// Package pool makes one engine of several backends. It places users on them, masks those that fail,
// and moves a session to another backend when its own is lost.
//
// To write an engine, start with [Driver], and report a backend that does not answer as a [ConnectionError].
// To follow a statement, start with session.go. health.go masks backends, and admin.go drains them.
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
)

// pool is the engine.Engine over a set of backends.
//
// Its goroutines are the probers, one for each backend that has failed. Close stops them and waits for them.
// Lock order: session.mu, then pool.mu.
type pool struct {
	name   string
	setup  atomic.Pointer[setup]
	logger *slog.Logger

	// ctx ends when the engine is closed, and the probers with it.
	ctx     context.Context
	stop    context.CancelFunc
	probers sync.WaitGroup

	mu sync.Mutex
	// failed has the backends that are masked for a failure, each with the function that stops its prober.
	failed map[string]context.CancelFunc
	// modes has the backends that an admin has drained or masked.
	modes map[string]engine.BackendMode
	// sessions counts the sessions of each backend that has any.
	sessions map[string]int
}

// setup is the part of a pool that a reload replaces.
type setup struct {
	Config
	driver    Driver
	placement *placement
}

// New returns the engine for a Config that has been checked. It calls no backend, so it starts while they are down.
func New(spec engine.Spec, config Config, driver Driver) engine.Engine {
	p := &pool{
		name:     spec.Name,
		logger:   spec.Logger,
		failed:   map[string]context.CancelFunc{},
		modes:    map[string]engine.BackendMode{},
		sessions: map[string]int{},
	}
	p.setup.Store(&setup{Config: config, driver: driver, placement: newPlacement(config.Backends)})
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Open opens a session on the first of the user's backends that answers.
func (p *pool) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	connector, err := p.setup.Load().driver.NewConnector(info)
	if err != nil {
		return nil, err
	}
	first, err := p.connect(ctx, info.User, func(backend string) (BackendSession, error) {
		return connector.Connect(ctx, backend)
	})
	if err != nil {
		return nil, err
	}
	return newSession(p, info, connector, first), nil
}

// connect calls open for one of the user's backends after another, for as long as it gets a ConnectionError.
func (p *pool) connect(
	ctx context.Context, user string, open func(backend string) (BackendSession, error),
) (*countedSession, error) {
	var problems []string
	for _, backend := range p.candidates(user) {
		opened, err := open(backend)
		if err == nil {
			p.clearFailure(backend)
			p.addSessions(backend, 1)
			return &countedSession{BackendSession: opened, backend: backend}, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		failure, ok := errors.AsType[*ConnectionError](err)
		if !ok {
			return nil, err
		}
		p.reportFailure(backend, failure)
		problems = append(problems, fmt.Sprintf("%s (%v)", backend, failure))
	}
	if problems == nil {
		problems = []string{"an admin has drained or masked them all"}
	}
	return nil, engine.Errorf(engine.Unavailable, "No backend of the engine %s can open a session: %s",
		p.name, strings.Join(problems, ", "))
}

// candidates lists the backends on which the user may open a session, best first.
// Those that have failed come last, so that a pool in which all have failed still finds one that is back.
func (p *pool) candidates(user string) []string {
	var healthy, failed []string
	for _, backend := range p.setup.Load().placement.preference(user) {
		if p.modeOf(backend) != engine.Active {
			continue
		}
		if p.hasFailed(backend) {
			failed = append(failed, backend)
		} else {
			healthy = append(healthy, backend)
		}
	}
	return slices.Concat(healthy, failed)
}

// isConfigured reports whether the latest configuration names the backend.
func (p *pool) isConfigured(backend string) bool {
	return slices.Contains(p.setup.Load().Backends, backend)
}

// addSessions changes a backend's count of sessions by delta.
func (p *pool) addSessions(backend string, delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[backend] += delta
	if p.sessions[backend] == 0 {
		delete(p.sessions, backend)
	}
}

func (p *pool) sessionCount(backend string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sessions[backend]
}

// Close stops the probers and closes the driver.
func (p *pool) Close(context.Context) error {
	p.stop()
	p.probers.Wait()
	p.setup.Load().driver.Close()
	return nil
}
