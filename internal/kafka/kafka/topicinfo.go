package kafka

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Names picks some topics, or some groups, by their exact names. The zero value picks all.
type Names struct {
	// Only is true if the names in List are the only ones wanted, even if there are none.
	Only bool
	List []string
}

func (n Names) has(name string) bool { return !n.Only || slices.Contains(n.List, name) }

// legalTopic matches the names that Kafka allows a topic.
var legalTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// describeTopics describes the wanted topics, sorted by name. It leaves out those that do not exist, and those that
// the user or the server may not see, as a listing of all topics does.
func (c *client) describeTopics(ctx context.Context, wanted Names) ([]kmsg.MetadataResponseTopic, error) {
	var names []string
	if wanted.Only {
		names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted.List))), func(name string) bool {
			return !legalTopic.MatchString(name) || c.cluster.CheckAccess(false, name) != nil
		})
		if len(names) == 0 {
			return nil, nil
		}
	}
	described, err := c.metadata(ctx, names, existingTopics)
	if err != nil {
		return nil, err
	}
	var topics []kmsg.MetadataResponseTopic
	for _, topic := range described {
		switch code := kafkago.Error(topic.ErrorCode); code {
		case 0:
			topics = append(topics, topic)
		case kafkago.UnknownTopicOrPartition, kafkago.InvalidTopic, kafkago.TopicAuthorizationFailed:
		default:
			return nil, topicError{*topic.Topic, code}
		}
	}
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(*a.Topic, *b.Topic) })
	return topics, nil
}

// describeUserTopics is describeTopics without Kafka's internal topics, even if they are named.
func (c *client) describeUserTopics(ctx context.Context, wanted Names) ([]kmsg.MetadataResponseTopic, error) {
	topics, err := c.describeTopics(ctx, wanted)
	return slices.DeleteFunc(topics, func(topic kmsg.MetadataResponseTopic) bool { return topic.IsInternal }), err
}

// TopicsAmong returns those of the names that Topics would list, and asks about no other topic.
func (c Cluster) TopicsAmong(ctx context.Context, names []string) (found []string, err error) {
	err = c.withRetries(ctx, func(client *client) error {
		topics, err := client.describeUserTopics(ctx, Names{Only: true, List: names})
		found = make([]string, len(topics))
		for i, topic := range topics {
			found[i] = *topic.Topic
		}
		return err
	})
	return found, err
}

// TopicInfo describes a topic.
type TopicInfo struct {
	Name string
	// Replicas is the first partition's count, as in Kafka's own tools.
	Partitions, Replicas int
	// Configs has the values in force of the keys that were asked for. It is nil if the server may not read them.
	Configs map[string]string
}

// topicsPerRequest keeps a request for configurations well within requestTimeout.
const topicsPerRequest = 500

// DescribeTopics describes the wanted topics, sorted by name, with some keys of their configurations.
// It logs a line if the brokers withhold any.
func (c Cluster) DescribeTopics(
	ctx context.Context, wanted Names, keys []string, log func(string),
) (infos []TopicInfo, err error) {
	err = c.withRetries(ctx, func(client *client) error {
		topics, err := client.describeUserTopics(ctx, wanted)
		if err != nil {
			return err
		}
		infos = make([]TopicInfo, len(topics))
		for i, topic := range topics {
			infos[i] = TopicInfo{Name: *topic.Topic, Partitions: len(topic.Partitions)}
			for _, partition := range topic.Partitions {
				if partition.Partition == 0 {
					infos[i].Replicas = len(partition.Replicas)
				}
			}
		}
		for batch := range slices.Chunk(infos, topicsPerRequest) {
			if err := client.fillConfigs(ctx, batch, keys); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(infos, func(topic TopicInfo) bool { return topic.Configs == nil }); at >= 0 {
		log(fmt.Sprintf("The server's credentials lack the right DescribeConfigs on some topics, such as %q, "+
			"so their settings are NULL.", infos[at].Name))
	}
	return infos, nil
}

// fillConfigs sets the topics' Configs, with one request.
func (c *client) fillConfigs(ctx context.Context, topics []TopicInfo, keys []string) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic.Name, ConfigNames: keys,
		})
	}
	reply, err := roundTrip[*kmsg.DescribeConfigsResponse](ctx, c, requestTimeout, anyBroker, request)
	if err != nil {
		return err
	}
	byTopic := map[string]map[string]string{}
	for _, resource := range reply.Resources {
		code := kafkago.Error(resource.ErrorCode)
		if code == kafkago.TopicAuthorizationFailed {
			continue
		}
		if code != 0 {
			return topicError{resource.ResourceName, code}
		}
		configs := map[string]string{}
		for _, config := range resource.Configs {
			if config.Value != nil {
				configs[config.Name] = *config.Value
			}
		}
		byTopic[resource.ResourceName] = configs
	}
	for i := range topics {
		topics[i].Configs = byTopic[topics[i].Name]
	}
	return nil
}
