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

// ServerConn is the server's end of one connection. It serves one call at a time:
// NextCall, and then either ReadRequest and Reply, or RejectUnknown.
type ServerConn struct {
	// Unauthenticated keeps requests small, for a client that has yet to log in.
	Unauthenticated bool

	transport *transport
	protocol  *requestProtocol
	// isHTTP means that the connection is a request's body, which holds one call and nothing more.
	isHTTP bool
	watch  peerWatch
	// method and sequence are those of the call in progress, which its reply repeats.
	method   string
	sequence int32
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
	protocol := &requestProtocol{TProtocol: newProtocol(t, MaxRequestBytes), transport: t}
	return &ServerConn{transport: t, protocol: protocol}
}

func newProtocol(t *transport, maxMessageBytes int32) apache.TProtocol {
	return apache.NewTBinaryProtocolConf(t, &apache.TConfiguration{
		MaxMessageSize:    maxMessageBytes,
		TBinaryStrictRead: new(true),
	})
}

// NextCall waits for a call and returns its method.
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
	t.allowance = MaxRequestBytes
	if c.Unauthenticated {
		t.allowance = maxUnauthenticatedBytes
	}
	return c.method, err
}

// ReadRequest decodes the call's argument. After ErrTooLarge the call must be answered, and the connection goes on.
// On any other error it tells the client, and the connection is spent.
func (c *ServerConn) ReadRequest(ctx context.Context, request apache.TStruct) error {
	c.protocol.skippedBytes = 0
	arguments := envelope{id: requestField, content: request}
	err := arguments.Read(ctx, c.protocol)
	if err == nil {
		err = c.endRequest()
	}
	if err != nil {
		message := fmt.Sprintf("malformed or oversized request (limit %d MiB): %v", MaxRequestBytes>>20, err)
		_ = c.raise(ctx, apache.PROTOCOL_ERROR, message) // The connection is spent either way.
		return err
	}
	if size := c.protocol.skippedBytes; size > 0 {
		return fmt.Errorf("A statement or value of %d bytes %w of %d MiB", size, ErrTooLarge, MaxStringBytes>>20)
	}
	return nil
}

// endRequest follows a request that has been read whole, and lifts the deadline that NextCall has set.
func (c *ServerConn) endRequest() error {
	// An HTTP server watches for a hang-up only once the body has been read to its end.
	if c.isHTTP {
		_, err := c.transport.reader.Peek(1)
		if err == nil {
			return errors.New("the body goes on after its call")
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return c.transport.conn.SetReadDeadline(time.Time{})
}

// Reply answers the call.
func (c *ServerConn) Reply(ctx context.Context, response apache.TStruct) error {
	return c.send(ctx, apache.REPLY, &envelope{id: responseField, content: response})
}

// ReplySize returns how many bytes the last reply took.
func (c *ServerConn) ReplySize() int { return c.transport.lastSentBytes }

// RejectUnknown answers that there is no such method, and leaves the connection usable.
func (c *ServerConn) RejectUnknown(ctx context.Context) error {
	if err := apache.SkipDefaultDepth(ctx, c.protocol, apache.STRUCT); err != nil {
		return err
	}
	if err := c.endRequest(); err != nil {
		return err
	}
	return c.raise(ctx, apache.UNKNOWN_METHOD, fmt.Sprintf("Invalid method name: %.100q", c.method))
}

// raise answers the call with one of Thrift's own exceptions.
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
