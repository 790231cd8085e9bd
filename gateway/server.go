// Package gateway is the server, and the entry point for a program that embeds it.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed" // For the description of the REST API.
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/gateway/internal/admin"
	"github.com/tailgate-sql/tailgate/gateway/internal/authn"
	"github.com/tailgate-sql/tailgate/gateway/internal/clientkeys"
	"github.com/tailgate-sql/tailgate/gateway/internal/discovery"
	"github.com/tailgate-sql/tailgate/gateway/internal/health"
	"github.com/tailgate-sql/tailgate/gateway/internal/hs2"
	"github.com/tailgate-sql/tailgate/gateway/internal/metrics"
	"github.com/tailgate-sql/tailgate/internal/datadir"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sessions/hooks"
	"github.com/tailgate-sql/tailgate/session"
)

//go:embed openapi.yaml
var openAPI []byte

// A host that vanishes sends no FIN; these probes find it in about half a minute.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3}

// Options say what to serve.
type Options struct {
	Config *config.Config
	// Factories are keyed by the `type` that the configuration gives an engine.
	Factories map[string]engine.Factory
	// Authenticators are tried after the configured methods. With one, the server may listen beyond loopback.
	Authenticators []auth.Authenticator
	// Logger defaults to slog.Default().
	Logger *slog.Logger

	private *privateFiles
}

// Server is a running gateway. Close waits for all its goroutines.
type Server struct {
	// options are those of the start. current has the configuration as it has been reloaded since.
	options   Options
	current   atomic.Pointer[settings]
	reloading sync.Mutex
	// tls is nil where it is not configured.
	tls *tls.Config

	logger   *slog.Logger
	audit    *audit.Log
	engines  map[string]engine.Engine
	health   *health.Cache
	sessions *session.Manager
	board    activity.Board
	budget   *fetch.Budget
	metrics  *metrics.Metrics
	stopping atomic.Bool

	listener, adminListener net.Listener
	hs2                     *hs2.Server
	admin                   *admin.Server
	releaseDataDir          func() error
	// registration is nil without ZooKeeper.
	registration *discovery.Registration

	// ctx ends when Close begins, and with it every connection.
	ctx       context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
	closeErr  error
}

// Check validates the configuration, the engines' parts included, without opening anything.
func Check(options Options) error {
	_, _, err := configure(options)
	return err
}

func configure(options Options) (*settings, map[string]engine.Starter, error) {
	if options.Config == nil {
		return nil, nil, errors.New("gateway: Options.Config is nil")
	}
	options.private = cmp.Or(options.private, &privateFiles{})
	options.private.add(options.Config)
	guards, securityErr := configureSecurity(options, cmp.Or(options.Logger, slog.Default()))
	starters, enginesErr := configureEngines(options)
	return guards, starters, errors.Join(options.Config.Validate(), securityErr, enginesErr, discovery.Check(options.Config))
}

// Start claims the data directory, starts the engines and listens. ctx covers only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	options.private = &privateFiles{}
	guards, starters, err := configure(options)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, tls: guards.tls, logger: cmp.Or(options.Logger, slog.Default()), engines: map[string]engine.Engine{}}
	s.current.Store(guards)
	s.metrics = metrics.New(slices.Collect(maps.Keys(options.Config.Engines)))
	s.ctx, s.stop = context.WithCancel(context.Background())
	if err := s.open(ctx, options.Config, starters); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.warnOfWeakSecurity(options.Config)
	logins := &authn.Checker{
		Gate:               s.gate,
		RequireTLS:         s.tls != nil && !options.Config.TLS.AllowPlaintext,
		RequireCertificate: options.Config.TLS.DemandsCertificate(),
		Audit:              s.audit,
	}
	s.hs2 = hs2.Start(s.ctx, s.listener, hs2.Options{
		Config:   s.config,
		Sessions: s.sessions,
		Logins:   logins,
		Metrics:  s.metrics,
		Logger:   s.logger,
		TLS:      s.tls,
	})
	s.registration, err = discovery.Start(discovery.Options{
		Config: options.Config, Port: s.Addr().(*net.TCPAddr).Port, TLS: s.tls != nil, Login: s.gate().IsOn(), Logger: s.logger,
	})
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.startAdmin(logins)
	return s, nil
}

func (s *Server) config() *config.Config { return s.current.Load().config }

func (s *Server) startAdmin(logins *authn.Checker) {
	state := metrics.State{
		Config:   s.config,
		Board:    &s.board,
		Budget:   s.budget,
		Audit:    s.audit,
		Health:   s.health,
		Stopping: s.stopping.Load,
	}
	if s.registration != nil {
		state.Registered = s.registration.Registered
	}
	s.metrics.Watch(state)
	s.admin = admin.Start(s.ctx, s.adminListener, admin.Options{
		Config:   s.config,
		Policy:   func() *access.Policy { return s.current.Load().policy },
		Stopping: s.stopping.Load,
		Sessions: s.sessions,
		Board:    &s.board,
		Engines:  s.engines,
		Health:   s.health,
		Logins:   logins,
		Metrics:  s.metrics,
		Audit:    s.audit,
		Logger:   s.logger,
		Exposed:  isExposed(s.config().Admin.Listen),
		OpenAPI:  openAPI,
	})
}

func (s *Server) open(ctx context.Context, c *config.Config, starters map[string]engine.Starter) (err error) {
	if s.releaseDataDir, err = datadir.Claim(c.DataDir); err != nil {
		return err
	}
	listen := net.ListenConfig{KeepAliveConfig: keepAlive}
	if s.listener, err = listen.Listen(ctx, "tcp", c.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if s.adminListener, err = listen.Listen(ctx, "tcp", c.Admin.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --admin-listen", err)
	}
	if s.tls != nil {
		s.adminListener = tls.NewListener(s.adminListener, s.tls)
	}
	if s.audit, err = audit.Open(c.Audit, s.logger); err != nil {
		return err
	}
	s.gate().Record = func(login audit.Event) {
		s.metrics.LoginChecked(login.Outcome)
		s.audit.Record(login)
	}
	if err := s.startEngines(ctx, c, starters); err != nil {
		return err
	}
	s.budget, err = fetch.NewBudget(fetch.Limits{
		Memory: int64(c.Fetch.Memory), Disk: int64(c.Fetch.Disk), Directory: datadir.SpillDir(c.DataDir), IdleFlush: c.Fetch.IdleFlush,
	})
	if err != nil {
		return err
	}
	s.sessions = session.NewManager(s.sessionOptions(s.current.Load()))
	s.health = health.NewCache(s.ctx, s.engines, engineTypes(c))
	return nil
}

func (s *Server) sessionOptions(from *settings) session.Options {
	c, userEngines := from.config, map[string]string{}
	for name, user := range c.Users {
		userEngines[name] = user.Engine
	}
	return session.Options{
		Engines:              s.engines,
		DefaultEngine:        c.DefaultEngineName(),
		UserEngines:          userEngines,
		Dialect:              engine.Dialect(c.Session.Dialect),
		Budget:               s.budget,
		Rewind:               int64(c.Fetch.Rewind),
		Limits:               limitsOf(c.Limits),
		FetchTimeout:         c.Fetch.Timeout,
		RowCap:               c.Fetch.MaxRows,
		SessionIdleTimeout:   c.Session.IdleTimeout,
		OperationIdleTimeout: c.Session.OperationIdleTimeout,
		DisconnectedTimeout:  c.Session.DisconnectedTimeout,
		Logger:               s.logger,
		Gateway: hooks.Gateway{
			Policy:   from.policy,
			LookUp:   s.lookUp,
			Audit:    s.audit,
			Board:    &s.board,
			Observer: s.metrics,
			Keys:     clientkeys.New(engineTypes(c)),
		},
	}
}

func limitsOf(c config.Limits) session.Limits {
	limits := session.Limits{
		Server:  session.Counts{Sessions: c.Sessions, Queries: c.Queries, Streams: c.Streams},
		User:    session.Counts{Sessions: c.SessionsPerUser, Queries: c.QueriesPerUser, Streams: c.StreamsPerUser},
		Engines: map[string]session.Counts{}, OperationsPerSession: c.OperationsPerSession, Queue: c.Queue, QueueTimeout: c.QueueTimeout,
	}
	for name, counts := range c.Engines {
		limits.Engines[name] = session.Counts(counts)
	}
	return limits
}

// Addr is where clients connect.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// AdminAddr is where the metrics and health checks are served.
func (s *Server) AdminAddr() net.Addr { return s.adminListener.Addr() }

// Close leaves ZooKeeper, drops the connections, stops all work, and closes the engines. It is safe to repeat.
// If ctx ends while an engine is still busy, the engines and the data directory stay open.
func (s *Server) Close(ctx context.Context) error {
	s.closeOnce.Do(func() { s.closeErr = s.shutDown(ctx) })
	return s.closeErr
}

func (s *Server) shutDown(ctx context.Context) error {
	s.stopping.Store(true)
	s.registration.Close()
	s.stop()
	defer s.audit.Close(ctx)
	if s.admin != nil {
		s.admin.Close(ctx)
	}
	for _, listener := range []net.Listener{s.listener, s.adminListener} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if s.sessions != nil {
		if err := s.sessions.Close(ctx); err != nil {
			return fmt.Errorf("an engine did not stop its work: %w", err)
		}
	}
	if s.hs2 != nil {
		s.hs2.Wait()
	}
	if s.budget != nil {
		s.budget.Close()
	}
	var problems []error
	for _, e := range s.engines {
		problems = append(problems, e.Close(ctx))
	}
	if s.releaseDataDir != nil {
		problems = append(problems, s.releaseDataDir())
	}
	return errors.Join(problems...)
}
