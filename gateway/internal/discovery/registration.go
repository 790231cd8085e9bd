// Package discovery keeps a node in ZooKeeper as HiveServer2 does, for URLs with serviceDiscoveryMode=zooKeeper.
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
	Port       int
	TLS, Login bool
	Logger     *slog.Logger
}

// Registration has one goroutine, which owns a link and its goroutines at a time. Close waits for it.
type Registration struct {
	settings config.ZooKeeper
	// digest is empty without a login.
	digest     string
	node       node
	log        *outageLog
	registered atomic.Pointer[link]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Check reports what Start would refuse in a valid configuration.
func Check(c *config.Config) error {
	_, err := digestOf(c.ZooKeeper)
	return err
}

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

// Start returns without waiting for ZooKeeper. The result is nil if none is configured.
func Start(options Options) (*Registration, error) {
	z := options.Config.ZooKeeper
	if len(z.Servers) == 0 {
		return nil, nil
	}
	digest, err := digestOf(z)
	if err != nil {
		return nil, err
	}
	host, port, err := advertised(options.Config, options.Port)
	if err != nil {
		return nil, fmt.Errorf("zookeeper.advertise: it has no default here: %w", err)
	}
	if hostport.IsLoopback(host) && slices.ContainsFunc(z.Servers, func(server string) bool {
		name, _, _ := net.SplitHostPort(server)
		return !hostport.IsLoopback(name)
	}) {
		options.Logger.Warn("the address in ZooKeeper is a loopback address, which clients on other hosts cannot reach; see listen and zookeeper.advertise")
	}
	r := &Registration{settings: z, digest: digest, log: &outageLog{logger: options.Logger}, node: node{
		entry: entry{host: host, port: port, tls: options.TLS, login: options.Login}, parent: path.Join("/", z.Namespace), guarded: digest != "", logger: options.Logger,
	}}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.running.Go(func() {
		for ctx.Err() == nil {
			r.holdSession(ctx)
		}
	})
	return r, nil
}

// Registered is false also while ZooKeeper is out of reach, when the node may still be there.
func (r *Registration) Registered() bool {
	l := r.registered.Load()
	return l != nil && l.State() == zk.StateHasSession
}

// Close ends the session, and with it the node. ZooKeeper gets a second to answer. It is safe to repeat, and on nil.
func (r *Registration) Close() {
	if r != nil {
		r.stop()
		r.running.Wait()
	}
}

// holdSession keeps the node in place until its session is lost, or ctx has ended.
func (r *Registration) holdSession(ctx context.Context) {
	l, err := connect(ctx, r.settings, func(problem string) {
		if !r.Registered() {
			r.log.failed(unreachable, problem)
		}
	})
	if err != nil {
		r.log.failed(unreachable, err.Error())
		_ = await.Sleep(ctx, retryDelay) // The caller looks at ctx.
		return
	}
	defer l.close()
	defer r.registered.Store(nil)
	var retry <-chan time.Time
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.changed:
		case <-retry:
		}
		retry = nil
		if created, err := r.register(l); err == nil {
			r.registered.Store(l)
			r.log.succeeded(created, r.node.path)
		} else if l.ctx.Err() == nil {
			r.registered.Store(nil)
			r.log.failed(classify(err))
			retry = time.After(retryDelay)
		}
	}
}

func (r *Registration) register(l *link) (created bool, _ error) {
	if err := l.logIn(r.digest); err != nil {
		return false, err
	}
	return r.node.ensure(l.Conn)
}
