package session

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

// closeTimeout bounds an engine's Close, which runs after the work's own context has ended.
const closeTimeout = 30 * time.Second

var (
	errSessionClosed  = engine.Errorf(engine.Cancelled, "The session was closed")
	errSessionExpired = engine.Errorf(engine.Cancelled, "The session expired")
)

// Session is one user's settings, engine sessions and operations.
type Session struct {
	manager *Manager
	handle  Handle
	info    engine.SessionInfo
	// owner has logged in, from address. user is the same unless the owner acts for another.
	owner, address, via string
	user                atomic.Pointer[access.User]
	// These are from the login and the directory, without the policy's own.
	ownerGroups, actedGroups []string
	secrets                  redact.Known
	started                  time.Time
	opened                   atomic.Bool
	// name is the client's label for the session.
	name string
	// loginSettings are the settings that the session began with.
	loginSettings settings
	// loginNote waits for the log of the first statement.
	loginNote atomic.Pointer[string]
	protocol  int
	logger    *slog.Logger
	idle      idleTimer
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// work counts the goroutines that may be inside an engine. done closes after them and the engine sessions.
	work sync.WaitGroup
	done chan struct{}
	// opening lets one engine session be opened at a time.
	opening  chan struct{}
	lifetime lifetime
	// clients and visited, which means that a visitor has used it, are guarded by Manager.mu.
	clients map[*Client]struct{}
	visited bool

	mu         sync.Mutex
	ended      bool
	settings   settings
	backends   map[string]engine.Session
	operations map[*Operation]struct{}
}

func newSession(m *Manager, login Login, address string) *Session {
	handle := newHandle()
	return &Session{
		manager:     m,
		handle:      handle,
		info:        engine.SessionInfo{ID: handle.String(), User: login.User},
		owner:       login.User,
		via:         login.Interface,
		ownerGroups: login.Groups,
		address:     address,
		started:     time.Now(),
		protocol:    login.Protocol,
		done:        make(chan struct{}),
		opening:     make(chan struct{}, 1),
		clients:     map[*Client]struct{}{},
		lifetime:    lifetime{shorter(m.options().SessionIdleTimeout, login.IdleTimeout), m.options().OperationIdleTimeout, m.options().DisconnectedTimeout},
		backends:    map[string]engine.Session{},
		operations:  map[*Operation]struct{}{},
	}
}

// enter reads the login, and gives the session its place in the manager.
func (s *Session) enter(ctx context.Context, login Login) (err error) {
	m, policy := s.manager, s.manager.options().Policy
	s.secrets.LearnSettings(login.Configuration)
	if err := readConfiguration(&s.info, login.Configuration); err != nil {
		return err
	}
	if err := s.takeUser(ctx, login); err != nil {
		return err
	}
	if err := cmp.Or(s.checkLocks(slices.Sorted(maps.Keys(s.info.Settings))...), s.takeLoginSettings()); err != nil {
		return err
	}
	s.logger, s.settings = m.options().Logger.With("session", s.info.ID, "user", s.User()), s.defaultSettings()
	if s.info.Settings, err = s.settings.applyAll(m, s.info.Settings); err != nil {
		return err
	}
	s.loginSettings = s.settings
	if err := s.admit(); err != nil {
		return err
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.idle.expire = func() { s.end(errSessionExpired) }
	if err = m.addSession(s); err != nil {
		m.admission.Release(s.info.ID)
	} else if m.options().Policy != policy {
		s.followPolicy()
	}
	return err
}

// Handle is the session's handle.
func (s *Session) Handle() Handle { return s.handle }

// User is the name that the session was opened under.
func (s *Session) User() string { return s.info.User }

// Protocol is the one of the session's Login.
func (s *Session) Protocol() int { return s.protocol }

// Close stops the session's operations and waits until its engines have let go of it.
func (s *Session) Close(ctx context.Context) error {
	s.end(errSessionClosed)
	return wait(ctx, s.done)
}

// end starts the teardown, which the manager waits for.
func (s *Session) end(cause error) {
	s.mu.Lock()
	alreadyEnded := s.ended
	s.ended = true
	s.mu.Unlock()
	if alreadyEnded {
		return
	}
	s.manager.locked(func() {
		delete(s.manager.sessions, s.handle.ID)
		for client := range s.clients {
			delete(client.sessions, s)
		}
	})
	s.idle.stop()
	queuedFirst(s.openOperations(), func(o *Operation) { o.end(cause) })
	s.cancel(cause)
	go func() {
		defer s.manager.teardowns.Done()
		defer close(s.done)
		s.work.Wait()
		for name, backend := range s.backends {
			s.closeInEngine("session", backend.Close)
			s.manager.admission.Release(s.idOn(name))
		}
		s.manager.admission.Release(s.info.ID)
		if s.opened.Load() {
			s.record(audit.Event{Kind: audit.SessionClosed, Outcome: audit.OK, Client: s.address, Milliseconds: audit.Since(s.started)}, cause)
		}
		s.logger.Info("session closed", "reason", cause.Error())
	}()
}

func (s *Session) closeInEngine(what string, closer func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if _, err := guard(s.logger, func() (any, error) { return nil, closer(ctx) }); err != nil {
		s.logger.Warn("the engine could not close a "+what, "error", s.withoutSecrets(err))
	}
}

func (s *Session) openOperations() []*Operation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.operations))
}

// backend returns the session on the named engine, and opens it on first use.
func (s *Session) backend(ctx context.Context, name string) (engine.Session, error) {
	if err := s.checkEngine(name); err != nil {
		return nil, err
	} else if backend := s.openBackend(name); backend != nil {
		return backend, nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if backend := s.openBackend(name); backend != nil {
		return backend, nil
	}
	if err := s.beginWork(nil); err != nil {
		return nil, err
	}
	defer s.work.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	id, err := s.admitTo(name)
	if err != nil {
		return nil, err
	}
	info := s.info
	info.Settings, info.MayUseTopic = maps.Clone(info.Settings), s.topicsOn(name)
	if name != s.loginSettings.engine {
		// The database of the URL is unlikely to exist here, which would make switching impossible.
		info.Catalog, info.Database = "", ""
	}
	backend, err := guard(s.logger, func() (engine.Session, error) { return s.manager.options().Engines[name].Open(ctx, info) })
	if err != nil {
		s.manager.admission.Release(id)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backends[name] = backend
	return backend, nil
}

func (s *Session) openBackend(name string) engine.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backends[name]
}

// beginWork adds to s.work, and registers the operation if there is one, unless the session has ended.
func (s *Session) beginWork(o *Operation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errSessionClosed
	} else if s.manager.refusing.Load() {
		return errStopping
	}
	if o != nil && s.isFull() {
		return engine.Errorf(engine.Exhausted, "The session has %d operations open, which is limits.operations_per_session. Close some", len(s.operations))
	}
	s.work.Add(1)
	if o != nil {
		s.manager.lastStart.Store(&o.started)
		s.operations[o] = struct{}{}
		s.manager.locked(func() { s.manager.operations[o.handle.ID] = o })
	}
	return nil
}

func (s *Session) forget(o *Operation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.operations, o)
	s.manager.locked(func() { delete(s.manager.operations, o.handle.ID) })
}
