package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// storeDerivedSchemas stores the clusters' derived schemas, where no user has taken their names,
// and drops those whose names new clusters have.
func storeDerivedSchemas(ctx context.Context, conn *duck.Conn, clusters stream.Clusters) error {
	if len(clusters) == 0 {
		return nil
	}
	stored, err := firstColumn(ctx, conn.Strings, "SELECT lower(schema_name) FROM duckdb_schemas() "+
		"WHERE database_name = '"+runtime.CatalogName+"' AND parent_schema IS NULL")
	if err != nil {
		return err
	}
	marked, err := markedSchemas(ctx, conn.Strings)
	if err != nil {
		return err
	}
	var statements []string
	for _, schema := range schemasOf(clusters) {
		name := strings.ToLower(schema.name())
		isMarked := slices.Contains(marked, name)
		switch {
		case schema.isDerived() && (isMarked || !slices.Contains(stored, name)):
			statements = append(statements, schema.createDerived()...)
		case isMarked:
			drops, err := dropDerived(ctx, conn.Strings, name)
			if err != nil {
				return err
			}
			statements = append(statements, drops...)
		}
	}
	// A schema that a crash had left without its marker would pass for a user's.
	return execTogether(ctx, conn, statements)
}

// createDerived returns the statements that store a derived schema, with all that it has before any topic is named.
func (s clusterSchema) createDerived() []string {
	statements := []string{
		createSchema(s.name()),
		"CREATE SEQUENCE IF NOT EXISTS " + sqltext.QuoteName(runtime.CatalogName, s.name(), Marker),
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
		"DROP SEQUENCE "+sqltext.QuoteName(runtime.CatalogName, schema, Marker),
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
		script.After = schema.createDerived()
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
