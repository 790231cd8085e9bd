package admin

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"

	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
)

// connKey finds the *connlimit.Conn in a request's context.
type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	if secured, isTLS := conn.(*tls.Conn); isTLS {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// withinLimits refuses a request that declares too large a body, or for whose connection there is no room.
// Each request has a login of its own, so a connection counts as logged in while one is served, and as pending between.
func (s *Server) withinLimits(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > maxDocumentBytes {
			s.Metrics.RequestRefused()
			w.Header().Set("Connection", "close")
			writeProblem(w, http.StatusRequestEntityTooLarge, fmt.Sprintf(
				"A body of %d bytes is larger than the limit of %d MiB", r.ContentLength, maxDocumentBytes>>20))
			return
		}
		conn := r.Context().Value(connKey{}).(*connlimit.Conn)
		if err := conn.LogIn(); err != nil {
			w.Header().Set("Connection", "close")
			writeProblem(w, http.StatusServiceUnavailable, err.Error())
			return
		}
		defer conn.LogOut()
		next.ServeHTTP(w, r)
	})
}
