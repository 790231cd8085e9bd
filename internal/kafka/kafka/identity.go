package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
)

// The first versions that carry topic ids, from Kafka 2.8 and 3.1. kafka-go itself negotiates only older ones.
const metadataWithIDs, fetchByID = 10, 13

// topicID tells a topic from an earlier one of its name, whose offsets mean nothing in it. It is zero where the brokers have none.
type topicID [16]byte

func (id topicID) isKnown() bool { return id != topicID{} }

// replaced reports whether the topic is now another than the one with that id.
func (l leaders) replaced(topic string, id topicID) bool {
	now := l[Partition{topic, 0}].topicID
	return id.isKnown() && now.isKnown() && now != id
}

func replacedTopic(topic string) error {
	return engine.Errorf(engine.Data, "Topic %q was deleted and created again while it was being read; run the query again to read the new one", topic)
}

// prefer sets the request's version, if the broker has that one.
func (c *client) prefer(ctx context.Context, broker int32, request kmsg.Request, version int16) error {
	c.mu.Lock()
	offered := c.versions[broker]
	c.mu.Unlock()
	if offered == nil {
		reply, err := ask[*kmsg.ApiVersionsResponse](ctx, c, requestTimeout, broker, kmsg.NewPtrApiVersionsRequest())
		if err != nil {
			return err
		}
		offered = reply.ApiKeys
		c.mu.Lock()
		c.versions[broker] = offered
		c.mu.Unlock()
	}
	if slices.ContainsFunc(offered, func(api kmsg.ApiVersionsResponseApiKey) bool {
		return api.ApiKey == request.Key() && api.MinVersion <= version && version <= api.MaxVersion
	}) {
		request.SetVersion(version)
	}
	return nil
}
