package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
)

// Client is one connection's view of the manager. A session is not tied to a client: any client of its owner
// that has its handle may use it. The manager only tracks who does, to clean up after one that dies.
type Client struct {
	// User is who has logged in. It is empty only where no login is checked, and a handle's secret is then enough.
	User string

	manager *Manager
	address string
	// sessions is guarded by Manager.mu.
	// It is nil for a visitor.
	sessions map[*Session]struct{}
	// read has the operations that a visitor's call has waited for or fetched.
	read []*Operation
}

// betweenCalls stands among an operation's readers for a visitor that is expected back.
var betweenCalls = new(Client)

// Visit registers a single call from address, by a client whose connections say nothing of its life:
// over HTTP some open one for each call. Leave must follow.
func (m *Manager) Visit(address string) *Client { return &Client{manager: m, address: address} }

func (c *Client) isVisitor() bool { return c.sessions == nil }

// Leave ends a visit. If the client hung up in the middle of it, that counts as Disconnect for the work that it waited for.
func (c *Client) Leave(hungUp bool) {
	for _, o := range c.read {
		if hungUp {
			o.abandon(c, betweenCalls)
		} else {
			o.replaceReader(c, betweenCalls)
		}
	}
}

// Connect registers a connection from address.
func (m *Manager) Connect(address string) *Client {
	return &Client{manager: m, address: address, sessions: map[*Session]struct{}{}}
}

// Login is what an OpenSession call says.
type Login struct {
	User   string
	Groups []string
	// Interface is for the audit log.
	Interface string
	// IdleTimeout, unless it is zero, shortens the server's.
	IdleTimeout time.Duration
	// Protocol is kept for the caller, which shapes its replies by it.
	Protocol int
	// Configuration has its keys as the client sent them.
	Configuration map[string]string
}

// Open starts a session.
func (c *Client) Open(ctx context.Context, login Login) (*Session, error) {
	s := newSession(c.manager, login, c.address)
	event := audit.Event{Kind: audit.SessionOpened, Client: c.address, Interface: login.Interface}
	err := s.withoutSecrets(c.start(ctx, s, login))
	event.Engine = s.loginSettings.engine
	if s.record(event, err); err != nil {
		return nil, err
	}
	s.logger.Info("session opened", "client", c.address, "engine", s.loginSettings.engine, "login", login.User, "name", s.name)
	return s, nil
}

func (c *Client) start(ctx context.Context, s *Session, login Login) error {
	if err := s.enter(ctx, login); err != nil {
		return err
	}
	defer s.idle.hold()()
	c.attach(s)
	err := s.begin(ctx, c)
	if err != nil {
		// The client may try again at once, and must find its place free.
		s.end(s.withoutSecrets(err))
		_ = wait(ctx, s.done)
	}
	s.opened.Store(err == nil)
	return err
}

// Session finds a session. The call counts as activity.
func (c *Client) Session(handle Handle) (*Session, error) {
	c.manager.mu.RLock()
	s := c.manager.sessions[handle.ID]
	c.manager.mu.RUnlock()
	if s == nil || !s.handle.grants(handle) {
		return nil, fmt.Errorf("Invalid SessionHandle %s: %w", handle, ErrInvalidHandle)
	}
	if err := c.checkOwner(s, ""); err != nil {
		return nil, err
	}
	c.attach(s)
	s.idle.touch()
	return s, nil
}

// Operation finds an operation. The call counts as activity, for its session too.
func (c *Client) Operation(handle Handle) (*Operation, error) {
	c.manager.mu.RLock()
	o := c.manager.operations[handle.ID]
	c.manager.mu.RUnlock()
	if o == nil || !o.handle.grants(handle) {
		return nil, fmt.Errorf("Invalid OperationHandle %s: %w", handle, ErrInvalidHandle)
	}
	if err := c.checkOwner(o.session, o.id); err != nil {
		return nil, err
	}
	c.attach(o.session)
	o.session.idle.touch()
	o.idle.touch()
	return o, nil
}

func (c *Client) checkOwner(s *Session, operation string) error {
	if c.User == "" || c.User == s.owner {
		return nil
	}
	c.manager.options().Audit.Record(audit.Event{
		Kind: audit.Handle, Outcome: audit.Refused, User: c.User, Client: c.address, Session: s.info.ID, Operation: operation, Reason: "it belongs to " + s.owner,
	})
	return engine.Errorf(engine.Denied, "The handle belongs to another user")
}

func (c *Client) attach(s *Session) {
	m := c.manager
	m.mu.RLock()
	_, attached := c.sessions[s]
	attached = attached || c.isVisitor() && s.visited
	m.mu.RUnlock()
	if attached {
		return
	}
	m.locked(func() {
		switch {
		case m.sessions[s.handle.ID] != s:
			return
		case c.isVisitor():
			s.visited = true
		default:
			c.sessions[s], s.clients[c] = struct{}{}, struct{}{}
		}
		s.idle.setTimeout(s.lifetime.idle)
	})
}

// Disconnect stops the work that only this client was reading, unless another takes it over within a moment.
func (c *Client) Disconnect() {
	m := c.manager
	var sessions []*Session
	m.locked(func() {
		sessions = slices.Collect(maps.Keys(c.sessions))
		for _, s := range sessions {
			delete(s.clients, c)
			if len(s.clients) == 0 && !s.visited && s.lifetime.disconnected > 0 {
				s.idle.setTimeout(s.lifetime.disconnected)
			}
		}
		clear(c.sessions)
	})
	for _, s := range sessions {
		for _, o := range s.openOperations() {
			o.abandon(c)
		}
	}
}
