package duckdb

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// session gives each open result a connection of its own, and replays its state there.
// A transaction, a temporary object or a variable cannot be replayed: during the first, and for good after the others,
// all its statements share the connection that holds it.
type session struct {
	engine  *embedded
	user    string
	isAdmin bool
	// clusters show only the topics that the user may use.
	clusters stream.Clusters
	// closed may be nil.
	closed func()
	// RESET goes back to these.
	loginZone      string
	loginVariables map[string]string

	mu    sync.Mutex
	state connectionState
	// variables are Hive's, for ${name}.
	variables map[string]string
	// idle is kept for the next statement.
	idle, pinned                  *connection
	inTransaction, hasTemporaries bool
}

// lease is a statement's hold on a connection, with the session's state when it began.
type lease struct {
	session *session
	conn    *connection
	state   connectionState
}

func (s *session) lease(ctx context.Context, pin bool) (*lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := s.pinned
	if conn == nil {
		conn, s.idle = s.idle, nil
	}
	if conn == nil {
		var err error
		if conn, err = s.engine.connect(ctx, s.user); err != nil {
			return nil, err
		}
	}
	if pin {
		s.pinned = conn
	}
	conn.users++
	return &lease{session: s, conn: conn, state: s.state}, nil
}

func (l *lease) use(ctx context.Context, work func() error) error {
	return l.conn.use(ctx, l.state, work)
}

func (l *lease) isInTransaction() bool {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	return l.session.inTransaction && l.conn == l.session.pinned
}

func (l *lease) release() {
	s := l.session
	s.mu.Lock()
	defer s.mu.Unlock()
	l.conn.users--
	if l.conn == s.pinned && !s.inTransaction && !s.hasTemporaries && l.conn.users == 0 {
		s.pinned = nil
	}
	switch {
	case l.conn == s.pinned || l.conn.users > 0:
	case s.idle == nil:
		s.idle = l.conn
	default:
		l.conn.close()
	}
}

// withConnection runs work that leaves no result open.
func (s *session) withConnection(ctx context.Context, work func(conn *connection) error) error {
	l, err := s.lease(ctx, false)
	if err != nil {
		return err
	}
	defer l.release()
	return l.use(ctx, func() error { return work(l.conn) })
}

// lookUp runs a query of our own, whose result is small.
func (s *session) lookUp(ctx context.Context, sql string) (rows [][]string, err error) {
	err = s.withConnection(ctx, func(conn *connection) error {
		rows, err = conn.Strings(ctx, sql)
		return err
	})
	return rows, err
}

// changeState runs a USE, SET or RESET, and reads back what DuckDB made of it.
// It does not replay the state first, since the current database may be one that has been dropped.
func (s *session) changeState(ctx context.Context, sql string, changesZone bool) error {
	l, err := s.lease(ctx, false)
	if err != nil {
		return err
	}
	defer l.release()
	return l.conn.use(ctx, connectionState{}, func() error {
		if err := l.conn.Exec(ctx, sql); err != nil {
			return err
		}
		rows, err := l.conn.Strings(context.WithoutCancel(ctx), "SELECT current_setting('search_path'), current_setting('TimeZone')")
		if err != nil {
			return err
		}
		l.conn.state = connectionState{searchPath: rows[0][0], timeZone: rows[0][1]}
		// DuckDB knows more names than Go, which has to format the timestamps.
		if _, err := time.LoadLocation(l.conn.state.timeZone); changesZone && err != nil {
			return engine.Errorf(engine.Invalid, "The time zone %q is not an IANA name such as 'Europe/Paris'", l.conn.state.timeZone)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if changesZone {
			s.state.timeZone = l.conn.state.timeZone
		} else {
			s.state.searchPath = cmp.Or(l.conn.state.searchPath, initialState.searchPath)
		}
		return nil
	})
}

func (s *session) isInTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inTransaction
}

func (s *session) Close(context.Context) error {
	if s.closed != nil {
		defer s.closed()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range []*connection{s.idle, s.pinned} {
		if conn != nil {
			conn.close()
		}
	}
	s.idle, s.pinned = nil, nil
	return nil
}
