package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// DuckDB does not record what a view uses, so this file finds the sources of a materialized view by their names.

// nameTakers are the functions whose first argument names an object of that kind, perhaps in a string.
var nameTakers = map[string]ObjectKind{"query_table": RelationKind, "nextval": SequenceKind, "currval": SequenceKind}

// SourcesOf returns the objects on which the meaning of some queries rests, directly or through others.
// Some of those do not exist: one that was created there would hide the object that a name means now.
// It refuses a query that uses what only this session has.
func (s *Session) SourcesOf(ctx context.Context, queries ...sqltext.Tokens) ([]Object, error) {
	n, err := s.readNamespace(ctx, slices.Collect(maps.Keys(objectQueries))...)
	if err != nil {
		return nil, err
	}
	search := sourceSearch{namespace: n}
	for _, schema := range n.searchPath {
		search.add(SchemaObject(schema))
	}
	for _, query := range queries {
		search.read(query, "")
	}
	return search.found, search.err
}

// sourceSearch follows names through the definitions of views, macros and tables.
type sourceSearch struct {
	namespace
	found []Object
	err   error
}

// read follows the names in some SQL. home is the schema of the object that has this SQL, or empty.
func (s *sourceSearch) read(sql sqltext.Tokens, home string) {
	for _, name := range fileread.Find(sql).Names {
		if !name.IsCall {
			s.follow(RelationKind, name.Parts, home)
			continue
		}
		s.follow(MacroKind, name.Parts, home)
		// The x of x.f() may be the first argument.
		s.follow(MacroKind, name.Parts[len(name.Parts)-1:], home)
	}
	for r := sql.Reader(); !r.Done(); {
		path := r.Path()
		if path == nil {
			r.Next()
			continue
		}
		s.follow(TypeKind, path, home)
		if arguments := r; arguments.Accept("(") {
			s.readCall(strings.ToLower(path[len(path)-1]), arguments, home)
		}
	}
}

// readCall looks at a call whose first argument is a name.
func (s *sourceSearch) readCall(function string, arguments sqltext.Reader, home string) {
	first := arguments.Peek()
	if function == "getvariable" && first.Value != hivesql.UserVariable {
		s.err = engine.Errorf(engine.Unsupported, "A materialized view cannot use getvariable(), since it outlives "+
			"the session. Use a variable such as ${name}, whose value is put in when the view is created")
	}
	kind, takesName := nameTakers[function]
	if !takesName {
		return
	}
	if first.Kind == sqltext.String {
		arguments = sqltext.DuckDB.Scan(first.Value).Tokens().Reader()
	}
	if path := arguments.Path(); path != nil {
		s.follow(kind, path, home)
	}
}

// follow adds what a name means. A view looks in its own schema first and a macro does not, so both are added.
func (s *sourceSearch) follow(kind ObjectKind, path []string, home string) {
	if neighbour := newObject(kind, home, path[0]); len(path) == 1 && home != "" && s.has(neighbour) {
		s.add(neighbour)
	}
	candidates := s.candidates(kind, path)
	at := slices.IndexFunc(candidates, s.has)
	for _, object := range candidates[:at+1] {
		s.add(object)
	}
	// An object's schema may be inside another.
	if at >= 0 && len(path) > 2 {
		for _, outer := range path[:len(path)-2] {
			s.add(SchemaObject(outer))
		}
	}
}

func (s *sourceSearch) add(object Object) {
	switch {
	case object.Schema == temporarySchema && s.has(object):
		s.err = engine.Errorf(engine.Unsupported,
			"A materialized view cannot use the temporary %s %s, since it outlives the session", object.Kind, object)
	case object.Schema != temporarySchema && !slices.Contains(s.found, object):
		s.found = append(s.found, object)
		s.read(sqltext.DuckDB.Scan(s.definitions[object]).Tokens(), object.Schema)
	}
}
