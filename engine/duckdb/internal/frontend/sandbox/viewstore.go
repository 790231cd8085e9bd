package sandbox

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// valueShowers are the functions and the PRAGMA that show some of the values of a table, whose name is a string.
var valueShowers = []string{"pragma_storage_info", "storage_info", "duckdb_table_sample"}

// ErrViewStore refuses a use of the schema that holds the materialized views' tables.
var ErrViewStore = engine.Errorf(engine.Denied,
	"That database holds the states of the materialized views, and is only for the engine. Use a view by its own name")

// checkViewStore keeps everybody out of the view store. The names of its tables all start with its own.
func (r Rules) checkViewStore(statement sqltext.Tokens) error {
	if err := r.checkValueShowers(statement); err != nil || r.ViewStore == "" {
		return err
	}
	if statement[0].Is("EXPORT") && r.HasMaterializedViews {
		return r.needAdmin("While there are materialized views, EXPORT DATABASE", "it writes out their states")
	}
	for rest := statement.Reader(); !rest.Done(); {
		// DuckDB joins strings that follow each other, and reads double quotes as quotes in some.
		var text strings.Builder
		first := rest.Next()
		text.WriteString(first.Value)
		for first.Kind == sqltext.String && rest.Peek().Kind == sqltext.String {
			text.WriteString(rest.Next().Value)
		}
		if strings.Contains(strings.ToLower(strings.ReplaceAll(text.String(), `"`, "")), r.ViewStore) {
			return ErrViewStore
		}
	}
	return nil
}

// checkValueShowers keeps a user with topic rules from computing the name that checkViewStore would refuse.
// It holds while there is no view store too, since a macro would keep the call until there is.
func (r Rules) checkValueShowers(statement sqltext.Tokens) error {
	if !r.HasTopicRules || r.Admin {
		return nil
	}
	for rest := statement.Reader(); !rest.Done(); {
		name := strings.ToLower(rest.Next().Value)
		if !slices.Contains(valueShowers, name) || name == "storage_info" && !statement[0].Is("PRAGMA") {
			continue
		}
		arguments, isCall := rest.Group()
		isPlain := len(arguments) > 0 && arguments[0].Kind == sqltext.String && len(arguments.Elements()[0]) == 1
		if isCall && !isPlain {
			return engine.Errorf(engine.Denied, "Anything but a plain string as the argument of %s is only for users "+
				"who may read every topic, since it could name a materialized view's table; see access.rules", name)
		}
	}
	return nil
}
