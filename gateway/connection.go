package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"syscall"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// connection answers one socket's calls, one at a time, or the call of one HTTP request.
type connection struct {
	server *Server
	wire   *wire.ServerConn
	client *session.Client
	peer   peer
	via    string
	// call is the name of the one in progress.
	call string
	// identity is nil until the login. A NOSASL connection is hung up on at loginDeadline unless it has had one.
	identity      *auth.Identity
	loginDeadline *time.Timer
	// hangUp ends the context of the call in progress. It is nil over HTTP, whose server does that.
	hangUp context.CancelFunc
	// peerLeft means that the client was gone before its reply had been sent.
	peerLeft bool
	// paged is the operation whose rows are in the reply that is about to be sent.
	paged *session.Operation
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

	c := &connection{server: s, client: s.sessions.Connect(address), hangUp: hangUp, peer: peer{address: address}, via: viaNoSASL}
	defer c.client.Disconnect()
	err := c.accept(ctx, socket)
	if web, isHTTP := errors.AsType[*wire.HTTPClientError](err); isHTTP {
		s.serveHTTP(ctx, web.Conn, c.peer)
		return
	}
	if err == nil && c.identity == nil && (s.gate().IsOn() || s.tls != nil) {
		c.wire.Stranger, c.loginDeadline = true, time.AfterFunc(loginTimeout, hangUp)
		defer c.loginDeadline.Stop()
	}
	for err == nil {
		var name string
		if name, err = c.wire.NextCall(ctx); err == nil {
			err = c.answer(ctx, name)
		}
	}
	s.logEnd(ctx, address, err)
}

// accept runs the handshakes of TLS and SASL, where the client starts them.
func (c *connection) accept(ctx context.Context, socket net.Conn) (err error) {
	c.wire, err = wire.Accept(socket, func(user, password string) error {
		c.via = viaSASL
		return c.logIn(ctx, user, password)
	})
	hello, isTLS := errors.AsType[*wire.TLSClientError](err)
	if !isTLS || c.server.tls == nil || c.peer.encrypted {
		return err
	}
	secured := tls.Server(hello.Conn, c.server.tls)
	if err := secured.HandshakeContext(ctx); err != nil {
		if _, isBad := errors.AsType[*tls.CertificateVerificationError](err); isBad {
			c.server.audit.Record(audit.Event{Kind: audit.Login, Outcome: audit.Refused, Client: c.peer.address, Reason: err.Error()})
		}
		return fmt.Errorf("TLS handshake: %w", err)
	}
	c.peer = peerOf(c.peer.address, new(secured.ConnectionState()))
	return c.accept(ctx, secured)
}

const loginTimeout = 30 * time.Second

// logInLate is for NOSASL, whose only place for a password is OpenSession. Any other first call has none to show.
func (c *connection) logInLate(ctx context.Context, request apache.TStruct) error {
	if c.identity != nil {
		return nil
	} else if opening, isOpening := request.(*tcli.TOpenSessionReq); isOpening && c.server.gate().IsOn() {
		return c.logIn(ctx, opening.GetUsername(), opening.GetPassword())
	}
	return c.logIn(ctx, "", "")
}

func (c *connection) logIn(ctx context.Context, user, password string) error {
	identity, err := c.server.logIn(ctx, c.peer, c.via, user, password)
	if err == nil {
		c.become(identity)
	}
	return err
}

func (c *connection) become(identity auth.Identity) {
	c.identity, c.client.User = &identity, identity.User
	if c.loginDeadline != nil {
		c.loginDeadline.Stop()
		c.wire.Stranger = false
	}
}

func (s *Server) logEnd(ctx context.Context, address string, err error) {
	// A refused login has been logged.
	if ctx.Err() != nil || isRefusedLogin(err) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		s.logger.Debug("connection closed", "client", address)
	} else {
		s.logger.Warn("connection dropped", "client", address, "error", err)
	}
}

// answer returns an error only when the connection cannot go on.
func (c *connection) answer(ctx context.Context, name string) error {
	call, known := methods[name]
	if !known {
		c.server.metrics.calls.WithLabelValues("unknown", "error").Inc()
		return c.wire.RejectUnknown(ctx)
	}
	request := call.newRequest()
	c.call = name
	c.server.answering.Add(1)
	defer c.server.answering.Add(-1)
	var reply apache.TStruct
	err := c.wire.ReadRequest(ctx, request)
	if err != nil && !errors.Is(err, wire.ErrTooLarge) {
		return err
	}
	if refusal := c.logInLate(ctx, request); refusal != nil {
		return cmp.Or(c.reply(ctx, call.errorReply(request, statusOf(refusal))), refusal)
	} else if err == nil {
		reply, err = c.handle(ctx, call, request)
	}
	outcome := "ok"
	if err != nil {
		reply, outcome = call.errorReply(request, statusOf(err)), "error"
	}
	c.server.metrics.calls.WithLabelValues(name, outcome).Inc()
	return c.reply(ctx, reply)
}

// reply fails a result whose page did not get out. Drivers send a call again, and would skip those rows.
func (c *connection) reply(ctx context.Context, reply apache.TStruct) error {
	gone := ctx.Err()
	err := c.wire.Reply(ctx, reply)
	c.server.metrics.sentBytes.Add(float64(c.wire.ReplySize()))
	if c.peerLeft = gone != nil || err != nil; c.peerLeft && c.paged != nil {
		c.paged.LosePage()
	}
	c.paged = nil
	return err
}

func (c *connection) handle(ctx context.Context, call method, request apache.TStruct) (apache.TStruct, error) {
	if c.hangUp != nil {
		defer c.wire.WatchPeer(c.hangUp)()
	}
	return call.handle(c, ctx, request)
}
