package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
)

// Find returns what a name, given in its parts, means in the session. It looks where DuckDB would.
func (s *Session) Find(ctx context.Context, path []string) (table Relation, exists bool, err error) {
	places, err := s.placesOf(ctx, path)
	if err != nil {
		return Relation{}, false, err
	}
	for _, place := range places {
		found, err := s.relations(ctx, place)
		if err != nil {
			return Relation{}, false, err
		}
		if len(found) > 0 {
			return closestTo(path[len(path)-1], found), true, nil
		}
	}
	return Relation{}, false, nil
}

// placesOf returns a filter for each table that a name could mean, in the order in which DuckDB tries them.
func (s *Session) placesOf(ctx context.Context, path []string) ([]engine.Filter, error) {
	name := path[len(path)-1]
	// As a pattern, an empty name would match every table.
	if name == "" || len(path) > 3 {
		return []engine.Filter{}, nil
	}
	in := func(catalog, schema string) engine.Filter {
		return engine.Filter{
			Catalog: engine.Literal(catalog), Schema: engine.Literal(schema), Table: engine.Literal(name),
		}
	}
	var places []engine.Filter
	switch {
	case len(path) == 3:
		return []engine.Filter{in(path[0], path[1])}, nil
	case len(path) == 1:
		places = []engine.Filter{in(temporaryCatalog, mainSchema)}
	// The first of two parts is a schema or a catalog.
	case strings.EqualFold(path[0], mainSchema):
		return []engine.Filter{in(temporaryCatalog, mainSchema), in(runtime.CatalogName, mainSchema)}, nil
	case strings.EqualFold(path[0], runtime.CatalogName):
		places = []engine.Filter{in(runtime.CatalogName, path[0])}
	default:
		return []engine.Filter{in(runtime.CatalogName, path[0]), in(path[0], mainSchema)}, nil
	}
	searchPath, err := s.runtime.Strings(ctx, "SELECT unnest(current_schemas(false) || ['main'])")
	if err != nil {
		return nil, err
	}
	for _, row := range searchPath {
		places = append(places, in(runtime.CatalogName, row[0]))
	}
	return places, nil
}

// closestTo returns the candidate that has exactly this name, or else the first.
// There can be several, since a pattern ignores the case of every letter, and DuckDB only of those in ASCII.
func closestTo(name string, candidates []Relation) Relation {
	for _, candidate := range candidates {
		if candidate.Name == name {
			return candidate
		}
	}
	return candidates[0]
}

// hiveTableNotFound is Hive's code. PyHive knows a missing table by the words of Hive's message.
// dbt knows a missing table or database by the name of Spark's error, in square brackets.
const hiveTableNotFound = 10001

// mustFind returns a table with its layout, or Hive's error if it does not exist.
func (s *Session) mustFind(ctx context.Context, path []string) (Relation, error) {
	table, exists, err := s.Find(ctx, path)
	if err != nil {
		return Relation{}, err
	}
	if !exists {
		return Relation{}, &engine.Error{
			Class: engine.NotFound, Code: hiveTableNotFound,
			Message: "SemanticException: Table not found " + strings.Join(path, ".") + " [TABLE_OR_VIEW_NOT_FOUND]",
		}
	}
	table.layout, err = s.HiveTables().Layout(ctx, pathOf(table.TableName))
	return table, err
}

// inspect is mustFind, with the table's columns.
func (s *Session) inspect(ctx context.Context, path []string) (Relation, []engine.Column, error) {
	table, err := s.mustFind(ctx, path)
	if err != nil {
		return Relation{}, nil, err
	}
	columns, err := s.columnsOf(ctx, []Relation{table})
	return table, columns, err
}

// CurrentSchema returns the schema in which the session creates its tables.
func (s *Session) CurrentSchema(ctx context.Context) (string, error) {
	rows, err := s.runtime.Strings(ctx, "SELECT current_schema()")
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// ResolveSchema returns a schema's name in its own letter case, or the current one for "".
func (s *Session) ResolveSchema(ctx context.Context, schema string) (string, error) {
	if schema == "" {
		return s.CurrentSchema(ctx)
	}
	schemas, err := s.schemaNames(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(schemas, func(name string) bool { return strings.EqualFold(name, schema) })
	if i < 0 {
		return "", engine.Errorf(engine.NotFound, "Database %q does not exist [SCHEMA_NOT_FOUND]", schema)
	}
	return schemas[i], nil
}
