package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// ObjectKind is a kind of object with a namespace of its own. Its values are stored.
type ObjectKind string

// The kinds. Tables, views and streams are all relations.
const (
	RelationKind ObjectKind = "table"
	MacroKind    ObjectKind = "macro"
	TypeKind     ObjectKind = "type"
	SequenceKind ObjectKind = "sequence"
	SchemaKind   ObjectKind = "database"
)

// Object names something that is stored, by names from FoldName. A schema has no Name.
type Object struct {
	Kind ObjectKind `json:"kind"`
	// Schema is empty for a temporary object.
	Schema string `json:"schema"`
	Name   string `json:"name,omitempty"`
}

const temporarySchema = ""

func newObject(kind ObjectKind, schema, name string) Object {
	return Object{Kind: kind, Schema: FoldName(schema), Name: FoldName(name)}
}

// FoldName gives the same text for the names that DuckDB takes for one. It ignores letter case only in ASCII.
func FoldName(name string) string { return sqltext.FoldName(name) }

// SchemaObject returns the object for the schema of this name.
func SchemaObject(name string) Object { return newObject(SchemaKind, name, "") }

// String returns the object's name with its schema, for messages.
func (o Object) String() string { return strings.Trim(o.Schema+"."+o.Name, ".") }

// Covers reports whether other is the object itself, or in it.
func (o Object) Covers(other Object) bool {
	return o == other || o.Kind == SchemaKind && o.Schema == other.Schema
}

// objectQueries give the catalog, the schema, the name and the definition of users' objects.
var objectQueries = map[ObjectKind]string{
	RelationKind: "SELECT database_name, schema_name, table_name, sql FROM system.main.duckdb_tables() " +
		"UNION ALL SELECT database_name, schema_name, view_name, sql FROM system.main.duckdb_views() WHERE NOT internal",
	MacroKind: "SELECT database_name, schema_name, function_name, macro_definition " +
		"FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL",
	TypeKind: "SELECT database_name, schema_name, type_name, '' FROM system.main.duckdb_types() " +
		"WHERE NOT internal AND database_name <> 'system'",
	SequenceKind: "SELECT database_name, schema_name, sequence_name, '' FROM system.main.duckdb_sequences()",
}

// namespace is a session's search path, and the objects that it saw at one moment.
type namespace struct {
	// searchPath starts with the current schema, and ends with main.
	searchPath []string
	// definitions has the SQL of each object, which may be empty.
	definitions map[Object]string
}

// readNamespace lists the objects of the given kinds.
func (s *Session) readNamespace(ctx context.Context, kinds ...ObjectKind) (namespace, error) {
	searchPath, err := firstColumn(ctx, s.runtime.Strings, "SELECT unnest(current_schemas(false) || ['main'])")
	if err != nil {
		return namespace{}, err
	}
	n := namespace{searchPath: searchPath, definitions: map[Object]string{}}
	for _, kind := range kinds {
		rows, err := s.runtime.Strings(ctx, objectQueries[kind])
		if err != nil {
			return namespace{}, err
		}
		for _, row := range rows {
			object := newObject(kind, row[1], row[2])
			if row[0] == temporaryCatalog {
				object.Schema = temporarySchema
			}
			// A macro has a row for each of its overloads.
			n.definitions[object] += row[3] + "\n"
		}
	}
	return n, nil
}

func (n namespace) has(object Object) bool {
	_, exists := n.definitions[object]
	return exists
}

// candidates returns the objects that a dotted name could mean, in the order in which DuckDB tries them.
func (n namespace) candidates(kind ObjectKind, path []string) (objects []Object) {
	for _, schema := range n.schemasFor(path[:len(path)-1]) {
		objects = append(objects, newObject(kind, schema, path[len(path)-1]))
	}
	return objects
}

func (n namespace) schemasFor(qualifiers []string) []string {
	switch qualifier := strings.ToLower(strings.Join(qualifiers, ".")); qualifier {
	case "":
		return slices.Concat([]string{temporarySchema}, n.searchPath)
	case runtime.CatalogName:
		return n.searchPath
	case temporaryCatalog, temporaryCatalog + "." + mainSchema:
		return []string{temporarySchema}
	case mainSchema:
		return []string{temporarySchema, mainSchema}
	}
	return qualifiers[len(qualifiers)-1:]
}

// FindObject returns the object that a dotted name means in the session. It asks no broker.
func (s *Session) FindObject(ctx context.Context, kind ObjectKind, path []string) (_ Object, exists bool, _ error) {
	n, err := s.readNamespace(ctx, kind)
	if err != nil {
		return Object{}, false, err
	}
	candidates := n.candidates(kind, path)
	if at := slices.IndexFunc(candidates, n.has); at >= 0 {
		return candidates[at], true, nil
	}
	return Object{}, false, nil
}

// PlaceObject returns the object that a CREATE of a dotted name makes or replaces, unless that says TEMPORARY.
func (s *Session) PlaceObject(ctx context.Context, kind ObjectKind, path []string) (_ Object, exists bool, _ error) {
	n, err := s.readNamespace(ctx, kind)
	if err != nil {
		return Object{}, false, err
	}
	candidates := n.candidates(kind, path)
	isLasting := func(object Object) bool { return object.Schema != temporarySchema }
	object := candidates[max(slices.IndexFunc(candidates, isLasting), 0)]
	return object, n.has(object), nil
}
