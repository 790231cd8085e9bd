// Package gateway is the server, and the entry point for a program that embeds it.
//
// It builds the server from a configuration, listens, reloads and stops. Start reading at Start.
// The clients are answered by two packages under internal: hs2 for HiveServer2, and admin for the REST API.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/gateway/internal/admin"
	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
	"github.com/tailgate-sql/tailgate/gateway/internal/discovery"
	"github.com/tailgate-sql/tailgate/gateway/internal/health"
	"github.com/tailgate-sql/tailgate/gateway/internal/hs2"
	"github.com/tailgate-sql/tailgate/gateway/internal/login"
	"github.com/tailgate-sql/tailgate/gateway/internal/metrics"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/session"
)

// Options say what to serve.
type Options struct {
	Config *config.Config
	// Factories are keyed by the `type` that the configuration gives an engine.
	Factories map[string]engine.Factory
	// Authenticators are tried after the configured methods. With one, the server may listen beyond loopback.
	Authenticators []auth.Authenticator
	// Logger defaults to slog.Default().
	Logger *slog.Logger

	// private is shared by the start of a server and all its reloads.
	private *privateFiles
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.Default()) }

// Server is a running gateway. Close waits for all its goroutines.
type Server struct {
	// options are those of the start. current has the configuration as it has been reloaded since.
	options   Options
	current   atomic.Pointer[settings]
	reloading sync.Mutex
	// tls is that of the start, or nil where it is not configured.
	tls     *tls.Config
	logger  *slog.Logger
	metrics *metrics.Metrics
	// board shows the work of the session manager to the metrics and the admin port.
	board activity.Board
	// rosters list each engine's worker processes, by its name. The map does not change after the start.
	rosters map[string]*workers.Roster
	// ledgers are those of the engines that have materialized views. Like rosters, the map is fixed after the start.
	ledgers map[string]*ledger.Ledger

	// These are in the order in which they are opened. After a failed start, the later ones are unset.
	releaseDataDir func() error
	listener       *connlimit.Listener
	adminListener  *connlimit.Listener
	audit          *audit.Log
	engines        map[string]engine.Engine
	budget         *fetch.Budget
	sessions       *session.Manager
	health         *health.Cache
	hs2            *hs2.Server
	registration   *discovery.Registration // It is nil without ZooKeeper.
	admin          *admin.Server

	// stopping is set when Shutdown or Close begins.
	stopping atomic.Bool
	// ctx ends when Close begins, and with it every connection.
	ctx       context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
	closeErr  error
}

// Addr is where clients connect.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// AdminAddr is where the metrics and health checks are served.
func (s *Server) AdminAddr() net.Addr { return s.adminListener.Addr() }

// These return what is in force, which a reload may replace at any time.

func (s *Server) config() *config.Config { return s.current.Load().config }
func (s *Server) gate() *login.Gate      { return s.current.Load().gate }
func (s *Server) policy() *access.Policy { return s.current.Load().policy }
