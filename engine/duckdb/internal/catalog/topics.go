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

// IsCluster reports whether a schema is that of a Kafka cluster.
func (s *Session) IsCluster(schema string) bool {
	for name := range s.clusters {
		if strings.EqualFold(name, schema) {
			return true
		}
	}
	return false
}

// exposeTopics makes a view for each topic that one of the names may mean. It returns the errors of all clusters.
// target is the table of an INSERT, or nil. Without a qualifier it is not among the names, which are of what is read.
func (s *Session) exposeTopics(ctx context.Context, names parsed.Names, target []string) error {
	var problems error
	for schema, cluster := range s.clusters {
		qualified := names.QualifiedBy(schema)
		var unqualified []string
		if s.runtime.Searches(schema) {
			unqualified = names.Unqualified()
			if len(target) == 1 {
				unqualified = slices.Concat(unqualified, target)
			}
		}
		if len(qualified)+len(unqualified) > 0 {
			problems = errors.Join(problems, s.catalog.exposeTopicsOf(ctx, cluster, qualified, unqualified))
		}
	}
	return problems
}

// exposeTopicsOf makes a view for each of the names that is a topic of the cluster.
// A qualified name that is none is an error, which is returned after the other names have their views.
func (c *Catalog) exposeTopicsOf(ctx context.Context, cluster stream.Cluster, qualified, unqualified []string) error {
	topics, err := cluster.Topics(ctx)
	if err != nil {
		return err
	}
	var firstMissing error
	for i, name := range slices.Concat(qualified, unqualified) {
		var matches []string
		for _, topic := range topics {
			if strings.EqualFold(topic, name) {
				matches = append(matches, topic)
			}
		}
		switch {
		case len(matches) > 1:
			return engine.Errorf(engine.Invalid, "The topics %s %w", strings.Join(matches, " and "), errAmbiguousTopic)
		case len(matches) == 1:
			if err := c.exposeTopic(ctx, cluster.Name, matches[0]); err != nil {
				return err
			}
		case i < len(qualified) && firstMissing == nil:
			firstMissing = missingTopic(cluster, name, topics)
		}
	}
	return firstMissing
}

// exposeTopic makes a topic's view, outside the user's transaction.
// It leaves alone a table or a view that a user has made under the topic's name.
func (c *Catalog) exposeTopic(ctx context.Context, cluster, topic string) error {
	wanted := stream.Definition{Cluster: cluster, Topic: topic}
	view := sqltext.QuoteName(runtime.CatalogName, cluster, topic)
	return c.db.WithAdmin(ctx, func(conn *duck.Conn) error {
		existing, err := conn.Prepare(ctx, "SELECT * FROM "+view)
		if err != nil {
			return conn.Exec(ctx, createStreamView(cluster, topic, wanted))
		}
		existing.Close()
		if len(existing.Sources) != 1 {
			return nil
		}
		// The topic may have been made again in another letter case.
		found, _ := stream.Decode(existing.Sources[0]) // Binding has just decoded it.
		if found != wanted && strings.EqualFold(found.Topic, topic) {
			return conn.Exec(ctx, "CREATE OR REPLACE VIEW "+view+" AS "+SelectStream(wanted))
		}
		return nil
	})
}

// missingTopic says why a name is not among the topics that the user sees, and which one may have been meant.
func missingTopic(cluster stream.Cluster, name string, topics []string) error {
	if err := cluster.CheckAccess(false, name); err != nil {
		return err
	}
	// An unquoted name ends at its first dash or dot.
	if i := slices.IndexFunc(topics, func(topic string) bool { return strings.HasPrefix(topic, name) }); i >= 0 {
		topics = topics[i : i+1]
	}
	err := cluster.MissingTopic(name)
	if nearest := suggest.Nearest(name, topics); nearest != "" {
		err.Message += fmt.Sprintf("; the nearest is %s.`%s`", cluster.Name, nearest)
	}
	return err
}
