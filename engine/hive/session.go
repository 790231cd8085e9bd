package hive

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// sparkServerName is what Spark Thrift Server and Kyuubi's Spark engine both call themselves.
const sparkServerName = "Spark SQL"

// session is the pool.BackendSession: a user's session on one server.
//
// A server ends a session when the connection that opened it drops, so no call is ever cut short:
// a caller that gives up leaves it running in a goroutine. Close ends those and waits for them.
type session struct {
	*connector
	endpoint thrift.Endpoint
	conns    *connections
	handle   *tcli.TSessionHandle
	// serverName is nil until the server has been asked.
	serverName atomic.Pointer[string]

	// ctx ends with the session, and calls counts the goroutines that it then ends.
	ctx   context.Context
	stop  context.CancelFunc
	calls sync.WaitGroup
}

// dial returns a session that has its first connection, and no handle yet.
func (c *connector) dial(ctx context.Context, backend string) (*session, error) {
	endpoint := c.endpointFor(backend, c.info.User)
	conns, err := newConnections(ctx, func(ctx context.Context) (*thrift.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, min(c.Timeout, pool.ConnectTimeout))
		defer cancel()
		return c.logIn(ctx, endpoint)
	})
	if refusal, isRefused := errors.AsType[*thrift.Error](err); isRefused {
		return nil, engine.Errorf(engine.Denied, "%s: %w. It was sent the user's name and no password; "+
			"if it checks passwords, the operator should give the engine a username and password", backend, refusal)
	}
	if err != nil {
		return nil, &pool.ConnectionError{Cause: err}
	}
	s := &session{connector: c, endpoint: endpoint, conns: conns}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// fetchServerName asks the server for its name, and notes it. That is the cheapest call that names the session.
func (s *session) fetchServerName(ctx context.Context) error {
	request := &tcli.TGetInfoReq{SessionHandle: s.handle, InfoType: tcli.TGetInfoType_CLI_SERVER_NAME}
	info, err := call(ctx, s, (*client).GetInfo, request)
	if err != nil {
		return markLostSession(err)
	}
	if info.InfoValue != nil {
		s.serverName.Store(new(info.InfoValue.GetStringValue()))
	}
	return nil
}

// isSpark reports whether the server is Spark, and asks it if that is not known yet.
func (s *session) isSpark(ctx context.Context) (bool, error) {
	if s.serverName.Load() == nil {
		if err := s.Ping(ctx); err != nil {
			return false, err
		}
	}
	return s.isKnownAsSpark(), nil
}

// isKnownAsSpark reports whether the server has said that it is Spark.
func (s *session) isKnownAsSpark() bool {
	name := s.serverName.Load()
	return name != nil && *name == sparkServerName
}

// Ping checks that the server still has the session. A server that only refuses to tell its name passes.
//
// It comes before each statement, to find a connection that has died while idle.
// Sent into that, a statement could not be known not to have run.
func (s *session) Ping(ctx context.Context) error {
	if s.conns.isPrimaryBroken.Load() {
		return &pool.ConnectionError{Cause: errors.New("the session's connection has dropped"), NotRun: true}
	}
	err := s.fetchServerName(ctx)
	if pool.IsConnectionError(err) || ctx.Err() != nil {
		return pool.MarkNotRun(err)
	}
	return nil
}

func (s *session) Abandon() { pool.CloseQuickly(s) }

// Close closes the session on its server, and then its connections.
func (s *session) Close(ctx context.Context) error {
	defer s.disconnect()
	_, err := call(ctx, s, (*client).CloseSession, &tcli.TCloseSessionReq{SessionHandle: s.handle})
	return err
}

// disconnect ends the calls in progress, and closes the connections.
func (s *session) disconnect() {
	s.stop()
	s.calls.Wait()
	s.conns.close()
}
