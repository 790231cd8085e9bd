package wire

import (
	"context"
	"net"

	apache "github.com/apache/thrift/lib/go/thrift"
)

const maxReplyBytes = 1 << 30

// ClientConn is the client's end of one connection. It makes one call at a time.
type ClientConn struct {
	transport *transport
	client    apache.TClient
}

// NewClientConn returns a connection that speaks NOSASL, unless LogIn is called first.
func NewClientConn(conn net.Conn) *ClientConn {
	t := newTransport(conn)
	protocol := newProtocol(t, maxReplyBytes)
	return &ClientConn{transport: t, client: apache.NewTStandardClient(protocol, protocol)}
}

// LogIn runs the SASL PLAIN handshake. If the server refuses the login, the error is a *RefusedError.
func (c *ClientConn) LogIn(user, password string) error {
	return c.transport.loginPlain(user, password)
}

// Call sends one request and reads its reply.
func (c *ClientConn) Call(
	ctx context.Context, method string, args, result apache.TStruct,
) (apache.ResponseMeta, error) {
	c.transport.allowance = maxReplyBytes
	return c.client.Call(ctx, method, args, result)
}
