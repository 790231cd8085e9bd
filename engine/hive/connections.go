package hive

import (
	"context"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/thrift"
)

// maxSpares is how many idle connections a session keeps beside its primary one.
const maxSpares = 4

// connections are those of one session, each of which carries one call at a time.
// Each costs the server a thread, so a spare one is opened only for a call that would have to wait.
type connections struct {
	dial func(context.Context) (*thrift.Conn, error)
	// primary opened the session, which the server ends when that connection drops.
	primary         *thrift.Conn
	isPrimaryBroken atomic.Bool
	// idlePrimary and idleSpares hold the connections between calls.
	idlePrimary chan *thrift.Conn
	idleSpares  chan *thrift.Conn
}

// newConnections opens the primary connection.
func newConnections(ctx context.Context, dial func(context.Context) (*thrift.Conn, error)) (*connections, error) {
	primary, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connections{
		dial:        dial,
		primary:     primary,
		idlePrimary: make(chan *thrift.Conn, 1),
		idleSpares:  make(chan *thrift.Conn, maxSpares),
	}
	c.idlePrimary <- primary
	return c, nil
}

// get returns an idle connection, the primary one first, or else a new one. The caller gives it back with put.
func (c *connections) get(ctx context.Context) (*thrift.Conn, error) {
	for _, idle := range []chan *thrift.Conn{c.idlePrimary, c.idleSpares} {
		select {
		case conn := <-idle:
			return conn, nil
		default:
		}
	}
	if conn, err := c.dial(ctx); err == nil {
		return conn, nil
	}
	// The server may be out of threads. If it is gone, the primary connection will tell.
	select {
	case conn := <-c.idlePrimary:
		return conn, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// put takes back a connection after a call. One that is broken has closed itself.
func (c *connections) put(conn *thrift.Conn, isBroken bool) {
	if conn == c.primary {
		// It is kept even if it is broken, so that every later call fails at once.
		c.isPrimaryBroken.Store(isBroken)
		c.idlePrimary <- conn
		return
	}
	if isBroken {
		return
	}
	select {
	case c.idleSpares <- conn:
	default:
		_ = conn.Close()
	}
}

// closeSpares closes the idle connections other than the primary one.
func (c *connections) closeSpares() {
	for {
		select {
		case conn := <-c.idleSpares:
			_ = conn.Close()
		default:
			return
		}
	}
}

// close closes all the connections. No call may be in progress.
func (c *connections) close() {
	c.closeSpares()
	_ = c.primary.Close()
}
