package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// headStart is how long a bootstrap address has to itself before the next one is tried beside it.
const headStart = 200 * time.Millisecond

// lastAnswered has the address that last answered first, by each configured cluster's Cluster.String.
// Clients last for one step of a query, so without it each would wait for a dead host again.
var lastAnswered sync.Map

// bootstrapAddress returns the address of a broker that answers, and finds one if the client has none.
// kafka-go cannot be given the whole list: it takes any host that accepts a connection, and lets one that is silent
// use up the time for all.
func (c *client) bootstrapAddress(ctx context.Context) (net.Addr, error) {
	if err := c.bootstrapMu.Lock(ctx); err != nil {
		return nil, err
	}
	defer c.bootstrapMu.Unlock()
	if known := c.bootstrap.Load(); known != nil {
		return *known, nil
	}
	// The transport remembers for each address how it has last fared. This makes it ask again.
	c.transport.CloseIdleConnections()
	first, err := c.firstToAnswer(ctx, c.cluster.bootstrapOrder())
	if err != nil {
		return nil, err
	}
	lastAnswered.Store(c.cluster.String(), first)
	address := kafkago.TCP(first)
	c.bootstrap.Store(&address)
	c.hasConnected.Store(true)
	return address, nil
}

// forgetBootstrap makes the next request look for a broker that answers.
func (c *client) forgetBootstrap() {
	c.bootstrap.Store(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.versions, anyBroker)
}

// bootstrapOrder returns the addresses to try: the one that answered last time, and the others at random.
func (c Cluster) bootstrapOrder() []string {
	addresses := slices.Clone(c.bootstrapAddresses())
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	last, _ := lastAnswered.Load(c.String())
	for i, address := range addresses {
		if address == last {
			addresses[0], addresses[i] = addresses[i], addresses[0]
		}
	}
	return addresses
}

// firstToAnswer returns the first address at which a broker lets the client in and describes the cluster.
// It starts on the next address when one fails or has had its headStart. Its error has the failures of all.
func (c *client) firstToAnswer(ctx context.Context, addresses []string) (string, error) {
	type outcome struct {
		address string
		err     error
	}
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome, len(addresses))

	var failures error
	for started, failed := 0, 0; failed < len(addresses); {
		var nextIsDue <-chan time.Time
		if started < len(addresses) {
			address := addresses[started]
			attempts.Go(func() {
				// The transport answers this from the metadata that it asks for when it first meets an address.
				_, err := c.transport.RoundTrip(ctx, kafkago.TCP(address), &metadata.Request{TopicNames: []string{}})
				outcomes <- outcome{address, err}
			})
			started++
			nextIsDue = time.After(headStart)
		}
		select {
		case <-nextIsDue:
		case o := <-outcomes:
			if o.err == nil {
				return o.address, nil
			}
			failures = appendFailure(failures, o.err)
			failed++
		}
	}
	return "", failures
}

// appendFailure is errors.Join on one line.
func appendFailure(failures, err error) error {
	if failures == nil {
		return err
	}
	return fmt.Errorf("%w; %w", failures, err)
}
