package gateway

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	adminTimeout       = 30 * time.Second
	healthCheckTimeout = 5 * time.Second
)

func (s *Server) newAdminServer() *http.Server {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", s.serveReadiness)
	return &http.Server{
		Handler:      routes,
		BaseContext:  func(net.Listener) context.Context { return s.ctx },
		ReadTimeout:  adminTimeout,
		WriteTimeout: adminTimeout,
		ErrorLog:     slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
}

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if checker, ok := s.engines[s.defaultEngine].Engine.(engine.HealthChecker); ok {
		ctx, cancel := context.WithTimeout(r.Context(), healthCheckTimeout)
		defer cancel()
		if err := checker.CheckHealth(ctx); err != nil {
			http.Error(w, "engine "+s.defaultEngine+": "+err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	_, _ = io.WriteString(w, "ready\n")
}
