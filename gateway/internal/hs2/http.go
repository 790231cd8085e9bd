package hs2

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tailgate-sql/tailgate/gateway/internal/authn"
	"github.com/tailgate-sql/tailgate/internal/wire"
)

const (
	httpHeaderTimeout = 30 * time.Second
	// httpBodyTimeout lasts until the call has begun, which has a deadline of its own.
	httpBodyTimeout = 30 * time.Second
	maxHeaderBytes  = 64 << 10
)

// peerKey finds the authn.Peer in a request's context. net/http cannot tell it, since TLS has been taken off before.
type peerKey struct{}

// serveHTTP runs the one HTTP server for all the sockets that speak HTTP, until ctx ends.
func (s *Server) serveHTTP(ctx context.Context) {
	server := &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTPCall),
		ReadHeaderTimeout: httpHeaderTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, conn.(*httpSocket).peer)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(conn.(*httpSocket).done)
			}
		},
	}
	_ = server.Serve(s.httpSockets) // The error only says that the listener was closed.
}

// serveHTTPCall answers one request. It takes any path, so that a URL with an httpPath of its own needs no change.
func (s *Server) serveHTTPCall(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	peer := ctx.Value(peerKey{}).(authn.Peer)
	setBodyDeadline(w)
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		refuseAndClose(w, http.StatusMethodNotAllowed,
			"This port takes HiveServer2 calls by POST. Health checks and metrics are on the admin port.")
		return
	}
	// Browsers send Origin with every POST, and no Hive client does. Any web page could otherwise run SQL on loopback.
	// http.CrossOriginProtection would not do: it admits a page whose host name has been pointed at this server.
	if r.Header.Get("Origin") != "" {
		refuseAndClose(w, http.StatusForbidden, "Calls from web pages are not allowed.")
		return
	}
	identity, err := s.Logins.LogInHTTP(w, r, peer, s.cookies)
	if err != nil {
		refuseLogin(w, r, err)
		return
	}
	setBodyDeadline(w) // The login may have had to wait.

	c := &connection{server: s, wire: wire.AcceptHTTP(w, r), peer: peer, via: authn.ViaHTTP}
	c.client = s.Sessions.Visit(peer.Address)
	c.setIdentity(identity)
	method, err := c.wire.NextCall(ctx)
	if err != nil {
		http.Error(w, "The body is no call in Thrift's binary protocol: "+err.Error(), http.StatusBadRequest)
		return
	}
	err = c.serveCall(ctx, method)
	c.client.Leave(c.replyLost)
	if err != nil {
		s.logEnd(ctx, peer.Address, err)
	}
}

func setBodyDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(httpBodyTimeout))
}

func refuseAndClose(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Connection", "close")
	http.Error(w, message, status)
}

func refuseLogin(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, authn.ErrBadCookie) {
		// A driver reads the answer, and tries again, only once it has sent all of its call.
		_, _ = io.CopyN(io.Discard, r.Body, wire.MaxRequestBytes)
	}
	status := authn.PrepareRefusal(w, r, err)
	http.Error(w, err.Error(), status)
}
