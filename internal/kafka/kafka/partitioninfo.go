package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Unknown stands for an offset or a broker that there is none of, or that cannot be asked for.
const Unknown = -1

// PartitionState describes a partition.
type PartitionState struct {
	Partition
	// Leader, and with it the offsets, may be Unknown.
	Leader                   int32
	Replicas, InSyncReplicas int
	// Latest is the offset that the next record gets. It counts those of open transactions, as Kafka's own tools do.
	Earliest, Latest int64
}

// DescribePartitions describes the partitions of the wanted topics, in order. It logs a line if any has no leader.
func (c Cluster) DescribePartitions(
	ctx context.Context, wanted Names, log func(string),
) (states []PartitionState, err error) {
	err = c.withRetries(ctx, func(client *client) error {
		states, err = client.describePartitions(ctx, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(states, func(state PartitionState) bool { return state.Leader == Unknown }); at >= 0 {
		log(fmt.Sprintf("Some partitions have no leader, such as %s, so their offsets are NULL.", states[at].Partition))
	}
	return states, nil
}

func (c *client) describePartitions(ctx context.Context, wanted Names) ([]PartitionState, error) {
	topics, err := c.describeUserTopics(ctx, wanted)
	if err != nil {
		return nil, err
	}
	led := partitionsWithLeaders(topics)
	earliest, err := c.offsetsInBatches(ctx, led, earliestTime)
	if err != nil {
		return nil, err
	}
	latest, err := c.offsetsInBatches(ctx, led, latestTime)
	if err != nil {
		return nil, err
	}
	var states []PartitionState
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			partition := Partition{*topic.Topic, p.Partition}
			states = append(states, PartitionState{
				Partition: partition, Leader: p.Leader, Replicas: len(p.Replicas), InSyncReplicas: len(p.ISR),
				Earliest: earliest.orUnknown(partition), Latest: latest.orUnknown(partition),
			})
		}
	}
	slices.SortFunc(states, func(a, b PartitionState) int { return a.compare(b.Partition) })
	return states, nil
}

// partitionsWithLeaders returns the topics' partitions whose offsets can be asked for.
func partitionsWithLeaders(topics []kmsg.MetadataResponseTopic) layout {
	led := layout{}
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			if p.Leader >= 0 {
				led[Partition{*topic.Topic, p.Partition}] = partitionInfo{leader: p.Leader, topicID: topic.TopicID}
			}
		}
	}
	return led
}

// partitionsPerRequest keeps a request for offsets well within requestTimeout.
const partitionsPerRequest = 5000

// offsetsInBatches is offsetsAt for any number of partitions. It counts the records of open transactions.
func (c *client) offsetsInBatches(ctx context.Context, l layout, millis int64) (Offsets, error) {
	found := Offsets{}
	for partitions := range slices.Chunk(sortedPartitions(l), partitionsPerRequest) {
		batch := layout{}
		for _, partition := range partitions {
			batch[partition] = l[partition]
		}
		offsets, err := c.offsetsAt(ctx, batch, millis, readUncommitted)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, offsets)
	}
	return found, nil
}

func (o Offsets) orUnknown(partition Partition) int64 {
	if offset, known := o[partition]; known {
		return offset
	}
	return Unknown
}
