package runtime

import (
	"context"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// Session is a client's connections to a Database. Its methods may be called at the same time.
//
// Each open result gets a connection of its own, on which the search path and the time zone are replayed.
// A transaction, a temporary object or a variable of DuckDB's cannot be replayed, so it pins the session to the
// connection that holds it: a transaction until it ends, and the others for good.
type Session struct {
	// SetUp, if it is set before the first statement, runs on each connection that the session opens.
	SetUp func(ctx context.Context, conn *duck.Conn) error
	// Guard checks by the user's rights the SQL that the runtime takes from a stream's definition. The front end sets it.
	Guard func(ctx context.Context, script Script) error

	db   *Database
	user string
	// clusters show only the topics that the user may use.
	clusters stream.Clusters
	// definitions has a lock of its own.
	definitions definitionCache

	mu    sync.Mutex
	state connectionState
	// idle is kept for the next statement. Both it and pinned may be nil.
	idle, pinned *connection
	// transaction is nil outside of one.
	transaction    *transaction
	hasTemporaries bool
	// staleSnapshots counts the transactions that could not see DDL which other sessions ran meanwhile.
	staleSnapshots int64
}

// NewSession returns a session that reaches Kafka through clusters. It opens no connection yet.
func (db *Database) NewSession(user string, clusters stream.Clusters) *Session {
	return &Session{db: db, user: strings.ToValidUTF8(user, "\uFFFD"), clusters: clusters, state: initialState}
}

// heldConnection is one statement's hold on a connection, from acquire until release.
// It is no lock: on a pinned session, several statements hold the same connection.
type heldConnection struct {
	session *Session
	conn    *connection
	// state is the session's when the statement began.
	state connectionState
}

// acquire takes the pinned connection, or else the idle one, or else a new one. pin makes it the pinned one.
func (s *Session) acquire(ctx context.Context, pin bool) (*heldConnection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := s.pinned
	if conn == nil {
		conn = s.idle
		s.idle = nil
	}
	if conn == nil {
		var err error
		conn, err = s.connect(ctx)
		if err != nil {
			return nil, err
		}
	}
	if pin {
		s.pinned = conn
	}
	conn.holders++
	return &heldConnection{session: s, conn: conn, state: s.state}, nil
}

func (s *Session) connect(ctx context.Context) (*connection, error) {
	conn, err := s.db.connect(ctx, s.user)
	if err != nil || s.SetUp == nil {
		return conn, err
	}
	if err := s.SetUp(ctx, conn.Conn); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

// use runs work with the connection locked, and in the statement's state.
func (h *heldConnection) use(ctx context.Context, work func() error) error {
	return h.conn.use(ctx, h.state, work)
}

// isInTransaction reports whether this connection is the one that has the session's transaction.
func (h *heldConnection) isInTransaction() bool {
	h.session.mu.Lock()
	defer h.session.mu.Unlock()
	return h.session.transaction != nil && h.conn == h.session.pinned
}

// isPinned reports whether the session's other statements may use this connection too.
func (h *heldConnection) isPinned() bool {
	h.session.mu.Lock()
	defer h.session.mu.Unlock()
	return h.conn == h.session.pinned
}

// cleanUp runs work with the connection locked: at once, unless other statements may be using it.
// The work is not cancelled with ctx.
func (h *heldConnection) cleanUp(ctx context.Context, work func(ctx context.Context)) {
	ctx = context.WithoutCancel(ctx)
	h.conn.atNextUse(func() { work(ctx) })
	if !h.isPinned() {
		_ = h.conn.use(ctx, connectionState{}, func() error { return nil }) // It has nothing to wait for.
	}
}

// release gives the connection back. Once nothing needs it, it becomes the idle one, or is closed.
func (h *heldConnection) release() {
	s := h.session
	s.mu.Lock()
	defer s.mu.Unlock()
	h.conn.holders--
	if h.conn.holders > 0 {
		return
	}
	if h.conn == s.pinned {
		if s.transaction != nil || s.hasTemporaries {
			return
		}
		s.pinned = nil
	}
	if s.idle == nil {
		s.idle = h.conn
	} else {
		h.conn.close()
	}
}

// WithConnection runs work that leaves no result open. It sees what the session's statements see.
func (s *Session) WithConnection(ctx context.Context, work func(conn *duck.Conn) error) error {
	held, err := s.acquire(ctx, false)
	if err != nil {
		return err
	}
	defer held.release()
	return held.use(ctx, func() error { return work(held.conn.Conn) })
}

// Strings runs a query of the engine's own, whose result is small, and returns each value as text.
func (s *Session) Strings(ctx context.Context, sql string) (rows [][]string, err error) {
	err = s.WithConnection(ctx, func(conn *duck.Conn) error {
		rows, err = conn.Strings(ctx, sql)
		return err
	})
	return rows, err
}

// Close closes the session's connections, which rolls back its transaction. Its results must have been closed.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range []*connection{s.idle, s.pinned} {
		if conn != nil {
			conn.close()
		}
	}
	s.idle, s.pinned = nil, nil
}
