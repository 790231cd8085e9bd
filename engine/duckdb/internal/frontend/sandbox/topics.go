package sandbox

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// filteredFunctions show DuckDB's catalog. For a user with topic rules, temporary macros stand in their place.
var filteredFunctions = []string{"duckdb_views", "duckdb_columns", "duckdb_functions"}

// checkHiddenTopics keeps a user with topic rules from getting at the names that those macros hide:
// by a qualified call, by replacing or dropping a macro, or by an export of the whole catalog.
func (r Rules) checkHiddenTopics(statement sqltext.Tokens) error {
	if !r.HasTopicRules {
		return nil
	}
	if statement[0].Is("EXPORT") {
		return showsAllTopics("EXPORT DATABASE")
	}
	isFiltered := func(name string) bool { return slices.Contains(filteredFunctions, strings.ToLower(name)) }
	for at := 1; at+1 < len(statement); at++ {
		if name := statement[at].Value; statement[at-1].Is(".") && statement[at+1].Is("(") && isFiltered(name) {
			return showsAllTopics("A schema's name before " + name + "()")
		}
	}
	rest := statement.Reader()
	head, isDDL := readDDL(&rest)
	if !isDDL || !head.object.IsAny("MACRO", "FUNCTION") {
		return nil
	}
	path := readDottedName(&rest)
	if rest.Peek().Kind == sqltext.String {
		return errNameInPieces
	}
	if path != nil && isFiltered(path[len(path)-1]) {
		return showsAllTopics("Replacing or dropping " + path[len(path)-1])
	}
	return nil
}

func showsAllTopics(what string) error {
	return engine.Errorf(engine.Denied,
		"%s is only for users who may read every topic, since it would show their names; see access.rules", what)
}

// checkDerivedSchemas keeps the schemas for a cluster's snapshots and information as the engine has made them.
// It holds for admins too, since such a schema must be free to give way to a user's.
func (r Rules) checkDerivedSchemas(statement sqltext.Tokens) error {
	rest := statement.Reader()
	head, isDDL := readDDL(&rest)
	path := readDottedName(&rest)
	// The schema of an index or a trigger is that of its table.
	if !isDDL || path == nil || head.isTemporary || head.object.IsAny("SCHEMA", "INDEX", "TRIGGER") {
		return nil
	}
	if head.verb.Is("CREATE") && strings.EqualFold(path[len(path)-1], r.Marker) {
		return notAllowed("The name " + r.Marker)
	}
	// The engine keeps only views and a sequence there, so any other object that exists is elsewhere.
	if !head.verb.Is("CREATE") && !head.object.IsAny("VIEW", "SEQUENCE") {
		return nil
	}
	schemas, err := r.DerivedSchemas()
	if err != nil {
		return err
	}
	for _, schema := range schemas {
		if r.mayBeIn(objectNameOf(path).schema, schema) {
			return engine.Errorf(engine.Denied, "The database %[1]s belongs to a Kafka cluster, and cannot be changed. "+
				"Name another database, or put one of your own in its place with CREATE DATABASE %[1]s", schema)
		}
	}
	return nil
}
