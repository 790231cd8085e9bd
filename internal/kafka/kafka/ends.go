package kafka

import "context"

// Ends asks where a consumer's topics end, as often as it is told to. One goroutine at a time uses it.
type Ends struct {
	cluster   Cluster
	selection Selection
	// ids has the topics' ids as they were when the consumer started.
	ids    map[string]topicID
	client *client
	outage *brokerOutage
}

// WatchEnds returns an Ends for the consumer's topics. It touches no broker yet.
func (c *Consumer) WatchEnds() *Ends {
	return &Ends{
		cluster:   c.cluster,
		selection: c.wanted.Selection,
		ids:       c.startIDs,
		client:    newClient(c.cluster),
		outage:    newBrokerOutage(c.cluster, c.log),
	}
}

// Now returns offsets past every record that was acknowledged before the call, in new partitions too.
// It waits out an outage as the consumer does.
//
// The offsets count the records of open transactions: a commit is acknowledged before its markers are written, and
// other records wait behind an open transaction.
func (e *Ends) Now(ctx context.Context) (Offsets, error) {
	for {
		ends, err := e.ask(ctx)
		if err == nil {
			e.outage.End()
			return ends, nil
		}
		e.client.close()
		e.client = newClient(e.cluster)
		if err := e.outage.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

func (e *Ends) ask(ctx context.Context) (Offsets, error) {
	l, err := e.client.layout(ctx, e.selection, existingTopics)
	if err != nil {
		return nil, err
	}
	for topic, id := range e.ids {
		if l.isReplaced(topic, id) {
			return nil, replacedTopic(topic)
		}
	}
	return e.client.offsetsAt(ctx, l, latestTime, readUncommitted)
}

// Close closes the sockets.
func (e *Ends) Close() { e.client.close() }
