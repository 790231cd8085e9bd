package gateway

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway/internal/console"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

const (
	adminTimeout       = 30 * time.Second
	healthCheckTimeout = 5 * time.Second
)

func (s *Server) newAdminServer() *http.Server {
	guarded, routes := http.NewServeMux(), http.NewServeMux()
	guarded.Handle("GET /metrics", s.afterLogin(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})))
	guarded.HandleFunc("GET /debug/pprof/{name...}", s.serveProfile)
	guarded.Handle("GET /", console.Handler())
	s.routeAPI(guarded)
	routes.Handle("/", s.ownPagesOnly(guarded))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", s.serveReadiness)
	return &http.Server{
		Handler:        routes,
		BaseContext:    func(net.Listener) context.Context { return s.ctx },
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    adminTimeout,
		WriteTimeout:   adminTimeout,
		ErrorLog:       log.New(serverLog{s.logger}, "", 0),
	}
}

// serverLog takes net/http's own messages.
type serverLog struct{ logger *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	// That is a load balancer which connects and closes.
	if strings.HasSuffix(text, ": EOF") || strings.HasSuffix(text, "connection reset by peer") {
		level = slog.LevelDebug
	}
	l.logger.Log(context.Background(), level, text)
	return len(line), nil
}

// afterLogin guards a handler that is not part of the API, which identifies its callers itself.
func (s *Server) afterLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, admitted := s.identify(w, r, peerOf(r.RemoteAddr, r.TLS), viaAdmin); admitted {
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if s.stopping.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
		return
	}
	name := s.current.Load().config.DefaultEngineName()
	if checker, ok := s.engines[name].Engine.(engine.HealthChecker); ok {
		ctx, cancel := context.WithTimeout(r.Context(), healthCheckTimeout)
		defer cancel()
		if err := checker.CheckHealth(ctx); err != nil {
			cause := "engine " + name + ": " + redact.Text(err.Error())
			// It names backends, which a stranger need not know of.
			if s.gate().IsOn() || s.options.Config.TLS.DemandsCertificate() {
				s.logger.Warn("not ready", "error", cause)
				cause = "not ready; the server's log says why"
			}
			http.Error(w, cause, http.StatusServiceUnavailable)
			return
		}
	}
	_, _ = io.WriteString(w, "ready\n")
}
