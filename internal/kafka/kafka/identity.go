package kafka

import "github.com/tailgate-sql/tailgate/engine"

// These are the first versions of two requests that carry topic ids, from Kafka 2.8 and 3.1.
// kafka-go itself negotiates only older ones.
const (
	metadataVersionWithIDs = 10
	fetchVersionWithIDs    = 13
)

// topicID tells a topic from an earlier one of its name, whose offsets mean nothing in it.
// It is zero where the brokers have none.
type topicID [16]byte

func (id topicID) isKnown() bool { return id != topicID{} }

// isReplaced reports whether the topic of that name is another than the one with that id.
func (l layout) isReplaced(topic string, id topicID) bool {
	current := l[Partition{topic, 0}].topicID
	return id.isKnown() && current.isKnown() && current != id
}

// replacedTopic returns the error that ends a read whose topic has been replaced.
func replacedTopic(topic string) error {
	return engine.Errorf(engine.Data, "Topic %q was deleted and created again while it was being read; "+
		"run the query again to read the new one", topic)
}
