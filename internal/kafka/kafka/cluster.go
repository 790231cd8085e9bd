// Package kafka reads and writes topics through kafka-go's transport. Its Reader is not used,
// because that returns aborted records, repeats records on compacted topics, and is slow to close.
// Reading never joins a group, commits an offset or creates a topic.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
)

// Cluster is a configured cluster.
type Cluster struct {
	Name    string
	Brokers []string
	// TLS and SASL are nil where they are not used.
	TLS  *tls.Config
	SASL sasl.Mechanism
	// OutageTimeout is how long a running read waits for brokers that fail.
	OutageTimeout time.Duration
	ReadOnly      bool
	Memory        *Memory
	// Allows is nil unless the cluster is seen by a user who may use only some topics. The others are in no listing, and match no pattern.
	Allows func(topic string, write bool) bool
	// advertised has the brokers' addresses as one read last heard them, so that it outlives the configured ones. It is nil outside a read.
	advertised *atomic.Pointer[[]string]
}

func (c Cluster) forOneRead() Cluster {
	c.advertised = new(atomic.Pointer[[]string])
	c.advertised.Store(new([]string))
	return c
}

func (c Cluster) seeds() []string {
	if c.advertised == nil {
		return c.Brokers
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Brokers, *c.advertised.Load()))))
}

func (c Cluster) remember(brokers []kmsg.MetadataResponseBroker) {
	if c.advertised == nil || len(brokers) == 0 {
		return
	}
	addresses := make([]string, len(brokers))
	for i, broker := range brokers {
		addresses[i] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	c.advertised.Store(&addresses)
}

func (c Cluster) String() string {
	return fmt.Sprintf("Kafka cluster %s (%s)", c.Name, strings.Join(c.Brokers, ","))
}

// SecurityProtocol is Kafka's name for how the brokers are reached.
func (c Cluster) SecurityProtocol() string {
	protocol := "PLAINTEXT"
	if c.TLS != nil {
		protocol = "SSL"
	}
	if c.SASL != nil {
		return "SASL_" + protocol
	}
	return protocol
}

// refusal returns nil unless err means that the cluster does not let this client in, which no retry mends.
func (c Cluster) refusal(err error) error {
	for _, code := range []kafkago.Error{
		kafkago.SASLAuthenticationFailed, kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState,
		kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed,
	} {
		if errors.Is(err, code) {
			return engine.Errorf(engine.Denied, "%s refuses the server's credentials: %s", c, code.Title())
		}
	}
	return nil
}

// failure classifies an error that is not retried.
func (c Cluster) failure(err error) error {
	if _, classified := errors.AsType[*engine.Error](err); classified || err == nil {
		return err
	} else if refusal := c.refusal(err); refusal != nil {
		return refusal
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		err = fmt.Errorf("the broker hung up (%s), as it does if it wants another protocol than %s; see the cluster's tls and sasl", err.Error(), c.SecurityProtocol())
	}
	return engine.Errorf(engine.Unavailable, "Cannot reach %s: %w", c, err)
}

// CheckAccess refuses a topic whether or not it exists.
func (c Cluster) CheckAccess(write bool, topics ...string) error {
	for _, topic := range topics {
		if c.Allows != nil && !c.Allows(topic, write) {
			return engine.Errorf(engine.Denied, "You may not %s the topic %q; see access.rules", map[bool]string{false: "read", true: "write"}[write], topic)
		}
	}
	return nil
}

// MissingTopic is the error for a topic that the cluster does not have.
func (c Cluster) MissingTopic(topic string) *engine.Error {
	return engine.Errorf(engine.NotFound, "Topic %q does not exist in %s", topic, c)
}

// Topics lists the cluster's topics, without Kafka's internal ones.
func (c Cluster) Topics(ctx context.Context) ([]string, error) {
	client := newClient(c)
	defer client.close()
	described, err := client.metadata(ctx, nil, false)
	topics := make([]string, len(described))
	for i, topic := range described {
		topics[i] = *topic.Topic
	}
	return topics, c.failure(err)
}
