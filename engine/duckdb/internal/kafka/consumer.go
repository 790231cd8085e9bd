package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// The broker answers as soon as it has a record, so the long poll adds no delay.
	longPoll     = 2 * time.Second
	fetchTimeout = longPoll + 20*time.Second

	// How long a running read puts up with brokers that fail, and with a topic that they do not know.
	outagePatience       = time.Minute
	missingTopicPatience = 5 * time.Second
	firstRetry, maxRetry = 50 * time.Millisecond, 2 * time.Second
)

var errNewPartitions = errors.New("the topic has new partitions")

// Consumer reads every partition of a topic, each in order. It has one goroutine per broker,
// which holds at most one reply and fetches again only when Next has taken that.
type Consumer struct {
	cluster   Cluster
	topic     string
	bounded   bool
	log       func(line string)
	positions []*position

	records chan []Record
	// answered notes a good fetch since the last failure.
	answered atomic.Bool
	stop     context.CancelFunc
	// end is set before done closes.
	done chan struct{}
	end  error
}

// Open fixes the offsets to start at, so a record produced after it returns is read. ctx covers only that.
func Open(ctx context.Context, cluster Cluster, topic string, wanted Range, log func(line string)) (*Consumer, error) {
	positions, err := locate(ctx, cluster, topic, wanted)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Consumer{
		cluster: cluster, topic: topic, bounded: wanted.Bounded, log: log, positions: positions,
		records: make(chan []Record), stop: stop, done: make(chan struct{}),
	}
	go func() {
		defer close(c.done)
		c.end = c.consume(ctx)
	}()
	return c, nil
}

// Next waits for records. A bounded read ends with io.EOF.
func (c *Consumer) Next(ctx context.Context) ([]Record, error) {
	select {
	case records := <-c.records:
		return records, nil
	case <-c.done:
		return nil, c.end
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Close drops the sockets and waits for the goroutines.
func (c *Consumer) Close() {
	c.stop()
	<-c.done
}

// consume starts over from the current positions after every passing failure.
func (c *Consumer) consume(ctx context.Context) error {
	var failingSince time.Time
	pause := firstRetry
	for {
		err := c.fetchFromLeaders(ctx)
		_, final := errors.AsType[*engine.Error](err)
		switch {
		case err == nil:
			return io.EOF
		case final || ctx.Err() != nil:
			return err
		case errors.Is(err, errNewPartitions):
			continue
		case c.answered.Swap(false) || failingSince.IsZero():
			failingSince, pause = time.Now(), firstRetry
			c.log(fmt.Sprintf("Waiting for %s: %v", c.cluster, err))
		case errors.Is(err, kafkago.UnknownTopicOrPartition) && time.Since(failingSince) > missingTopicPatience:
			return c.cluster.MissingTopic(c.topic)
		case time.Since(failingSince) > outagePatience:
			return c.cluster.unreachable(fmt.Errorf("gave up after %s: %w", outagePatience, err))
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause, maxRetry)
	}
}

// fetchFromLeaders returns nil once every partition has reached its end.
func (c *Consumer) fetchFromLeaders(ctx context.Context) error {
	client := newClient(c.cluster, []string{c.topic})
	defer client.close()
	partitions, err := client.partitions(ctx, c.topic)
	if err != nil {
		return err
	}
	if len(partitions) < len(c.positions) {
		return kafkago.UnknownTopicOrPartition
	}
	byLeader := map[int32][]*position{}
	for i, partition := range partitions {
		if i == len(c.positions) && !c.bounded {
			c.positions = append(c.positions, &position{partition: partition.PartitionIndex, end: noEnd})
		}
		if i < len(c.positions) {
			byLeader[partition.LeaderID] = append(byLeader[partition.LeaderID], c.positions[i])
		}
	}
	leaders, ctx := errgroup.WithContext(ctx)
	for _, positions := range byLeader {
		leaders.Go(func() error { return c.fetchFromLeader(ctx, client, positions) })
	}
	return leaders.Wait()
}

func (c *Consumer) fetchFromLeader(ctx context.Context, client *client, positions []*position) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = engine.Errorf(engine.Internal, "Reading topic %q failed with a panic: %v", c.topic, cause)
		}
	}()
	c.cluster.Memory.fetchers.Add(1)
	defer c.cluster.Memory.fetchers.Add(-1)
	for {
		if positions = slices.DeleteFunc(positions, (*position).done); len(positions) == 0 {
			return nil
		}
		if partitions, err := client.partitions(ctx, c.topic); err == nil && !c.bounded && len(partitions) > len(c.positions) {
			return errNewPartitions
		}
		if err := c.fetchOnce(ctx, client, positions); err != nil {
			return err
		}
		// The broker fills its reply in the order asked, so each partition gets a turn at the front.
		positions = append(positions[1:], positions[0])
	}
}

func (c *Consumer) fetchOnce(ctx context.Context, client *client, positions []*position) error {
	reply, err := roundTrip[*fetch.Response](ctx, client, fetchTimeout, c.fetchRequest(positions))
	if err == nil {
		err = codeError(reply.ErrorCode)
	}
	if err != nil {
		return err
	}
	var records []Record
	var failure error
	advanced := map[*position]int64{}
	for _, topic := range reply.Topics {
		for _, partition := range topic.Partitions {
			p := c.positions[partition.Partition]
			if partition.ErrorCode != 0 {
				failure = c.partitionError(p, kafkago.Error(partition.ErrorCode))
			} else if records, advanced[p], err = appendCommitted(records, partition, *p); err != nil {
				return err
			}
		}
	}
	if len(records) > 0 {
		select {
		case c.records <- records:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// Only now, so that a reply that was not handed over is fetched again.
	for p, next := range advanced {
		p.next = next
	}
	if failure == nil {
		c.answered.Store(true)
	}
	return failure
}

func (c *Consumer) fetchRequest(positions []*position) *fetch.Request {
	const noSession, unknownLogStart = -1, -1
	size := c.cluster.Memory.fetchBytes()
	partitions := make([]fetch.RequestPartition, len(positions))
	for i, p := range positions {
		partitions[i] = fetch.RequestPartition{
			Partition: p.partition, FetchOffset: p.next, PartitionMaxBytes: min(size, maxPartitionBytes),
			CurrentLeaderEpoch: anyLeaderEpoch, LogStartOffset: unknownLogStart,
		}
	}
	return &fetch.Request{
		ReplicaID: consumerID, IsolationLevel: readCommitted, SessionEpoch: noSession,
		MaxWaitTime: int32(longPoll.Milliseconds()), MinBytes: 1, MaxBytes: size,
		Topics: []fetch.RequestTopic{{Topic: c.topic, Partitions: partitions}},
	}
}

// partitionError returns an *engine.Error for what a retry cannot mend.
func (c *Consumer) partitionError(p *position, code kafkago.Error) error {
	switch {
	case code == kafkago.OffsetOutOfRange:
		return engine.Errorf(engine.Data, "Topic %q partition %d no longer has offset %d: its records were deleted before they were read",
			c.topic, p.partition, p.next)
	case code.Temporary():
		return code
	default:
		return engine.Errorf(engine.Unavailable, "Cannot read topic %q partition %d: %w", c.topic, p.partition, code)
	}
}
