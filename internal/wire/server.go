package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
)

const (
	// MaxRequestBytes bounds a call.
	MaxRequestBytes = 32 << 20
	// MaxStringBytes bounds a statement or a value in it.
	MaxStringBytes = 16 << 20
	// maxUnauthenticatedBytes has room for the settings of an OpenSession.
	maxUnauthenticatedBytes = 2 << 20
	maxHeaderBytes          = 1 << 10
	// The generated code allocates a map by its declared size, before it reads an entry.
	maxRequestEntries = 10_000
	// transferTimeout is for a request that has begun, and for a reply.
	transferTimeout = 5 * time.Minute
)

// ServerConn is the server's end of one connection. It serves one call at a time.
type ServerConn struct {
	// Unauthenticated keeps requests small, for a client that has yet to log in.
	Unauthenticated bool

	transport *transport
	protocol  *requestProtocol
	method    string
	sequence  int32
	watch     peerWatch
}

// Accept starts to serve a connection that speaks the Binary protocol. If the client opens with SASL, Accept completes
// that handshake and calls logIn, whose error is told to the client. It lifts the deadline that Detect has set.
func Accept(conn net.Conn, logIn func(user, password string) error) (*ServerConn, error) {
	t := newTransport(conn)
	first, err := t.reader.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] == saslStart {
		if err := t.acceptPlain(logIn); err != nil {
			return nil, err
		}
	}
	return newServerConn(t), conn.SetDeadline(time.Time{})
}

func newServerConn(t *transport) *ServerConn {
	return &ServerConn{transport: t, protocol: &requestProtocol{TProtocol: newProtocol(t, MaxRequestBytes), transport: t}}
}

func newProtocol(t *transport, maxMessageBytes int32) apache.TProtocol {
	return apache.NewTBinaryProtocolConf(t, &apache.TConfiguration{
		MaxMessageSize:    maxMessageBytes,
		TBinaryStrictRead: new(true),
	})
}

// NextCall waits for a call and returns its method. ReadRequest and Reply, or RejectUnknown, must follow.
func (c *ServerConn) NextCall(ctx context.Context) (method string, err error) {
	t := c.transport
	// A connection may be idle for any time, but not a call that has begun.
	if _, err := t.reader.Peek(1); err != nil {
		return "", err
	}
	if err := t.conn.SetReadDeadline(time.Now().Add(transferTimeout)); err != nil {
		return "", err
	}
	t.allowance = maxHeaderBytes
	c.method, _, c.sequence, err = c.protocol.ReadMessageBegin(ctx)
	if t.allowance = MaxRequestBytes; c.Unauthenticated {
		t.allowance = maxUnauthenticatedBytes
	}
	return c.method, err
}

// ErrTooLarge is wrapped by the error for a statement or a value over its limit.
var ErrTooLarge = errors.New("is larger than the limit")

// ReadRequest decodes the call's argument. After ErrTooLarge the call must be answered, and the connection goes on.
// On any other error it tells the client, and the connection is spent.
func (c *ServerConn) ReadRequest(ctx context.Context, request apache.TStruct) error {
	c.protocol.skipped = 0
	err := c.endRequest((&envelope{id: requestField, content: request}).Read(ctx, c.protocol))
	if err != nil {
		_ = c.raise(ctx, apache.PROTOCOL_ERROR, fmt.Sprintf("malformed or oversized request (limit %d MiB): %v", MaxRequestBytes>>20, err))
	} else if c.protocol.skipped > 0 {
		err = fmt.Errorf("A statement or value of %d bytes %w of %d MiB", c.protocol.skipped, ErrTooLarge, MaxStringBytes>>20)
	}
	return err
}

// endRequest lifts the deadline that NextCall has set.
func (c *ServerConn) endRequest(err error) error {
	// An HTTP server watches for a hang-up only once the body has been read to its end.
	if c.transport.oneMessage && err == nil {
		if _, err = c.transport.reader.Peek(1); err == nil {
			err = errors.New("the body goes on after its call")
		} else if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return c.transport.conn.SetReadDeadline(time.Time{})
}

// Reply answers the call.
func (c *ServerConn) Reply(ctx context.Context, response apache.TStruct) error {
	return c.send(ctx, apache.REPLY, &envelope{id: responseField, content: response})
}

// ReplySize is how many bytes the last reply took.
func (c *ServerConn) ReplySize() int { return c.transport.sent }

// RejectUnknown answers that there is no such method, and leaves the connection usable.
func (c *ServerConn) RejectUnknown(ctx context.Context) error {
	if err := c.endRequest(apache.SkipDefaultDepth(ctx, c.protocol, apache.STRUCT)); err != nil {
		return err
	}
	return c.raise(ctx, apache.UNKNOWN_METHOD, fmt.Sprintf("Invalid method name: %.100q", c.method))
}

func (c *ServerConn) raise(ctx context.Context, kind int32, message string) error {
	return c.send(ctx, apache.EXCEPTION, apache.NewTApplicationException(kind, message))
}

func (c *ServerConn) send(ctx context.Context, kind apache.TMessageType, body apache.TStruct) error {
	if err := c.protocol.WriteMessageBegin(ctx, c.method, kind, c.sequence); err != nil {
		return err
	}
	if err := body.Write(ctx, c.protocol); err != nil {
		return err
	}
	if err := c.transport.conn.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	return c.protocol.Flush(ctx)
}
