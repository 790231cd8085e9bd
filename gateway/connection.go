package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime/debug"
	"syscall"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// connection answers one socket's calls, one at a time.
type connection struct {
	server *Server
	wire   *thrift.ServerConn
	client *session.Client
	// hangUp ends the context of the call in progress.
	hangUp context.CancelFunc
}

func (s *Server) serveSocket(socket net.Conn) {
	s.metrics.connections.Inc()
	defer s.metrics.connections.Dec()
	address := socket.RemoteAddr().String()
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Error("connection panicked", "client", address, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	ctx, hangUp := context.WithCancel(s.ctx)
	defer hangUp()
	defer func() { _ = socket.Close() }()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	wire, err := thrift.Accept(socket)
	if err == nil {
		c := &connection{server: s, wire: wire, client: s.sessions.Connect(address), hangUp: hangUp}
		defer c.client.Disconnect()
		for err == nil {
			err = c.serveCall(ctx)
		}
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		s.logger.Debug("connection closed", "client", address)
	} else {
		s.logger.Warn("connection dropped", "client", address, "error", err)
	}
}

// serveCall returns an error only when the connection cannot go on.
func (c *connection) serveCall(ctx context.Context) error {
	name, err := c.wire.NextCall(ctx)
	if err != nil {
		return err
	}
	call, known := methods[name]
	if !known {
		c.server.metrics.calls.WithLabelValues("unknown", "error").Inc()
		return c.wire.RejectUnknown(ctx)
	}
	request := call.newRequest()
	var reply apache.TStruct
	if err = c.wire.ReadRequest(ctx, request); err == nil {
		reply, err = c.handle(ctx, call, request)
	} else if !errors.Is(err, thrift.ErrTooLarge) {
		return err
	}
	outcome := "ok"
	if err != nil {
		reply, outcome = call.errorReply(request, statusOf(err)), "error"
	}
	c.server.metrics.calls.WithLabelValues(name, outcome).Inc()
	return c.wire.Reply(ctx, reply)
}

func (c *connection) handle(ctx context.Context, call method, request apache.TStruct) (apache.TStruct, error) {
	defer c.wire.WatchPeer(c.hangUp)()
	return call.handle(c, ctx, request)
}

// method is one call of the protocol.
type method struct {
	newRequest func() apache.TStruct
	handle     func(c *connection, ctx context.Context, request apache.TStruct) (apache.TStruct, error)
	errorReply func(request apache.TStruct, status *tcli.TStatus) apache.TStruct
}

func sessionHandle(handle *tcli.TSessionHandle) session.Handle { return readHandle(handle.SessionId) }

func operationHandle(handle *tcli.TOperationHandle) session.Handle {
	return readHandle(handle.OperationId)
}

// readHandle gives a handle of the wrong size the zero secret, which opens nothing.
func readHandle(id *tcli.THandleIdentifier) session.Handle {
	var handle session.Handle
	copy(handle.ID[:], id.GUID)
	if len(id.GUID) == len(handle.ID) && len(id.Secret) == len(handle.Secret) {
		copy(handle.Secret[:], id.Secret)
	}
	return handle
}

func writeHandle(handle session.Handle) *tcli.THandleIdentifier {
	return &tcli.THandleIdentifier{GUID: handle.ID[:], Secret: handle.Secret[:]}
}
