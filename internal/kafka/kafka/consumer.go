package kafka

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// surveyInterval is how often a read looks for new partitions, and for how far behind it is while it fetches nothing.
const surveyInterval = 3 * time.Second

// untilBeat is the time from a moment to the next multiple of period. Waking a process costs more than the work of one idle stream.
func untilBeat(from time.Time, period time.Duration) time.Duration {
	return from.Truncate(period).Add(period).Sub(from)
}

// Batch is what one fetch has brought.
type Batch struct {
	Records []Record
	// Reached has the next offset of each partition that has moved on, if only past records that are no rows.
	Reached Offsets
}

// Consumer reads partitions, each in order. It has one goroutine per broker,
// which holds at most one reply and fetches again only when Next has taken that.
type Consumer struct {
	cluster Cluster
	wanted  Range
	log     func(line string)
	lag     *atomic.Int64
	// Start is where each partition began.
	Start Offsets
	// startIDs has the topics as they were then.
	startIDs map[string]topicID
	// positions changes only while no fetcher runs.
	positions map[Partition]*position
	vanished  map[Partition]vanishedPosition

	batches chan Batch
	stop    context.CancelFunc
	// end is set before done closes.
	done chan struct{}
	end  error
}

// Consume reads until Close, whatever becomes of ctx. lag is kept at the number of offsets that have not been handed over.
func (e *Extent) Consume(ctx context.Context, log func(line string), lag *atomic.Int64) *Consumer {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	consumer := &Consumer{
		cluster: e.cluster, wanted: e.wanted, log: log, lag: lag, Start: Offsets{}, positions: map[Partition]*position{},
		startIDs: map[string]topicID{}, vanished: map[Partition]vanishedPosition{}, batches: make(chan Batch), stop: stop, done: make(chan struct{}),
	}
	for _, start := range e.positions {
		p := &position{Partition: start.Partition, topicID: start.topicID, end: start.end}
		p.next.Store(start.next.Load())
		p.latest.Store(start.latest.Load())
		consumer.positions[p.Partition], consumer.Start[p.Partition] = p, p.next.Load()
		consumer.startIDs[p.Topic] = p.topicID
	}
	consumer.measureLag()
	go func() {
		defer close(consumer.done)
		// Each round starts from the positions that the last one reached.
		for outage := newBrokerOutage(e.cluster, log); consumer.end == nil; {
			consumer.end = consumer.round(ctx, outage)
		}
	}()
	return consumer
}

// Next waits for a batch. A read that has an end finishes with io.EOF.
func (c *Consumer) Next(ctx context.Context) (Batch, error) {
	select {
	case batch := <-c.batches:
		return batch, nil
	case <-c.done:
		return Batch{}, c.end
	case <-ctx.Done():
		return Batch{}, context.Cause(ctx)
	}
}

// Close drops the sockets and waits for the goroutines.
func (c *Consumer) Close() {
	c.stop()
	<-c.done
}

func (c *Consumer) measureLag() {
	var lag int64
	for _, p := range c.positions {
		lag += max(0, min(p.latest.Load(), p.end)-p.next.Load())
	}
	c.lag.Store(lag)
}

// round reads from the leaders as they are now. It returns nil for another round, and io.EOF once every partition has reached its end.
func (c *Consumer) round(ctx context.Context, outage *brokerOutage) error {
	client := newClient(c.cluster)
	defer client.close()
	fetchers, err := c.assign(ctx, client)
	if err != nil {
		return outage.wait(ctx, err)
	} else if len(fetchers) == 0 {
		outage.End()
	}
	var running sync.WaitGroup
	defer running.Wait()
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	// Each fetcher has room for its few reports, so that it goes on while nobody listens.
	reports := make(chan report, maxReports*len(fetchers))
	for _, f := range fetchers {
		running.Go(func() { f.run(fetching, reports) })
	}
	survey := time.NewTimer(untilBeat(time.Now(), surveyInterval))
	defer survey.Stop()
	// A pattern that matches nothing yet has no fetcher, and no end either.
	for unproven, unfinished := len(fetchers), len(fetchers); unfinished > 0 || len(c.positions) == 0 && !c.wanted.Bounded(); {
		select {
		case r := <-reports:
			if r.failure != nil {
				// The other partitions are read on during the wait.
				return outage.wait(ctx, r.failure)
			} else if r.finished {
				unfinished--
			} else if unproven--; unproven == 0 {
				outage.End()
			}
		case <-survey.C:
			if c.survey(ctx, client, fetchers) {
				return nil
			}
			survey.Reset(untilBeat(time.Now(), surveyInterval))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return io.EOF
}

// assign takes in new partitions, from their start, and gives those that are not done to a fetcher for each leader.
func (c *Consumer) assign(ctx context.Context, client *client) ([]*fetcher, error) {
	l, err := client.leaders(ctx, c.wanted.Selection, false)
	if err != nil {
		return nil, err
	}
	c.followPattern(l)
	if added := c.newAmong(l); len(added) > 0 {
		positions, err := client.locate(ctx, added, Range{Wanted: c.wanted.Wanted})
		if err != nil {
			return nil, err
		}
		for _, p := range positions {
			c.positions[p.Partition] = p
		}
		c.log(fmt.Sprintf("Found %d new partitions, such as %s.", len(positions), positions[0].Partition))
	}
	byLeader := map[int32]*fetcher{}
	for _, partition := range sortedPartitions(c.positions) {
		p := c.positions[partition]
		where, exists := l[partition]
		leader := where.leader
		switch {
		case p.done():
			continue
		case l.replaced(p.Topic, p.topicID):
			return nil, replacedTopic(p.Topic)
		case !exists:
			return nil, topicError{partition.Topic, kafkago.UnknownTopicOrPartition}
		case byLeader[leader] == nil:
			byLeader[leader] = &fetcher{Consumer: c, client: client, leader: leader}
		}
		byLeader[leader].own = append(byLeader[leader].own, p)
	}
	return slices.Collect(maps.Values(byLeader)), nil
}

func (c *Consumer) newAmong(l leaders) leaders {
	added := maps.Clone(l)
	maps.DeleteFunc(added, func(partition Partition, _ place) bool { return c.wanted.Bounded() || c.positions[partition] != nil })
	return added
}

// survey reports whether partitions have come or gone. The fetchers find out about failures for themselves.
func (c *Consumer) survey(ctx context.Context, client *client, fetchers []*fetcher) bool {
	l, err := client.leaders(ctx, c.wanted.Selection, false)
	if err != nil {
		return false
	}
	if slices.ContainsFunc(fetchers, func(f *fetcher) bool { return f.handingOver.Load() }) {
		latest, _ := client.offsets(ctx, l, l.at(latestTime), readCommitted)
		for partition, offset := range latest {
			if p := c.positions[partition]; p != nil {
				p.latest.Store(offset)
			}
		}
		c.measureLag()
	}
	for _, p := range c.positions {
		if !p.done() && p.isGoneFrom(l) {
			return true
		}
	}
	return len(c.newAmong(l)) > 0
}
