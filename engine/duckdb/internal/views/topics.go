package views

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// topicsOf returns the topics that a plan reads, and those of the materialized views among its sources.
func (m *Manager) topicsOf(p *plan, sources []catalog.Object) (topics []catalog.Topic) {
	for _, encoded := range p.Streams() {
		read, _ := stream.Decode(encoded) // Planning has decoded it.
		topics = append(topics, m.topicsOfStream(read)...)
	}
	for _, source := range sources {
		if v := m.named(source); v != nil {
			topics = append(topics, v.Topics...)
		}
	}
	slices.SortFunc(topics, func(a, b catalog.Topic) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(topics)
}

func (m *Manager) topicsOfStream(read stream.Definition) (topics []catalog.Topic) {
	// A check of access asks about each topic that the stream names.
	recording := m.Clusters.SeenBy(func(cluster, topic string, _ bool) bool {
		topics = append(topics, catalog.Topic{Cluster: cluster, Name: topic})
		return true
	})
	_ = recording.CheckAccess(read) // It allows all.
	if read.HasTopicPattern() {
		topics = append(topics, catalog.AnyTopic)
	}
	return topics
}

// checkRights returns an error that names the first of the topics which the user may not read.
func checkRights(user engine.SessionInfo, topics []catalog.Topic) error {
	for _, topic := range topics {
		switch {
		case topic.IsOpenTo(user.MayUseTopic):
		case topic == catalog.AnyTopic:
			return engine.Errorf(engine.Denied, "A materialized view over a topic-pattern needs the right to "+
				"every topic, which %s does not have; see access.rules", user.User)
		default:
			return engine.Errorf(engine.Denied, "%s may not read the topic %q; see access.rules", user.User, topic.Name)
		}
	}
	return nil
}

// checkSameTopics refuses a plan that reads a topic which the view's readers are not checked against.
// It lets a cluster's name change.
func (m *Manager) checkSameTopics(p *plan, d definition) error {
	for _, topic := range m.topicsOf(p, d.Sources) {
		if !slices.ContainsFunc(d.Topics, func(stored catalog.Topic) bool { return stored.Name == topic.Name }) {
			return engine.Errorf(engine.Invalid, "The view's query reads other topics than it did. "+
				"Its rows stay as they are until ALTER MATERIALIZED VIEW ... REBUILD computes them again")
		}
	}
	return nil
}
