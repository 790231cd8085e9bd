package kafka

import (
	"context"
	"errors"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/engine"
)

// StartMode says where reading begins.
type StartMode uint8

// The start modes.
const (
	Earliest StartMode = iota
	Latest
	AtTimestamp
	AtOffsets
)

// Range is the part of a topic to read.
type Range struct {
	Mode            StartMode
	TimestampMillis int64
	// Offsets is for AtOffsets. A partition that it leaves out starts at its earliest record.
	Offsets map[int32]int64
	// Bounded ends the read at the offsets that are the latest when it starts.
	Bounded bool
}

const noEnd = math.MaxInt64

// position is the next offset to read in a partition, and the first one not to.
type position struct {
	partition int32
	next, end int64
}

func (p *position) done() bool { return p.next >= p.end }

// locate retries for a moment on the broker's passing errors, as a new topic has no leaders at first.
func locate(ctx context.Context, cluster Cluster, topic string, wanted Range) ([]*position, error) {
	const attempts, pause = 30, 100 * time.Millisecond
	for attempt := 1; ; attempt++ {
		client := newClient(cluster, []string{topic})
		positions, err := client.locate(ctx, topic, wanted)
		client.close()

		code, fromBroker := errors.AsType[kafkago.Error](err)
		_, classified := errors.AsType[*engine.Error](err)
		switch {
		case err == nil || classified:
			return positions, err
		case !fromBroker:
			return nil, cluster.unreachable(err)
		case !code.Temporary() || attempt == attempts:
			return nil, engine.Errorf(engine.Unavailable, "Cannot read topic %q in %s: %w", topic, cluster, err)
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *client) locate(ctx context.Context, topic string, wanted Range) ([]*position, error) {
	partitions, err := c.partitions(ctx, topic)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, c.cluster.MissingTopic(topic)
	} else if err != nil {
		return nil, err
	}
	for partition := range wanted.Offsets {
		if int(partition) >= len(partitions) {
			return nil, engine.Errorf(engine.Invalid, "Topic %q has no partition %d; it has %d, counted from 0", topic, partition, len(partitions))
		}
	}
	positions := make([]*position, len(partitions))
	for i, partition := range partitions {
		if partition.LeaderID < 0 {
			return nil, kafkago.LeaderNotAvailable
		}
		if positions[i], err = c.locatePartition(ctx, topic, partition.PartitionIndex, wanted); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

func (c *client) locatePartition(ctx context.Context, topic string, partition int32, wanted Range) (*position, error) {
	// The latest offset comes first, so that a record produced meanwhile is not skipped by a timestamp that finds nothing.
	latest, err := c.offset(ctx, topic, partition, kafkago.LastOffset)
	if err != nil {
		return nil, err
	}
	p := &position{partition: partition, next: latest, end: noEnd}
	if wanted.Bounded {
		p.end = latest
	}
	if wanted.Mode == Latest {
		return p, nil
	}
	timestamp := kafkago.FirstOffset
	if wanted.Mode == AtTimestamp {
		timestamp = wanted.TimestampMillis
	}
	first, err := c.offset(ctx, topic, partition, timestamp)
	if err != nil {
		return nil, err
	}
	if first >= 0 {
		p.next = first
	}
	if offset, given := wanted.Offsets[partition]; given {
		if offset < first || offset > latest {
			return nil, engine.Errorf(engine.Invalid, "Offset %d is outside topic %q partition %d, which runs from %d to %d",
				offset, topic, partition, first, latest)
		}
		p.next = offset
	}
	return p, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
