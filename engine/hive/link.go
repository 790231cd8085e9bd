package hive

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// link is a session on one server. A server ends a session when the connection that opened it drops,
// so no call is ever cut short: a caller that gives up leaves it running. Each connection costs the server
// a thread, so a second is opened only for a call that would have to wait for the first.
type link struct {
	*session
	endpoint thrift.Endpoint
	handle   *tcli.TSessionHandle
	// serverName is nil until the server has been asked.
	serverName atomic.Pointer[string]

	// anchor opened the session. idleAnchor holds it, and spares some others, between calls.
	anchor             *thrift.Conn
	anchorLost         atomic.Bool
	idleAnchor, spares chan *thrift.Conn

	// ctx ends with the link, and work counts its calls.
	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup
}

const maxSpares = 4

func (s *session) dial(ctx context.Context, backend string) (*link, error) {
	l := &link{session: s, endpoint: s.endpoint(backend, s.info.User), idleAnchor: make(chan *thrift.Conn, 1), spares: make(chan *thrift.Conn, maxSpares)}
	var err error
	if l.anchor, err = l.connect(ctx); err != nil {
		if refusal, refused := errors.AsType[*thrift.Error](err); refused {
			return nil, engine.Errorf(engine.Denied, "%s: %w. It was sent the user's name and no password; "+
				"if it checks passwords, the operator should give the engine a username and password", backend, refusal)
		}
		return nil, &pool.Loss{Cause: err}
	}
	l.idleAnchor <- l.anchor
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l, nil
}

func (l *link) connect(ctx context.Context) (*thrift.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, min(l.Timeout, pool.ConnectTimeout))
	defer cancel()
	return l.logIn(ctx, l.endpoint)
}

func (l *link) take(ctx context.Context) (*thrift.Conn, error) {
	for _, idle := range []chan *thrift.Conn{l.idleAnchor, l.spares} {
		select {
		case conn := <-idle:
			return conn, nil
		default:
		}
	}
	if conn, err := l.connect(ctx); err == nil {
		return conn, nil
	}
	// The server may be out of threads. If it is gone, the anchor will tell.
	select {
	case conn := <-l.idleAnchor:
		return conn, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// putBack keeps even a broken anchor, so that every later call fails at once.
func (l *link) putBack(conn *thrift.Conn, broken bool) {
	if conn == l.anchor {
		l.anchorLost.Store(broken)
		l.idleAnchor <- conn
		return
	} else if broken {
		return
	}
	select {
	case l.spares <- conn:
	default:
		_ = conn.Close()
	}
}

func (l *link) dropSpares() {
	for {
		select {
		case conn := <-l.spares:
			_ = conn.Close()
		default:
			return
		}
	}
}

func (l *link) hangUp() {
	l.stop()
	l.work.Wait()
	l.dropSpares()
	_ = l.anchor.Close()
}

type reply interface{ GetStatus() *tcli.TStatus }

// method is a method expression of the generated client.
type method[Q any, R reply] = func(*tcli.TCLIServiceClient, context.Context, Q) (R, error)

// exchange makes a call that lasts as long as the server takes, unless the link ends or the server falls silent.
func exchange[Q any, R reply](l *link, send method[Q, R], request Q) (answer R, err error) {
	ctx, abort := context.WithCancelCause(l.ctx)
	defer abort(nil)
	l.work.Go(func() {
		await.Every(ctx, l.silenceInterval(), func() {
			if err := l.checkSilence(ctx, l.endpoint.Address); err != nil {
				abort(err)
			}
		})
	})
	conn, err := l.take(ctx)
	if err == nil {
		defer func() { l.putBack(conn, pool.IsLoss(err)) }()
		answer, err = send(tcli.NewTCLIServiceClient(conn), ctx, request)
	}
	if err = failureOf(answer, err); pool.IsLoss(err) && ctx.Err() != nil {
		err = &pool.Loss{Cause: context.Cause(ctx)}
	}
	return answer, err
}

// failureOf folds a reply's status into the call's error.
func failureOf(answer reply, err error) error {
	if _, answered := errors.AsType[apache.TApplicationException](err); answered {
		return engine.Errorf(engine.Internal, "The backend failed: %w", err)
	} else if err != nil {
		return &pool.Loss{Cause: pool.ExplainTLS(err)}
	}
	if status := answer.GetStatus(); status.StatusCode >= tcli.TStatusCode_ERROR_STATUS {
		return upstreamError(status.GetSqlState(), status.GetErrorCode(), status.GetErrorMessage())
	}
	return nil
}

// call is exchange for a caller that may give up.
func call[Q any, R reply](ctx context.Context, l *link, send method[Q, R], request Q) (answer R, err error) {
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	return await.Detached(ctx, &l.work, 0, func() (R, error) { return exchange(l, send, request) }, nil)
}
