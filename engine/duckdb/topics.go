package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func (e *embedded) clusterOf(schema string) *stream.Cluster {
	for name, cluster := range e.clusters {
		if strings.EqualFold(name, schema) {
			return &cluster
		}
	}
	return nil
}

// namesAfter returns each X of qualifier.X in the statement.
func namesAfter(statement sqltext.Tokens, qualifier string) []string {
	var names []string
	for r := statement.Reader(); !r.Done(); {
		if token := r.Next(); token.IsName() && strings.EqualFold(token.Value, qualifier) && r.Accept(".") && r.Peek().IsName() {
			names = append(names, r.Peek().Value)
		}
	}
	return names
}

func (e *embedded) namesTopic(statement sqltext.Tokens) bool {
	for name := range e.clusters {
		if len(namesAfter(statement, name)) > 0 {
			return true
		}
	}
	return false
}

// unqualifiedTables returns the names that stand where a table could.
func unqualifiedTables(statement sqltext.Tokens) []string {
	var names []string
	for r := statement.Reader(); !r.Done(); {
		if !r.AcceptAny("FROM", "JOIN", "DESCRIBE", "DESC", "TABLE", ",") {
			r.Next()
		} else if ahead := r; ahead.Next().IsName() && !ahead.Peek().Is(".") && !ahead.Peek().Is("(") {
			names = append(names, r.Peek().Value)
		}
	}
	return names
}

// searches reports whether the schema is on the session's search path.
func (s *session) searches(schema string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := strings.Split(strings.ToLower(strings.ReplaceAll(s.state.searchPath, `"`, "")), ",")
	return slices.ContainsFunc(entries, func(entry string) bool { return strings.TrimPrefix(entry, catalogName+".") == strings.ToLower(schema) })
}

var errAmbiguousTopic = errors.New("differ only in letter case, which SQL names ignore; read each through a CREATE TABLE")

// exposeTopics makes a view for each topic that the statement may name. The text alone cannot tell
// a topic from an alias, so any error but errAmbiguousTopic matters only if DuckDB then misses a table.
func (s *session) exposeTopics(ctx context.Context, statement sqltext.Tokens) error {
	var problems error
	for name, cluster := range s.clusters {
		qualified, unqualified := namesAfter(statement, name), []string(nil)
		if s.searches(name) {
			unqualified = unqualifiedTables(statement)
		}
		if len(qualified)+len(unqualified) > 0 {
			problems = errors.Join(problems, s.engine.exposeTopics(ctx, cluster, qualified, unqualified))
		}
	}
	return problems
}

func (e *embedded) exposeTopics(ctx context.Context, cluster stream.Cluster, qualified, unqualified []string) error {
	topics, err := cluster.Topics(ctx)
	if err != nil {
		return err
	}
	var missing error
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
			if err := e.exposeTopic(ctx, cluster, matches[0]); err != nil {
				return err
			}
		case i < len(qualified) && missing == nil:
			missing = cmp.Or(cluster.CheckAccess(false, name), missingTopic(cluster, name, topics))
		}
	}
	return missing
}

// exposeTopic leaves alone a table or a view that a user has made under the topic's name.
func (e *embedded) exposeTopic(ctx context.Context, cluster stream.Cluster, topic string) error {
	wanted := stream.Definition{Cluster: cluster.Name, Topic: topic}
	name := sqltext.QuoteName(catalogName, cluster.Name, topic)
	return e.admin.use(ctx, connectionState{}, func() error {
		existing, err := e.admin.Prepare(ctx, "SELECT * FROM "+name)
		if err != nil {
			return e.admin.Exec(ctx, createStreamView(cluster.Name, topic, wanted))
		}
		existing.Close()
		if len(existing.Sources) != 1 {
			return nil
		}
		// The topic may have been made again in another letter case.
		if found, _ := stream.Decode(existing.Sources[0]); found != wanted && strings.EqualFold(found.Topic, topic) {
			return e.admin.Exec(ctx, "CREATE OR REPLACE VIEW "+name+" AS "+selectStream(wanted))
		}
		return nil
	})
}

func missingTopic(cluster stream.Cluster, name string, topics []string) error {
	err := cluster.MissingTopic(name)
	// An unquoted name ends at its first dash or dot.
	if i := slices.IndexFunc(topics, func(topic string) bool { return strings.HasPrefix(topic, name) }); i >= 0 {
		topics = topics[i : i+1]
	}
	if nearest := suggest.Nearest(name, topics); nearest != "" {
		err.Message += fmt.Sprintf("; the nearest is %s.`%s`", cluster.Name, nearest)
	}
	return err
}
