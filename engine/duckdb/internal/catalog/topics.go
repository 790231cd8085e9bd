package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

var errAmbiguousTopic = errors.New(
	"differ only in letter case, which SQL names ignore; read each through a CREATE TABLE")

func ambiguousTopics(topics ...string) error {
	return engine.Errorf(engine.Invalid, "The topics %s %w", strings.Join(topics, " and "), errAmbiguousTopic)
}

// topicNames are the names in a statement that may mean topics of one schema.
// The text alone cannot tell a topic from a column or an alias.
type topicNames struct {
	schema                 clusterSchema
	qualified, unqualified []string
}

func (n topicNames) all() []string { return slices.Concat(n.qualified, n.unqualified) }

// topicNamesIn sorts a statement's names by the schemas in which they may mean topics.
// target is the table of an INSERT, or nil. Without a qualifier it is not among the names, which are of what is read.
func (s *Session) topicNamesIn(ctx context.Context, names parsed.Names, target []string) ([]topicNames, error) {
	unqualified := names.Unqualified()
	if len(target) == 1 {
		unqualified = slices.Concat(unqualified, target)
	}
	namesIn := func(schema clusterSchema) topicNames {
		found := topicNames{schema: schema, qualified: names.QualifiedBy(schema.name())}
		if s.runtime.Searches(schema.name()) {
			found.unqualified = unqualified
		}
		return found
	}
	schemas, err := s.clusterSchemas(ctx, func(schema clusterSchema) bool {
		return schema.hasTopics() && len(namesIn(schema).all()) > 0
	})
	sorted := make([]topicNames, len(schemas))
	for i, schema := range schemas {
		sorted[i] = namesIn(schema)
	}
	return sorted, err
}

// topicsSpelledLike returns the topics that have one of the names as it is written, in lower case or in upper case.
// That finds nearly every topic that is meant, without a listing of them all.
func topicsSpelledLike(ctx context.Context, cluster stream.Cluster, names ...string) ([]string, error) {
	var spellings []string
	for _, name := range names {
		spellings = append(spellings, name, strings.ToLower(name), strings.ToUpper(name))
	}
	return cluster.TopicsAmong(ctx, spellings)
}

// matching returns the topics that have a name in any letter case.
func matching(name string, topics []string) (matches []string) {
	for _, topic := range topics {
		if strings.EqualFold(topic, name) {
			matches = append(matches, topic)
		}
	}
	return matches
}

// exposeTopics makes a view for each of the topics that one of the names means, and reports whether any view is new.
func (c *Catalog) exposeTopics(ctx context.Context, names topicNames, topics []string) (anyIsNew bool, err error) {
	for _, name := range names.all() {
		matches := matching(name, topics)
		if len(matches) > 1 {
			return false, ambiguousTopics(matches...)
		}
		if len(matches) == 0 {
			continue
		}
		isNew, err := c.exposeTopic(ctx, names.schema, matches[0])
		if err != nil {
			return false, err
		}
		anyIsNew = anyIsNew || isNew
	}
	return anyIsNew, nil
}

// exposeTopic gives a topic its view, outside the user's transaction, and reports whether that is new.
// It leaves alone a table or a view that a user has made under the topic's name.
func (c *Catalog) exposeTopic(ctx context.Context, schema clusterSchema, topic string) (isNew bool, err error) {
	wanted := schema.definitionOf(topic)
	var found stream.Definition
	err = c.db.WithAdmin(ctx, func(conn *duck.Conn) error {
		existing, err := conn.Prepare(ctx, "FROM "+sqltext.QuoteName(runtime.CatalogName, schema.name(), topic))
		if err != nil {
			isNew = true
			return conn.Exec(ctx, createStreamView(schema.name(), topic, wanted))
		}
		existing.Close()
		if len(existing.Sources) == 1 {
			found, _ = stream.Decode(existing.Sources[0]) // Binding has just decoded it.
		}
		return nil
	})
	if err != nil || found == wanted || !strings.EqualFold(found.Topic, topic) {
		return isNew, err
	}
	if found.Topic != topic {
		if err := checkIsGone(ctx, schema.cluster, found.Topic, topic); err != nil {
			return false, err
		}
	}
	return true, c.db.WithAdmin(ctx, func(conn *duck.Conn) error {
		return conn.Exec(ctx, replaceStreamView(schema.name(), topic, wanted))
	})
}

// checkExactTopics returns an error if a name is exactly that of a topic which the user may not read, and would be
// taken for one of the given topics, in another letter case.
func (n topicNames) checkExactTopics(ctx context.Context, topics []string) error {
	for _, name := range n.qualified {
		matches := matching(name, topics)
		if len(matches) == 0 || n.schema.cluster.CheckAccess(false, name) == nil {
			continue
		}
		if err := checkIsGone(ctx, n.schema.cluster, name, matches[0]); err != nil {
			return err
		}
	}
	return nil
}

// checkIsGone returns an error if the topic that has a view still exists, when one in another letter case wants it.
// Others' queries would go on with the wrong topic, whether or not this user may read the first.
func checkIsGone(ctx context.Context, cluster stream.Cluster, holder, topic string) error {
	whole := cluster
	whole.Allows = nil
	existing, err := whole.TopicsAmong(ctx, []string{holder})
	if err != nil || len(existing) == 0 {
		return err
	}
	if cluster.CheckAccess(false, holder) != nil {
		holder = "one that you may not read"
	}
	return ambiguousTopics(topic, holder)
}

// firstMissing returns the error for the first qualified name that is none of the topics, or nil.
func (n topicNames) firstMissing(topics []string) error {
	for _, name := range n.qualified {
		if len(matching(name, topics)) == 0 {
			return missingTopic(n.schema, name, topics)
		}
	}
	return nil
}

// missingTopic says why a name is not among the topics that the user sees, and which one may have been meant.
func missingTopic(schema clusterSchema, name string, topics []string) error {
	if err := schema.cluster.CheckAccess(false, name); err != nil {
		return err
	}
	// An unquoted name ends at its first dash or dot.
	if i := slices.IndexFunc(topics, func(topic string) bool { return strings.HasPrefix(topic, name) }); i >= 0 {
		topics = topics[i : i+1]
	}
	err := schema.cluster.MissingTopic(name)
	if nearest := suggest.Nearest(name, topics); nearest != "" {
		err.Message += fmt.Sprintf("; the nearest is %s.`%s`", schema.name(), nearest)
	}
	return err
}
