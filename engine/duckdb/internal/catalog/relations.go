package catalog

import (
	"cmp"
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// Relation is a table, a view, a stream or a topic. A stream does not count as a view, though it is stored as one.
type Relation struct {
	engine.Table
	// Stream is nil for a table or a view.
	Stream *stream.Definition
	// Materialized is nil for all but a materialized view, which does not count as a view either.
	Materialized *MaterializedView
	// sql is DuckDB's definition, which a topic lacks.
	sql string
	// layout is read only for the statements that show it.
	layout hivesql.Layout
	// declaredComments are those of a stream's DDL, by column.
	declaredComments map[string]string
}

// These queries have the same columns: the three parts of the name, the comment, the SQL, and whether it is a view.
// The qualified call gets past the macros of hiding.go.
const (
	storedTables = "SELECT database_name, schema_name, table_name, comment, sql, false " +
		"FROM duckdb_tables() WHERE NOT internal"
	storedViews = "SELECT database_name, schema_name, view_name, comment, sql, true " +
		"FROM system.main.duckdb_views() WHERE NOT internal"
)

// tableNameIn returns the name in the first three columns of a row.
func tableNameIn(row []string) engine.TableName {
	return engine.TableName{Catalog: row[0], Schema: row[1], Name: row[2]}
}

// relationIn reads a row of storedTables or storedViews.
func relationIn(row []string) Relation {
	comment, sql, isView := row[3], row[4], row[5] == "true"
	r := Relation{Table: engine.Table{TableName: tableNameIn(row), Comment: comment}, sql: sql}
	r.Stream = definitionIn(sql)
	r.IsView = isView && r.Stream == nil
	if r.Stream != nil && !r.isTopic() {
		r.declaredComments = r.Stream.Comments()
		r.Comment = cmp.Or(comment, r.declaredComments[""])
	}
	return r
}

// isTopic reports whether it is a topic that is read without DDL.
func (r Relation) isTopic() bool { return r.Stream != nil && r.Stream.Topic != "" }

// relations lists all that the filter selects.
// It takes topics from their brokers, not from the views of those that were once read.
func (s *Session) relations(ctx context.Context, filter engine.Filter) ([]Relation, error) {
	rows, err := s.runtime.Strings(ctx, storedTables+" UNION ALL "+storedViews)
	if err != nil {
		return nil, err
	}
	var found []Relation
	isTaken := map[engine.TableName]bool{}
	for _, row := range rows {
		name := tableNameIn(row)
		// A live aggregate may keep its state on the session's own connection.
		isLiveState := name.Catalog == temporaryCatalog && live.IsTemporaryTable(name.Name)
		if isLiveState || !filter.Matches(name) {
			continue
		}
		if stored := relationIn(row); !stored.isTopic() {
			found = append(found, s.catalog.recognize(stored))
			isTaken[stored.TableName] = true
		}
	}
	topics, err := s.topics(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		if !isTaken[topic.TableName] {
			found = append(found, topic)
		}
	}
	return found, nil
}

// topics asks the brokers for the topics that the filter selects.
func (s *Session) topics(ctx context.Context, filter engine.Filter) ([]Relation, error) {
	schemas, err := s.clusterSchemas(ctx, func(schema clusterSchema) bool {
		return schema.hasTopics() && filter.Catalog.Matches(runtime.CatalogName) && filter.Schema.Matches(schema.name())
	})
	if err != nil {
		return nil, err
	}
	var topics []Relation
	byCluster := map[string][]string{}
	for _, schema := range schemas {
		names, wasAsked := byCluster[schema.cluster.Name]
		if !wasAsked {
			names, err = topicsFor(ctx, schema.cluster, filter.Table)
			if err != nil {
				// A cluster that is down must not hide every other table from a tool that lists them all.
				listsOthers := filter.Schema.Matches(runtime.DefaultSchema)
				if !listsOthers {
					return nil, err
				}
				s.catalog.logger.Warn("a listing left out a cluster's topics", "error", err)
			}
			byCluster[schema.cluster.Name] = names
		}
		for _, topic := range names {
			if filter.Table.Matches(topic) {
				topics = append(topics, schema.relationOf(topic))
			}
		}
	}
	return topics, nil
}

// topicsFor returns some topics, among which are those that a pattern means.
// It lists them all only for a pattern with wildcards, or for a name that no topic is spelled like.
func topicsFor(ctx context.Context, cluster stream.Cluster, pattern engine.Pattern) ([]string, error) {
	// No topic has a backslash in its name, so each of those is an escape.
	name := strings.ReplaceAll(string(pattern), `\`, "")
	if name != "" && engine.Literal(name).Like() == pattern.Like() {
		topics, err := topicsSpelledLike(ctx, cluster, name)
		if err != nil || len(topics) > 0 {
			return topics, err
		}
	}
	return cluster.Topics(ctx)
}

// relationOf returns a topic as a table of the schema.
func (s clusterSchema) relationOf(topic string) Relation {
	definition := s.definitionOf(topic)
	table := engine.Table{
		TableName: engine.TableName{Catalog: runtime.CatalogName, Schema: s.name(), Name: topic},
		Comment:   "Kafka topic",
	}
	if definition.Snapshot {
		table.Comment = "Kafka topic, as it stands"
	}
	return Relation{Table: table, Stream: &definition}
}
