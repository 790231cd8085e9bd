package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

// Offsets has an offset for each of some partitions.
type Offsets map[Partition]int64

// The isolation levels. Under readCommitted a partition ends where its first open transaction starts.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// The timestamps that stand for a partition's two ends.
const (
	earliestTime int64 = -2
	latestTime   int64 = -1
)

// newestRecordTime stands for the record with the highest timestamp. Brokers before Kafka 3.0 cannot look for that.
const newestRecordTime int64 = -3

// seekTimeout is how long a broker may search by time, for which it may have to load segments from tiered storage.
// A dead broker does not get that long, since connecting has its own timeout and quicker requests come first.
const seekTimeout = time.Minute

// These are the first versions of ListOffsets that know newestRecordTime, and that carry a timeout.
const (
	listOffsetsVersionWithNewest  = 7
	listOffsetsVersionWithTimeout = 10
)

// offsetsAt is listOffsets with one timestamp for all partitions of the layout.
func (c *client) offsetsAt(ctx context.Context, l layout, millis int64, isolation int8) (Offsets, error) {
	times := map[Partition]int64{}
	for partition := range l {
		times[partition] = millis
	}
	return c.listOffsets(ctx, l, times, isolation)
}

// listOffsets returns the first offset at or after each timestamp, which is negative where there is none.
// It asks each leader once, and all at the same time.
func (c *client) listOffsets(
	ctx context.Context, l layout, times map[Partition]int64, isolation int8,
) (Offsets, error) {
	requests, err := listOffsetsRequests(l, times, isolation)
	if err != nil {
		return nil, err
	}
	replies := make(chan *kmsg.ListOffsetsResponse, len(requests))
	asking, ctx := errgroup.WithContext(ctx)
	for leader, request := range requests {
		asking.Go(func() error {
			reply, err := c.sendListOffsets(ctx, leader, request)
			replies <- reply
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	close(replies)
	found := Offsets{}
	for reply := range replies {
		for _, topic := range reply.Topics {
			for _, answer := range topic.Partitions {
				partition := Partition{topic.Topic, answer.Partition}
				if err := codeError(answer.ErrorCode); err != nil {
					return nil, fmt.Errorf("%s: %w", partition, err)
				}
				found[partition] = answer.Offset
			}
		}
	}
	if len(found) != len(times) {
		return nil, fmt.Errorf("the brokers gave %d of %d offsets", len(found), len(times))
	}
	return found, nil
}

// sendListOffsets sends a request in the version, and with the timeout, that its timestamps need.
func (c *client) sendListOffsets(
	ctx context.Context, leader int32, request *kmsg.ListOffsetsRequest,
) (*kmsg.ListOffsetsResponse, error) {
	var searches, wantsNewest bool
	for _, topic := range request.Topics {
		for _, wanted := range topic.Partitions {
			searches = searches || wanted.Timestamp != earliestTime && wanted.Timestamp != latestTime
			wantsNewest = wantsNewest || wanted.Timestamp == newestRecordTime
		}
	}
	if !searches {
		return roundTrip[*kmsg.ListOffsetsResponse](ctx, c, requestTimeout, leader, request)
	}
	for _, version := range []int16{listOffsetsVersionWithNewest, listOffsetsVersionWithTimeout} {
		if err := c.preferVersion(ctx, leader, request, version); err != nil {
			return nil, err
		}
	}
	if wantsNewest && request.Version < listOffsetsVersionWithNewest {
		return nil, fmt.Errorf("broker %d cannot find its newest record: %w", leader, kafkago.UnsupportedVersion)
	}
	request.TimeoutMillis = int32(seekTimeout.Milliseconds())
	return roundTrip[*kmsg.ListOffsetsResponse](ctx, c, seekTimeout+requestTimeout, leader, request)
}

// listOffsetsRequests returns the request for each leader.
func listOffsetsRequests(
	l layout, times map[Partition]int64, isolation int8,
) (map[int32]*kmsg.ListOffsetsRequest, error) {
	requests := map[int32]*kmsg.ListOffsetsRequest{}
	for _, partition := range sortedPartitions(times) {
		leader := l[partition].leader
		if leader < 0 {
			return nil, fmt.Errorf("%s: %w", partition, kafkago.LeaderNotAvailable)
		}
		request := requests[leader]
		if request == nil {
			request = kmsg.NewPtrListOffsetsRequest()
			request.IsolationLevel = isolation
			requests[leader] = request
		}
		if len(request.Topics) == 0 || request.Topics[len(request.Topics)-1].Topic != partition.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: partition.Topic})
		}
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition = partition.Index
		wanted.Timestamp = times[partition]
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, wanted)
	}
	return requests, nil
}

// groupOffsets returns what a consumer group has committed, without the partitions for which it has no offset.
func (c *client) groupOffsets(ctx context.Context, l layout, group string) (Offsets, error) {
	request := &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{}}
	for partition := range l {
		request.Topics[partition.Topic] = append(request.Topics[partition.Topic], int(partition.Index))
	}
	reply, err := c.kafkaGo(requestTimeout).OffsetFetch(ctx, request)
	if err != nil {
		return nil, err
	}
	if errors.Is(reply.Error, kafkago.GroupIdNotFound) {
		return Offsets{}, nil
	}
	if reply.Error != nil {
		return nil, reply.Error
	}
	found := Offsets{}
	for topic, partitions := range reply.Topics {
		for _, p := range partitions {
			if p.Error != nil {
				return nil, p.Error
			}
			if p.CommittedOffset >= 0 {
				found[Partition{topic, int32(p.Partition)}] = p.CommittedOffset
			}
		}
	}
	return found, nil
}
