package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupPosition says how far a consumer group has got in a partition that it has committed or been assigned.
// A group that has no such partition has one GroupPosition, with an empty Topic.
type GroupPosition struct {
	Group string
	// State is empty if the server may not describe the group.
	State string
	Partition
	// Committed and Latest may be Unknown. Latest is as in PartitionState.
	Committed, Latest int64
	// Member is the zero value unless the partition is assigned.
	Member Member
}

// groupsPerRequest keeps a request about groups well within requestTimeout.
const groupsPerRequest = 200

// DescribeGroups returns the positions of the wanted consumer groups in the wanted topics, in order.
// It logs a line if the brokers withhold anything about a group.
//
// A user with topic rules gets only positions in the topics that they may read, and so no group that has none.
func (c Cluster) DescribeGroups(
	ctx context.Context, groups, topics Names, log func(string),
) (positions []GroupPosition, err error) {
	var found []group
	err = c.withRetries(ctx, func(client *client) error {
		found, err = client.groupsWithCommits(ctx, groups, topics)
		if err != nil {
			return err
		}
		positions = nil
		for _, g := range found {
			positions = append(positions, c.positionsOf(g, topics)...)
		}
		// The ends come after the commits, so that a group that keeps up is never ahead of them.
		return client.fillLatest(ctx, positions)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(positions, func(a, b GroupPosition) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), a.compare(b.Partition))
	})
	if slices.ContainsFunc(found, func(g group) bool { return g.state == "" }) {
		log("The server's credentials lack the right Describe on some groups or on their topics, " +
			"so their state is NULL and their partitions may be missing.")
	}
	return positions, nil
}

// groupsWithCommits describes the wanted groups, with their commits in at least the wanted topics.
func (c *client) groupsWithCommits(ctx context.Context, groups, topics Names) ([]group, error) {
	// A nil list asks for the commits in all topics.
	var asked []kmsg.OffsetFetchRequestGroupTopic
	if topics.Only {
		described, err := c.describeTopics(ctx, topics)
		if err != nil {
			return nil, err
		}
		// A deleted topic's commits can linger, and are found only among all.
		if len(described) == len(topics.List) {
			asked = partitionsToFetch(described)
		}
	}
	byCoordinator, err := c.findGroups(ctx, groups)
	if err != nil {
		return nil, err
	}
	var found []group
	for coordinator, ids := range byCoordinator {
		for batch := range slices.Chunk(ids, groupsPerRequest) {
			described, err := c.describeGroups(ctx, coordinator, batch)
			if err != nil {
				return nil, err
			}
			if err := c.fillCommitted(ctx, coordinator, described, asked); err != nil {
				return nil, err
			}
			found = append(found, described...)
		}
	}
	return found, nil
}

func partitionsToFetch(topics []kmsg.MetadataResponseTopic) []kmsg.OffsetFetchRequestGroupTopic {
	asked := make([]kmsg.OffsetFetchRequestGroupTopic, len(topics))
	for i, topic := range topics {
		asked[i].Topic = *topic.Topic
		for _, partition := range topic.Partitions {
			asked[i].Partitions = append(asked[i].Partitions, partition.Partition)
		}
	}
	return asked
}

// positionsOf returns a group's positions in those of the wanted topics that the user may read.
func (c Cluster) positionsOf(g group, topics Names) []GroupPosition {
	partitions := slices.Concat(sortedPartitions(g.committed), sortedPartitions(g.assigned))
	if len(partitions) == 0 && !topics.Only && c.Allows == nil {
		return []GroupPosition{{Group: g.id, State: g.state, Committed: Unknown}}
	}
	slices.SortFunc(partitions, Partition.compare)
	var positions []GroupPosition
	for _, partition := range slices.Compact(partitions) {
		if topics.has(partition.Topic) && c.CheckAccess(false, partition.Topic) == nil {
			positions = append(positions, GroupPosition{
				Group: g.id, State: g.state, Partition: partition,
				Committed: g.committed.orUnknown(partition), Member: g.assigned[partition],
			})
		}
	}
	return positions
}

// fillCommitted sets the committed offsets of a coordinator's groups, in the asked partitions or for nil in all.
func (c *client) fillCommitted(
	ctx context.Context, coordinator int32, groups []group, asked []kmsg.OffsetFetchRequestGroupTopic,
) error {
	requests := make([]kmsg.OffsetFetchRequestGroup, len(groups))
	for i, g := range groups {
		requests[i] = kmsg.NewOffsetFetchRequestGroup()
		requests[i].Group = g.id
		requests[i].Topics = asked
	}
	replies, err := c.fetchCommits(ctx, coordinator, requests)
	if err != nil {
		return err
	}
	byGroup := map[string]Offsets{}
	for _, reply := range replies {
		byGroup[reply.Group], err = committedIn(reply)
		if err != nil {
			return fmt.Errorf("group %q: %w", reply.Group, err)
		}
	}
	for i := range groups {
		groups[i].committed = byGroup[groups[i].id]
	}
	return nil
}

// fetchCommits asks for the commits of some groups: in one request, or before Kafka 3.0 in one for each.
func (c *client) fetchCommits(
	ctx context.Context, coordinator int32, groups []kmsg.OffsetFetchRequestGroup,
) ([]kmsg.OffsetFetchResponseGroup, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	if _, err := c.useVersionUpTo(ctx, coordinator, request, offsetFetchVersion); err != nil || len(groups) == 0 {
		return nil, err
	}
	if request.Version == offsetFetchVersion {
		request.Groups = groups
		reply, err := roundTrip[*kmsg.OffsetFetchResponse](ctx, c, requestTimeout, coordinator, request)
		if err != nil {
			return nil, err
		}
		return reply.Groups, nil
	}
	replies := make([]kmsg.OffsetFetchResponseGroup, len(groups))
	for i, g := range groups {
		// The caller picks its topics from the commits in all.
		request.Group = g.Group
		reply, err := roundTrip[*kmsg.OffsetFetchResponse](ctx, c, requestTimeout, coordinator, request)
		if err != nil {
			return nil, err
		}
		replies[i] = asBatched(g.Group, reply)
	}
	return replies, nil
}

// asBatched gives the reply about one group the shape that later versions have.
func asBatched(id string, reply *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	batched := kmsg.OffsetFetchResponseGroup{Group: id, ErrorCode: reply.ErrorCode}
	for _, topic := range reply.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(partition))
		}
		batched.Topics = append(batched.Topics, converted)
	}
	return batched
}

// committedIn returns the offsets in a reply. A group that has just been deleted, or is withheld, has none.
func committedIn(reply kmsg.OffsetFetchResponseGroup) (Offsets, error) {
	committed := Offsets{}
	code := kafkago.Error(reply.ErrorCode)
	if code == kafkago.GroupIdNotFound || code == kafkago.GroupAuthorizationFailed {
		return committed, nil
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			if err := codeError(p.ErrorCode); err != nil {
				return nil, err
			}
			if p.Offset >= 0 {
				committed[Partition{topic.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return committed, codeError(reply.ErrorCode)
}

// fillLatest sets the positions' Latest, which is Unknown in a partition that is deleted or has no leader.
func (c *client) fillLatest(ctx context.Context, positions []GroupPosition) error {
	isRead := map[Partition]bool{}
	names := make([]string, len(positions))
	for i, position := range positions {
		isRead[position.Partition] = true
		names[i] = position.Topic
	}
	topics, err := c.describeTopics(ctx, Names{Only: true, List: names})
	if err != nil {
		return err
	}
	led := partitionsWithLeaders(topics)
	maps.DeleteFunc(led, func(partition Partition, _ partitionInfo) bool { return !isRead[partition] })
	latest, err := c.offsetsInBatches(ctx, led, latestTime)
	if err != nil {
		return err
	}
	for i := range positions {
		positions[i].Latest = latest.orUnknown(positions[i].Partition)
	}
	return nil
}
