// Package kafka reads a topic through kafka-go's low-level transport. Its Reader is not used,
// because that returns aborted records, repeats records on compacted topics, and is slow to close.
// Nothing here joins a group, commits an offset or creates a topic.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	dialTimeout    = 3 * time.Second
	requestTimeout = 5 * time.Second
	readCommitted  = 1
	consumerID     = -1
	anyLeaderEpoch = -1
)

// Cluster is a configured set of bootstrap brokers.
type Cluster struct {
	Name    string
	Brokers []string
	Memory  *Memory
}

func (c Cluster) String() string {
	return fmt.Sprintf("Kafka cluster %s (%s)", c.Name, strings.Join(c.Brokers, ","))
}

func (c Cluster) unreachable(err error) error {
	return engine.Errorf(engine.Unavailable, "Cannot reach %s: %w", c, err)
}

// MissingTopic is the error for a topic that the cluster does not have.
func (c Cluster) MissingTopic(topic string) *engine.Error {
	return engine.Errorf(engine.NotFound, "Topic %q does not exist in %s", topic, c)
}

// Topics lists the cluster's topics, without Kafka's internal ones.
func (c Cluster) Topics(ctx context.Context) ([]string, error) {
	client := newClient(c, nil)
	defer client.close()
	reply, err := roundTrip[*metadata.Response](ctx, client, requestTimeout, &metadata.Request{})
	if err != nil {
		return nil, c.unreachable(err)
	}
	var topics []string
	for _, topic := range reply.Topics {
		if !topic.IsInternal {
			topics = append(topics, topic.Name)
		}
	}
	return topics, nil
}

// client owns its sockets, because the transport would keep one open until its long poll ends.
// A new client also starts with fresh metadata.
type client struct {
	cluster   Cluster
	address   net.Addr
	transport *kafkago.Transport

	mu      sync.Mutex
	sockets map[*socket]struct{}
}

func newClient(cluster Cluster, topics []string) *client {
	c := &client{cluster: cluster, address: kafkago.TCP(cluster.Brokers...), sockets: map[*socket]struct{}{}}
	c.transport = &kafkago.Transport{Dial: c.dial, DialTimeout: dialTimeout, MetadataTopics: topics, ClientID: "tailgate"}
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

func roundTrip[Reply kafkago.Response](ctx context.Context, c *client, timeout time.Duration, request kafkago.Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.transport.RoundTrip(ctx, c.address, request)
	reply, _ := response.(Reply)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s", timeout)
	}
	return reply, err
}

func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

// partitions answers from the transport's cache, which it refreshes every few seconds.
func (c *client) partitions(ctx context.Context, topic string) ([]metadata.ResponsePartition, error) {
	reply, err := roundTrip[*metadata.Response](ctx, c, requestTimeout, &metadata.Request{TopicNames: []string{topic}})
	if err != nil {
		return nil, err
	}
	return slices.Clone(reply.Topics[0].Partitions), codeError(reply.Topics[0].ErrorCode)
}

// offset asks about one partition. Asked about several, the transport opens a socket for each.
func (c *client) offset(ctx context.Context, topic string, partition int32, timestamp int64) (int64, error) {
	reply, err := roundTrip[*listoffsets.Response](ctx, c, requestTimeout, &listoffsets.Request{
		ReplicaID:      consumerID,
		IsolationLevel: readCommitted,
		Topics: []listoffsets.RequestTopic{{Topic: topic, Partitions: []listoffsets.RequestPartition{
			{Partition: partition, CurrentLeaderEpoch: anyLeaderEpoch, Timestamp: timestamp},
		}}},
	})
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return 0, fmt.Errorf("the broker gave no offset for partition %d", partition)
	}
	answer := reply.Topics[0].Partitions[0]
	return answer.Offset, codeError(answer.ErrorCode)
}
