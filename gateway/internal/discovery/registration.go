// Package discovery keeps a node in ZooKeeper as HiveServer2 does, for URLs with serviceDiscoveryMode=zooKeeper.
//
// Start at [Start]. A [Registration] holds one ZooKeeper session after another (session.go), and in each makes sure of
// its node (node.go), whose name and data are what clients read (entry.go).
package discovery

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
)

const retryDelay = time.Second

// Options describe a server that is taking connections.
type Options struct {
	// Config has passed Validate.
	Config *config.Config
	// Port is the one that was bound.
	Port int
	// TLS and Login say whether clients need those.
	TLS, Login bool
	Logger     *slog.Logger
}

// Registration keeps this server's node in ZooKeeper, through outages, until Close.
// It has one goroutine, which owns one session at a time, with that session's goroutines.
type Registration struct {
	settings config.ZooKeeper
	// digest is empty without a login.
	digest string
	node   node
	log    *outageLog
	// registered is the session that holds the node, or nil.
	registered atomic.Pointer[zkSession]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Check reports what Start would refuse in a valid configuration.
func Check(c *config.Config) error {
	_, err := digestOf(c.ZooKeeper)
	return err
}

// digestOf returns the digest login as ZooKeeper takes it, or "" if there is none.
func digestOf(z config.ZooKeeper) (string, error) {
	if !z.Password.IsSet() {
		return "", nil
	}
	password, err := z.Password.Reveal()
	if err != nil {
		return "", fmt.Errorf("zookeeper.password: %w", err)
	}
	return z.User + ":" + password, nil
}

// Start begins to register the server, and returns without waiting for ZooKeeper.
// The result is nil if no ZooKeeper is configured.
func Start(options Options) (*Registration, error) {
	z := options.Config.ZooKeeper
	if len(z.Servers) == 0 {
		return nil, nil
	}
	digest, err := digestOf(z)
	if err != nil {
		return nil, err
	}
	host, port, err := advertisedAddress(options.Config, options.Port)
	if err != nil {
		return nil, fmt.Errorf("zookeeper.advertise: it has no default here: %w", err)
	}
	if hostport.IsLoopback(host) && slices.ContainsFunc(z.Servers, isRemote) {
		options.Logger.Warn("the address in ZooKeeper is a loopback address, " +
			"which clients on other hosts cannot reach; see listen and zookeeper.advertise")
	}
	r := &Registration{
		settings: z,
		digest:   digest,
		log:      &outageLog{logger: options.Logger},
		node: node{
			entry:    entry{host: host, port: port, tls: options.TLS, login: options.Login},
			parent:   path.Join("/", z.Namespace),
			hasLogin: digest != "",
			logger:   options.Logger,
		},
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.running.Go(func() {
		for ctx.Err() == nil {
			r.holdSession(ctx)
		}
	})
	return r, nil
}

func isRemote(server string) bool {
	host, _, _ := net.SplitHostPort(server)
	return !hostport.IsLoopback(host)
}

// Registered reports whether the node is known to be there.
// It is false also while ZooKeeper is out of reach, when the node may still exist.
func (r *Registration) Registered() bool {
	session := r.registered.Load()
	return session != nil && session.State() == zk.StateHasSession
}

// Close ends the session, and with it the node. ZooKeeper gets a second to answer.
// It is safe to repeat, and to call on nil.
func (r *Registration) Close() {
	if r != nil {
		r.stop()
		r.running.Wait()
	}
}

// holdSession opens a session and keeps the node in place, until that session is lost or ctx has ended.
func (r *Registration) holdSession(ctx context.Context) {
	session, err := openSession(ctx, r.settings, func(problem string) {
		if !r.Registered() {
			r.log.failed(unreachable, problem)
		}
	})
	if err != nil {
		r.log.failed(unreachable, err.Error())
		_ = await.Sleep(ctx, retryDelay) // The caller looks at ctx.
		return
	}
	defer session.close()
	defer r.registered.Store(nil)
	var retry <-chan time.Time
	for {
		select {
		case <-session.ctx.Done():
			return
		case <-session.changed:
		case <-retry:
		}
		retry = nil
		err := r.register(session)
		if err != nil && session.ctx.Err() == nil {
			r.registered.Store(nil)
			r.log.failed(classify(err))
			retry = time.After(retryDelay)
		}
	}
}

// register logs in, makes sure of the node, and notes the success.
func (r *Registration) register(session *zkSession) error {
	if err := session.logIn(r.digest); err != nil {
		return err
	}
	isNew, err := r.node.ensure(session.Conn)
	if err != nil {
		return err
	}
	r.registered.Store(session)
	r.log.succeeded(isNew, r.node.path)
	return nil
}
