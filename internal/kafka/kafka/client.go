package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	defaultClientID = "tailgate"
	dialTimeout     = 3 * time.Second
	requestTimeout  = 5 * time.Second
)

// client is a set of connections to a cluster's brokers. It keeps track of its sockets, because kafka-go's transport
// would hold one open until its long poll ends. A new client learns the brokers' addresses anew.
type client struct {
	cluster   Cluster
	address   net.Addr
	transport *kafkago.Transport

	mu sync.Mutex
	// sockets is nil once the client is closed.
	sockets map[*socket]struct{}
	// versions has the versions of the API that each broker offers, once it has been asked.
	versions map[int32][]kmsg.ApiVersionsResponseApiKey
}

// newClient returns a client that has not dialled yet. topics are those for which kafka-go itself routes requests.
func newClient(cluster Cluster, topics ...string) *client {
	c := &client{
		cluster:  cluster,
		address:  kafkago.TCP(cluster.bootstrapAddresses()...),
		sockets:  map[*socket]struct{}{},
		versions: map[int32][]kmsg.ApiVersionsResponseApiKey{},
	}
	c.transport = &kafkago.Transport{
		Dial:        c.dial,
		DialTimeout: dialTimeout,
		ClientID:    cmp.Or(cluster.ClientID, defaultClientID),
		TLS:         cluster.TLS,
		SASL:        cluster.SASL,
		// A nil list would ask for every topic.
		MetadataTopics: append([]string{}, topics...),
		MetadataTTL:    time.Minute,
	}
	return c
}

// socket is a connection that leaves its client's list when it is closed.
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
	s := &socket{Conn: conn, owner: c}
	c.sockets[s] = struct{}{}
	return s, nil
}

// close closes all sockets, which ends the transport's goroutines. It must follow the last round trip.
func (c *client) close() {
	c.transport.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sockets {
		_ = s.Conn.Close()
	}
	c.sockets = nil
}

// kafkaGo returns kafka-go's own client over these connections, for the calls where its decoders will do.
func (c *client) kafkaGo(timeout time.Duration) *kafkago.Client {
	return &kafkago.Client{Addr: c.address, Transport: c.transport, Timeout: timeout}
}

// preferVersion sets the request's version to the given one, if the broker offers that.
func (c *client) preferVersion(ctx context.Context, broker int32, request kmsg.Request, version int16) error {
	offered, err := c.offeredVersions(ctx, broker)
	if err != nil {
		return err
	}
	for _, api := range offered {
		if api.ApiKey == request.Key() && api.MinVersion <= version && version <= api.MaxVersion {
			request.SetVersion(version)
		}
	}
	return nil
}

// offeredVersions returns the versions of the API that a broker has. It asks each broker once.
func (c *client) offeredVersions(ctx context.Context, broker int32) ([]kmsg.ApiVersionsResponseApiKey, error) {
	c.mu.Lock()
	offered := c.versions[broker]
	c.mu.Unlock()
	if offered != nil {
		return offered, nil
	}
	reply, err := roundTrip[*kmsg.ApiVersionsResponse](ctx, c, requestTimeout, broker, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.versions[broker] = reply.ApiKeys
	return reply.ApiKeys, nil
}
