package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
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

// marker names the sequence by which a derived schema is told from a user's, since DuckDB keeps no comment on a schema.
// It is part of the data format.
const marker = "tailgate_made_this_schema"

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
		"WHERE database_name = '"+runtime.CatalogName+"' AND sequence_name = '"+marker+"'")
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

// createClusterSchemas returns the statements that store the clusters' schemas, where no user has taken their names.
func createClusterSchemas(ctx context.Context, query queryFunc, clusters stream.Clusters) ([]string, error) {
	stored, err := firstColumn(ctx, query,
		"SELECT lower(schema_name) FROM duckdb_schemas() WHERE database_name = '"+runtime.CatalogName+"'")
	if err != nil {
		return nil, err
	}
	marked, err := markedSchemas(ctx, query)
	if err != nil {
		return nil, err
	}
	var statements []string
	for _, schema := range schemasOf(clusters) {
		name := strings.ToLower(schema.name())
		isMarked := slices.Contains(marked, name)
		belongsToUser := schema.isDerived() && slices.Contains(stored, name) && !isMarked
		if belongsToUser {
			continue
		}
		if isMarked && !schema.isDerived() {
			// A cluster has been added whose name was that of a derived schema.
			drops, err := dropDerived(ctx, query, name)
			if err != nil {
				return nil, err
			}
			statements = append(statements, drops...)
		}
		statements = append(statements, schema.create()...)
	}
	return statements, nil
}

// create returns the statements that store the schema, with all that it has before any topic is named.
func (s clusterSchema) create() []string {
	statements := []string{createSchema(s.name())}
	if s.isDerived() {
		sequence := sqltext.QuoteName(runtime.CatalogName, s.name(), marker)
		statements = append(statements, "CREATE SEQUENCE IF NOT EXISTS "+sequence)
	}
	if s.suffix == infoSuffix {
		for _, table := range stream.InfoTables() {
			definition := stream.Definition{Cluster: s.cluster.Name, Info: table}
			statements = append(statements, replaceStreamView(s.name(), table, definition))
		}
	}
	return statements
}

// dropDerived returns the statements that drop a derived schema. They have no CASCADE, so that they fail if it holds
// anything of a user's.
func dropDerived(ctx context.Context, query queryFunc, schema string) ([]string, error) {
	rows, err := query(ctx, storedViews+" AND database_name = '"+runtime.CatalogName+"' "+
		"AND lower(schema_name) = lower("+sqltext.QuoteString(schema)+")")
	if err != nil {
		return nil, err
	}
	var statements []string
	for _, row := range rows {
		if view := relationIn(row); view.Stream != nil && view.Stream.Cluster != "" {
			statements = append(statements, "DROP VIEW "+sqltext.QuoteName(view.Catalog, view.Schema, view.Name))
		}
	}
	return append(statements,
		"DROP SEQUENCE "+sqltext.QuoteName(runtime.CatalogName, schema, marker),
		"DROP SCHEMA "+sqltext.QuoteName(runtime.CatalogName, schema)), nil
}

// ShareSchemaNames lets users create and drop a schema as if the derived one of that name were not there.
// The derived one goes and comes back in the same transaction as theirs comes and goes.
// Any other script is returned as it is.
func (s *Session) ShareSchemaNames(ctx context.Context, script runtime.Script) (runtime.Script, error) {
	r := script.Main.Reader()
	creates := r.Accept("CREATE", "SCHEMA") || r.Accept("CREATE", "OR", "REPLACE", "SCHEMA")
	if !creates && !r.Accept("DROP", "SCHEMA") {
		return script, nil
	}
	isOptional := r.Accept("IF", "NOT", "EXISTS") || r.Accept("IF", "EXISTS")
	path := r.Path()
	if len(path) == 2 && CheckName(path[0]) == nil {
		path = path[1:]
	}
	isNamed := func(schema clusterSchema) bool {
		return schema.isDerived() && len(path) == 1 && strings.EqualFold(schema.name(), path[0])
	}
	at := slices.IndexFunc(s.schemas, isNamed)
	if at < 0 {
		return script, nil
	}
	schema := s.schemas[at]
	inUse, err := s.clusterSchemas(ctx, isNamed)
	if err != nil {
		return runtime.Script{}, err
	}
	belongsToUser := len(inUse) == 0
	switch {
	case belongsToUser && !creates:
		script.After = schema.create()
	case belongsToUser:
	case creates:
		script.Before, err = dropDerived(ctx, s.runtime.Strings, schema.name())
	case isOptional:
		// The user has no such schema, so nothing is to be done, and this statement does nothing.
		script.SQL = createSchema(schema.name())
	default:
		err = engine.Errorf(engine.Denied,
			"The database %s belongs to %s, and cannot be dropped", schema.name(), schema.cluster)
	}
	return script, err
}
