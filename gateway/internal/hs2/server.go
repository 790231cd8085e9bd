// Package hs2 answers HiveServer2's calls, over SASL, NOSASL and HTTP on one port, by calling package session.
//
// Start reading at Server.serveSocket, which finds out what a client speaks. connection.go answers one call,
// calls.go is the table of calls, and the calls_*.go files have their handlers. Package wire does the framing.
package hs2

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/internal/authn"
	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
	"github.com/tailgate-sql/tailgate/gateway/internal/metrics"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
)

const acceptRetryDelay = 50 * time.Millisecond

// Options are the parts of the gateway that the calls use.
type Options struct {
	// Config returns the configuration that is in force.
	Config   func() *config.Config
	Sessions *session.Manager
	Logins   *authn.Checker
	Metrics  *metrics.Metrics
	Logger   *slog.Logger
	// TLS is nil where it is not configured.
	TLS *tls.Config
}

// Server serves the HiveServer2 port.
type Server struct {
	Options
	listener *connlimit.Listener
	// httpSockets passes the sockets that speak HTTP to the one http.Server.
	httpSockets     *handoffListener
	cookies         authn.Cookies
	callsInProgress atomic.Int64
	// lastLimitWarning is in Unix seconds.
	lastLimitWarning atomic.Int64
	goroutines       sync.WaitGroup
}

// Start serves the clients of listener. To stop the server, end ctx, close the listener and call Wait.
func Start(ctx context.Context, listener *connlimit.Listener, options Options) *Server {
	s := &Server{
		Options:     options,
		listener:    listener,
		httpSockets: newHandoffListener(ctx, listener.Addr()),
		cookies:     authn.NewCookies(),
	}
	s.goroutines.Go(func() { s.serveHTTP(ctx) })
	s.goroutines.Go(func() { s.acceptConnections(ctx) })
	return s
}

// Wait returns when every connection has ended.
func (s *Server) Wait() { s.goroutines.Wait() }

// CallsInProgress counts the calls that have arrived and whose reply has not been sent.
func (s *Server) CallsInProgress() int64 { return s.callsInProgress.Load() }

func (s *Server) acceptConnections(ctx context.Context) {
	for {
		socket, err := s.listener.Accept()
		if err == nil {
			s.goroutines.Go(func() { s.runSocket(ctx, socket.(*connlimit.Conn)) })
			continue
		}
		// The usual cause is a lack of file descriptors, which passes.
		if await.Sleep(ctx, acceptRetryDelay) != nil {
			return
		}
		s.Logger.Warn("could not accept a connection", "error", err)
	}
}

// origin is where a socket's calls come from.
type origin struct {
	peer authn.Peer
	// place is the socket as the limits on connections count it.
	place *connlimit.Conn
}

// runSocket owns a client's socket: it counts it, closes it when ctx ends, and survives a panic in serving it.
func (s *Server) runSocket(ctx context.Context, socket *connlimit.Conn) {
	s.Metrics.ConnectionOpened()
	defer s.Metrics.ConnectionClosed()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	closeSocket := func() { _ = socket.Close() }
	defer closeSocket()
	stop := context.AfterFunc(ctx, closeSocket)
	defer stop()

	from := origin{peer: authn.Peer{Address: socket.RemoteAddr().String()}, place: socket}
	err := panics.Catch(func() error { return s.serveSocket(ctx, hangUp, socket, from) })
	if cause := socket.ClosedFor(); cause != nil {
		err = cause
	}
	if err != nil {
		s.logEnd(ctx, from.peer.Address, err)
	}
}

// serveSocket serves a socket in the protocol that its client starts with, and returns why the connection ended.
func (s *Server) serveSocket(ctx context.Context, hangUp func(), socket net.Conn, from origin) error {
	protocol, socket, err := wire.Detect(socket)
	if err != nil {
		return err
	}
	switch protocol {
	case wire.HTTP:
		s.httpSockets.handOver(socket, from)
		return nil
	case wire.TLS:
		secured, err := s.acceptTLS(ctx, socket, from.peer)
		if err != nil {
			return err
		}
		state := secured.ConnectionState()
		from.peer = authn.NewPeer(from.peer.Address, &state)
		return s.serveSocket(ctx, hangUp, secured, from)
	default:
		return s.serveBinary(ctx, hangUp, socket, from)
	}
}

func (s *Server) acceptTLS(ctx context.Context, socket net.Conn, peer authn.Peer) (*tls.Conn, error) {
	if s.TLS == nil || peer.Encrypted {
		return nil, errors.New("the client wants TLS, which is not configured")
	}
	secured := tls.Server(socket, s.TLS)
	if err := secured.HandshakeContext(ctx); err != nil {
		if _, isBadCertificate := errors.AsType[*tls.CertificateVerificationError](err); isBadCertificate {
			s.Logins.RecordRefusal(peer, "", err) // Which interface the client wanted is not known yet.
		}
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secured, nil
}

// logEnd logs the error that has ended a connection. The ordinary ways to end are logged only for debugging.
func (s *Server) logEnd(ctx context.Context, address string, err error) {
	caught, panicked := errors.AsType[*panics.Error](err)
	clientLeft := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	if errors.Is(err, wire.ErrRefused) {
		s.Metrics.RequestRefused()
	}
	_, isAtLimit := errors.AsType[*connlimit.Error](err)
	switch {
	case panicked:
		s.Logger.Error("connection panicked", "client", address, "panic", caught.Value, "stack", caught.Stack)
	case isAtLimit:
		s.logLimit(ctx, address, err)
	case clientLeft, ctx.Err() != nil, isRefusedLogin(err): // A refused login has been logged already.
		s.Logger.Debug("connection closed", "client", address)
	default:
		s.Logger.Warn("connection dropped", "client", address, "error", err)
	}
}

// logLimit warns of a connection that a limit has ended, at most once a second so that a flood cannot fill the log.
func (s *Server) logLimit(ctx context.Context, address string, err error) {
	level := slog.LevelDebug
	now := time.Now().Unix()
	if s.lastLimitWarning.Swap(now) != now {
		level = slog.LevelWarn
	}
	s.Logger.Log(ctx, level, "connection refused", "client", address, "error", err)
}
