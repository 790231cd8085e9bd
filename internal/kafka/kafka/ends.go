package kafka

import "context"

// Ends asks where topics end, again and again. One goroutine at a time uses it.
type Ends struct {
	selection Selection
	ids       map[string]topicID
	client    *client
	outage    *brokerOutage
}

// WatchEnds is for the consumer's topics. It touches no broker yet.
func (c *Consumer) WatchEnds() *Ends {
	return &Ends{selection: c.wanted.Selection, ids: c.startIDs, client: newClient(c.cluster), outage: newBrokerOutage(c.cluster, c.log)}
}

// Now returns offsets past every record that was acknowledged before the call, in new partitions too. They count the records of
// open transactions: a commit is acknowledged before its markers are written, and other records wait behind an open one.
func (e *Ends) Now(ctx context.Context) (Offsets, error) {
	for {
		var ends Offsets
		l, err := e.client.leaders(ctx, e.selection, false)
		for topic, id := range e.ids {
			if l.replaced(topic, id) {
				return nil, replacedTopic(topic)
			}
		}
		if err == nil {
			ends, err = e.client.offsets(ctx, l, l.at(latestTime), readUncommitted)
		}
		if err == nil {
			e.outage.End()
			return ends, nil
		}
		e.client.close()
		e.client = newClient(e.outage.cluster)
		if err := e.outage.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

// Close drops the sockets.
func (e *Ends) Close() { e.client.close() }
