// Package session owns sessions and their operations: handles, states, settings, timeouts and expiry.
//
// Contexts nest: a session's holds its operations'. A call's context only bounds that call's wait.
// Cancelling a context starts the teardown, and the owner one level up waits for it.
// Lock order: Session.mu, Operation.mu, Manager.mu, and then those of admission and fetch. None is held across a call into an engine.
package session

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/session/internal/admission"
)

// ErrInvalidHandle is wrapped by the error for a handle that is unknown, closed, expired or forged.
var ErrInvalidHandle = errors.New("it was closed or has expired")

// Handle names a session or an operation. ID may be shown; Secret is what grants access.
type Handle struct {
	ID, Secret [16]byte
}

func newHandle() Handle {
	var h Handle
	_, _ = rand.Read(h.ID[:]) // It never fails.
	_, _ = rand.Read(h.Secret[:])
	return h
}

// String is the ID, spelled as a UUID.
func (h Handle) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", h.ID[:4], h.ID[4:6], h.ID[6:8], h.ID[8:10], h.ID[10:])
}

func (h Handle) grants(other Handle) bool {
	return subtle.ConstantTimeCompare(h.Secret[:], other.Secret[:]) == 1
}

// Engine is a configured engine.
type Engine struct {
	engine.Engine
	Type string
}

// Options configure a Manager. A zero duration turns its timeout off.
type Options struct {
	// Engines are keyed by name. The caller closes them after the Manager.
	Engines       map[string]Engine
	DefaultEngine string
	// UserEngines replaces DefaultEngine for the users that it names.
	UserEngines  map[string]string
	Dialect      engine.Dialect
	Budget       *fetch.Budget
	FetchTimeout time.Duration
	RowCap       int64
	Rewind       int64
	Limits       Limits

	SessionIdleTimeout   time.Duration
	OperationIdleTimeout time.Duration
	// DisconnectedTimeout replaces SessionIdleTimeout while no connection that has used the session is open.
	DisconnectedTimeout time.Duration

	// Policy, LookUp, Audit and Observer may be nil. LookUp finds a user whom another acts for.
	Policy   *access.Policy
	LookUp   func(ctx context.Context, user string) (name string, groups []string, err error)
	Audit    *audit.Log
	Observer Observer

	Logger *slog.Logger
}

// Manager finds sessions and operations by their handles.
type Manager struct {
	current   atomic.Pointer[Options]
	admission *admission.Controller
	running   atomic.Int64
	meters    meters
	// lastStart is when a session or an operation last began. refusing means that none may any more.
	lastStart atomic.Pointer[time.Time]
	refusing  atomic.Bool
	// teardowns counts the sessions that have not finished closing.
	teardowns sync.WaitGroup

	mu         sync.RWMutex
	closed     bool
	sessions   map[[16]byte]*Session
	operations map[[16]byte]*Operation
}

// NewManager returns a manager with no sessions.
func NewManager(options Options) *Manager {
	m := &Manager{
		admission: admission.New(0, 0),
		sessions:  map[[16]byte]*Session{}, operations: map[[16]byte]*Operation{},
		meters: meters{streams: map[streamKey]*streamTotals{}, ends: map[*Operation][]func(){}},
	}
	m.lastStart.Store(new(time.Time))
	m.Reconfigure(options)
	return m
}

// Stats are the manager's gauges.
type Stats struct {
	Sessions, Operations int
	// Running counts the operations that occupy an engine, and Queued those that wait to.
	Running, Queued int
	// Reserved is the bytes of the minimum buffers that have been promised.
	Reserved int64
}

// Stats returns the current counts.
func (m *Manager) Stats() Stats {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return Stats{
		Sessions: len(m.sessions), Operations: len(m.operations), Running: int(m.running.Load()),
		Queued: m.admission.Waiting(), Reserved: m.admission.Used(bufferMemory),
	}
}

// Close ends every session and waits for their work to stop.
func (m *Manager) Close(ctx context.Context) error {
	m.mu.Lock()
	m.closed = true
	sessions := slices.Collect(maps.Values(m.sessions))
	m.mu.Unlock()
	for _, s := range sessions {
		s.end(errStopping)
	}
	stopped := make(chan struct{})
	go func() {
		m.teardowns.Wait()
		close(stopped)
	}()
	return wait(ctx, stopped)
}

func (m *Manager) addSession(s *Session) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return errStopping
	}
	m.teardowns.Add(1)
	m.lastStart.Store(&s.started)
	m.sessions[s.handle.ID] = s
	return nil
}

func (m *Manager) locked(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
