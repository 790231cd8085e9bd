package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// A cluster has a schema of its own name, and two whose names are derived from that by these suffixes.
const (
	snapshotSuffix = "_snapshot"
	infoSuffix     = "_info"
)

// clusterSchema is one of the three schemas of a Kafka cluster.
type clusterSchema struct {
	cluster stream.Cluster
	// suffix is empty for the schema whose topics are followed.
	suffix string
}

func (s clusterSchema) name() string { return s.cluster.Name + s.suffix }

// isDerived reports whether the schema gives way to a user's own of the same name.
func (s clusterSchema) isDerived() bool { return s.suffix != "" }

func (s clusterSchema) hasTopics() bool { return s.suffix != infoSuffix }

// definitionOf returns the stream that a topic's name means in the schema.
func (s clusterSchema) definitionOf(topic string) stream.Definition {
	return stream.Definition{Cluster: s.cluster.Name, Topic: topic, Snapshot: s.suffix == snapshotSuffix}
}

// schemasOf returns the schemas of the clusters, without the derived ones whose name another cluster has.
func schemasOf(clusters stream.Clusters) []clusterSchema {
	var schemas []clusterSchema
	for _, cluster := range clusters {
		for _, suffix := range []string{"", snapshotSuffix, infoSuffix} {
			schema := clusterSchema{cluster: cluster, suffix: suffix}
			if !schema.isDerived() || !hasCluster(clusters, schema.name()) {
				schemas = append(schemas, schema)
			}
		}
	}
	return schemas
}

func hasCluster(clusters stream.Clusters, name string) bool {
	for known := range clusters {
		if strings.EqualFold(known, name) {
			return true
		}
	}
	return false
}

// IsCluster reports whether a schema has the name of a Kafka cluster.
func (s *Session) IsCluster(schema string) bool { return hasCluster(s.clusters, schema) }

// Marker names the sequence by which a derived schema is told from a user's, since DuckDB keeps no comment on a schema.
// It is part of the data format.
const Marker = "tailgate_made_this_schema"

// queryFunc runs a query with a small result, on the engine's connection or in a session.
type queryFunc func(ctx context.Context, sql string) ([][]string, error)

// firstColumn runs a query, and returns its first column.
func firstColumn(ctx context.Context, query queryFunc, sql string) ([]string, error) {
	rows, err := query(ctx, sql)
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row[0]
	}
	return values, err
}

// markedSchemas returns the names, in lower case, of the schemas that have the marker.
func markedSchemas(ctx context.Context, query queryFunc) ([]string, error) {
	return firstColumn(ctx, query, "SELECT lower(schema_name) FROM system.main.duckdb_sequences() "+
		"WHERE database_name = '"+runtime.CatalogName+"' AND sequence_name = '"+Marker+"'")
}

// clusterSchemas returns the clusters' schemas that are wanted, without those whose name a user has taken.
// It asks DuckDB only if a derived one is wanted.
func (s *Session) clusterSchemas(ctx context.Context, isWanted func(clusterSchema) bool) ([]clusterSchema, error) {
	var wanted []clusterSchema
	for _, schema := range s.schemas {
		if isWanted(schema) {
			wanted = append(wanted, schema)
		}
	}
	if !slices.ContainsFunc(wanted, clusterSchema.isDerived) {
		return wanted, nil
	}
	marked, err := markedSchemas(ctx, s.runtime.Strings)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(wanted, func(schema clusterSchema) bool {
		return schema.isDerived() && !slices.Contains(marked, strings.ToLower(schema.name()))
	}), nil
}

// DerivedSchemas returns the names, in lower case, of the clusters' schemas for snapshots and for information.
// It leaves out the names that users have taken.
func (s *Session) DerivedSchemas(ctx context.Context) ([]string, error) {
	schemas, err := s.clusterSchemas(ctx, clusterSchema.isDerived)
	names := make([]string, len(schemas))
	for i, schema := range schemas {
		names[i] = strings.ToLower(schema.name())
	}
	return names, err
}
