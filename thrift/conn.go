package thrift

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/internal/wire"
)

// Endpoint says where and as whom a client connects.
type Endpoint struct {
	// Address is host:port.
	Address        string
	User, Password string
	// NoSASL skips the SASL PLAIN handshake.
	NoSASL bool
	// TLS is nil for a plain connection.
	TLS *tls.Config
}

// logsInWithSession reports whether the password has to go in OpenSession, as it does without SASL.
func (e Endpoint) logsInWithSession() bool { return e.NoSASL && e.Password != "" }

// Conn is a client's connection. tcli.NewTCLIServiceClient gives it the protocol's methods.
// Calls take turns. One whose context ends closes the connection, since its reply may still come.
type Conn struct {
	mu     sync.Mutex
	socket net.Conn
	wire   *wire.ClientConn
}

// Dial connects to a HiveServer2 server.
func Dial(ctx context.Context, endpoint Endpoint) (*Conn, error) {
	dial := new(net.Dialer).DialContext
	if endpoint.TLS != nil {
		dial = (&tls.Dialer{Config: endpoint.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", endpoint.Address)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket, wire: wire.NewClientConn(socket)}
	if endpoint.NoSASL {
		return c, nil
	}
	// Servers refuse an empty name or password even when they check neither.
	user := cmp.Or(endpoint.User, "anonymous")
	password := cmp.Or(endpoint.Password, "anonymous")
	err = c.exchange(ctx, func() error { return c.wire.LogIn(user, password) })
	if refusal, refused := errors.AsType[*wire.RefusedError](err); refused {
		return nil, &Error{SQLState: "28000", Message: refusal.Error()}
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Call sends one request and reads its reply.
func (c *Conn) Call(
	ctx context.Context, method string, args, result apache.TStruct,
) (meta apache.ResponseMeta, err error) {
	err = c.exchange(ctx, func() (err error) {
		meta, err = c.wire.Call(ctx, method, args, result)
		if breaksConnection(err) {
			return fmt.Errorf("lost the connection to %s: %w", c.socket.RemoteAddr(), err)
		}
		return err
	})
	return meta, err
}

// exchange runs talk with the connection to itself. It closes the connection if ctx ends or talk breaks off.
func (c *Conn) exchange(ctx context.Context, talk func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	defer stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	err := talk()
	if !breaksConnection(err) {
		return err
	}
	_ = c.Close()
	if ctx.Err() != nil {
		return ctx.Err() // The error of talk only says that the socket was closed.
	}
	return err
}

// breaksConnection reports whether a connection is unusable after err. An exception from the server is a whole reply.
func breaksConnection(err error) bool {
	_, isReply := errors.AsType[apache.TApplicationException](err)
	return err != nil && !isReply
}

// Close drops the connection, and ends a call that is waiting.
func (c *Conn) Close() error { return c.socket.Close() }
