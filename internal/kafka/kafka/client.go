package kafka

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID       = "tailgate"
	dialTimeout    = 3 * time.Second
	requestTimeout = 5 * time.Second
)

// client owns its sockets, because the transport would keep one open until its long poll ends.
// A new client also learns the brokers' addresses anew.
type client struct {
	cluster   Cluster
	address   net.Addr
	transport *kafkago.Transport

	mu      sync.Mutex
	sockets map[*socket]struct{}
	// versions has those of each broker that has been asked.
	versions map[int32][]kmsg.ApiVersionsResponseApiKey
}

// newClient takes the topics for which kafka-go itself will route requests.
func newClient(cluster Cluster, topics ...string) *client {
	c := &client{cluster: cluster, address: kafkago.TCP(cluster.seeds()...), sockets: map[*socket]struct{}{}}
	c.versions = map[int32][]kmsg.ApiVersionsResponseApiKey{}
	c.transport = &kafkago.Transport{
		Dial: c.dial, DialTimeout: dialTimeout, ClientID: clientID, TLS: cluster.TLS, SASL: cluster.SASL,
		// A nil list would ask for every topic.
		MetadataTopics: append([]string{}, topics...), MetadataTTL: time.Minute,
	}
	return c
}

type socket struct {
	net.Conn
	owner *client
}

func (s *socket) Close() error {
	s.owner.mu.Lock()
	delete(s.owner.sockets, s)
	s.owner.mu.Unlock()
	return s.Conn.Close()
}

func (c *client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sockets == nil {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	s := &socket{conn, c}
	c.sockets[s] = struct{}{}
	return s, nil
}

// close must follow the last round trip. The transport's goroutines end with their sockets.
func (c *client) close() {
	c.transport.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sockets {
		_ = s.Conn.Close()
	}
	c.sockets = nil
}

// typed makes the calls for which kafka-go's own decoders will do.
func (c *client) typed(timeout time.Duration) *kafkago.Client {
	return &kafkago.Client{Addr: c.address, Transport: c.transport, Timeout: timeout}
}

func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}
