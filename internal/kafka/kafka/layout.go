package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("topic %q partition %d", p.Topic, p.Index) }

func (p Partition) compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Index, other.Index))
}

// Offsets has an offset, or in a request a time, for each partition.
type Offsets map[Partition]int64

// Selection is the topics that are named, or else those whose whole name matches Pattern.
type Selection struct {
	Topics  []string
	Pattern *regexp.Regexp
}

// topicError is a broker's error about a topic.
type topicError struct {
	topic string
	code  kafkago.Error
}

func (e topicError) Error() string { return fmt.Sprintf("topic %q: %s", e.topic, e.code.Title()) }
func (e topicError) Unwrap() error { return e.code }

// metadata describes the named topics, or for none all but the internal ones.
func (c *client) metadata(ctx context.Context, topics []string, create bool) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = create
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	if err := c.prefer(ctx, anyBroker, request, metadataWithIDs); err != nil {
		return nil, err
	}
	reply, err := ask[*kmsg.MetadataResponse](ctx, c, requestTimeout, anyBroker, request)
	if err != nil {
		return nil, err
	}
	c.cluster.remember(reply.Brokers)
	return slices.DeleteFunc(reply.Topics, func(t kmsg.MetadataResponseTopic) bool {
		return t.Topic == nil || t.IsInternal && topics == nil || c.cluster.CheckAccess(false, *t.Topic) != nil
	}), nil
}

// place is where a partition is. Its leader is negative while it has none.
type place struct {
	leader  int32
	topicID topicID
}

type leaders map[Partition]place

func (c *client) leaders(ctx context.Context, selection Selection, create bool) (leaders, error) {
	topics, err := c.metadata(ctx, selection.Topics, create)
	found := leaders{}
	for _, topic := range topics {
		isBeingDeleted := kafkago.Error(topic.ErrorCode) == kafkago.UnknownTopicOrPartition
		if selection.Pattern != nil && (isBeingDeleted || !selection.Pattern.MatchString(*topic.Topic)) {
			continue
		} else if topic.ErrorCode != 0 {
			return nil, topicError{*topic.Topic, kafkago.Error(topic.ErrorCode)}
		}
		for _, partition := range topic.Partitions {
			found[Partition{*topic.Topic, partition.Partition}] = place{partition.Leader, topic.TopicID}
		}
	}
	return found, err
}

// The isolation levels, and the times that stand for a partition's ends.
const (
	readUncommitted, readCommitted int8  = 0, 1
	earliestTime, latestTime       int64 = -2, -1
)

func (l leaders) at(time int64) Offsets {
	times := Offsets{}
	for partition := range l {
		times[partition] = time
	}
	return times
}

// offsets finds the first offset at or after each time, which is negative where there is none. It asks each broker once.
func (c *client) offsets(ctx context.Context, l leaders, times Offsets, isolation int8) (Offsets, error) {
	requests := map[int32]*kmsg.ListOffsetsRequest{}
	for _, partition := range sortedPartitions(times) {
		leader := l[partition].leader
		if leader < 0 {
			return nil, fmt.Errorf("%s: %w", partition, kafkago.LeaderNotAvailable)
		} else if requests[leader] == nil {
			requests[leader] = kmsg.NewPtrListOffsetsRequest()
			requests[leader].IsolationLevel = isolation
		}
		topics, wanted := &requests[leader].Topics, kmsg.NewListOffsetsRequestTopicPartition()
		if len(*topics) == 0 || (*topics)[len(*topics)-1].Topic != partition.Topic {
			*topics = append(*topics, kmsg.ListOffsetsRequestTopic{Topic: partition.Topic})
		}
		wanted.Partition, wanted.Timestamp = partition.Index, times[partition]
		last := &(*topics)[len(*topics)-1]
		last.Partitions = append(last.Partitions, wanted)
	}
	found := Offsets{}
	for leader, request := range requests {
		reply, err := ask[*kmsg.ListOffsetsResponse](ctx, c, requestTimeout, leader, request)
		if err != nil {
			return nil, err
		}
		for _, topic := range reply.Topics {
			for _, answer := range topic.Partitions {
				partition := Partition{topic.Topic, answer.Partition}
				if found[partition] = answer.Offset; answer.ErrorCode != 0 {
					return nil, fmt.Errorf("%s: %w", partition, codeError(answer.ErrorCode))
				}
			}
		}
	}
	if len(found) != len(times) {
		return nil, fmt.Errorf("the brokers gave %d of %d offsets", len(found), len(times))
	}
	return found, nil
}

func sortedPartitions[T any](byPartition map[Partition]T) []Partition {
	return slices.SortedFunc(maps.Keys(byPartition), Partition.compare)
}

// committed only reads a group's offsets. It leaves out the partitions that have none.
func (c *client) committed(ctx context.Context, l leaders, group string) (Offsets, error) {
	request := &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{}}
	for partition := range l {
		request.Topics[partition.Topic] = append(request.Topics[partition.Topic], int(partition.Index))
	}
	reply, err := c.typed(requestTimeout).OffsetFetch(ctx, request)
	if err != nil {
		return nil, err
	}
	found := Offsets{}
	if err = reply.Error; errors.Is(err, kafkago.GroupIdNotFound) {
		return found, nil
	}
	for topic, partitions := range reply.Topics {
		for _, p := range partitions {
			if err = cmp.Or(err, p.Error); p.CommittedOffset >= 0 {
				found[Partition{topic, int32(p.Partition)}] = p.CommittedOffset
			}
		}
	}
	return found, err
}

func (c *client) isCompacted(ctx context.Context, topic string) (bool, error) {
	reply, err := c.typed(requestTimeout).DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{
		{ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"cleanup.policy"}},
	}})
	if err != nil || len(reply.Resources) != 1 {
		return false, err
	}
	return slices.ContainsFunc(reply.Resources[0].ConfigEntries, func(entry kafkago.DescribeConfigResponseConfigEntry) bool {
		return entry.ConfigName == "cleanup.policy" && strings.Contains(entry.ConfigValue, "compact")
	}), reply.Resources[0].Error
}
