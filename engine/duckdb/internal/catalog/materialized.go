package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// A materialized view's name is a stored view of its rows in the view store. That view asks whether its reader has the
// right to the topics, and does so while DuckDB binds it. So the check holds through other views and macros too,
// comes before any of the reader's own expressions, and leaves nothing in the plan. This is a data format.

// mayReadFunction takes a connection's id and a materialized view's, and tells whether that user may read the view.
const mayReadFunction = "tailgate_may_read_view"

// deniedRead starts the error for a reader without the right.
const deniedRead = "You may not read the materialized view "

// MaterializedView is what the catalog knows of one. Package views keeps it up to date.
type MaterializedView struct {
	// ID comes from NewViewID, and starts the names of the view's tables.
	ID     string `json:"id"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Columns are the names that the statement gave, if any.
	Columns []string `json:"columns,omitempty"`
	// Query is quoted by Hive's rules, and has no variables.
	Query string `json:"query"`
	// Topics are all that its rows are made from, also through other materialized views.
	Topics []Topic `json:"topics,omitempty"`
}

// Topic names a Kafka topic.
type Topic struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
}

// AnyTopic stands for those of a topic-pattern, which may come to match any.
var AnyTopic = Topic{}

// IsOpenTo reports whether a user with this SessionInfo.MayUseTopic may read the topic.
func (t Topic) IsOpenTo(mayUseTopic func(cluster, topic string, write bool) bool) bool {
	return mayUseTopic == nil || t != AnyTopic && mayUseTopic(t.Cluster, t.Name, false)
}

// FullName returns the view's name with its schema, for messages.
func (v MaterializedView) FullName() string { return v.Schema + "." + v.Name }

// Object returns the stored view that has the view's name.
func (v MaterializedView) Object() Object { return newObject(RelationKind, v.Schema, v.Name) }

// ColumnList returns the names that the statement gave, in brackets after a space, or else "".
func (v MaterializedView) ColumnList(rules sqltext.Rules) string {
	if v.Columns == nil {
		return ""
	}
	names := make([]string, len(v.Columns))
	for i, name := range v.Columns {
		names[i] = rules.QuoteName(name)
	}
	return " (" + strings.Join(names, ", ") + ")"
}

// GuardedQuery returns the body of the stored view. rowsQuery reads the view's rows from the view store.
func (v MaterializedView) GuardedQuery(rowsQuery string) string {
	const query = "SELECT * FROM system.main.query(CASE WHEN system.main.%s(system.main.current_connection_id(), %s) " +
		"THEN %s ELSE system.main.error(%s) END)"
	return fmt.Sprintf(query,
		mayReadFunction, sqltext.QuoteString(v.ID), sqltext.QuoteString(rowsQuery), sqltext.QuoteString(v.refusal()))
}

func (v MaterializedView) refusal() string {
	return deniedRead + v.FullName() + ", since you may not read all of its topics; see access.rules"
}

// createStatement returns the statement that makes the view again.
func (v MaterializedView) createStatement() string {
	name := sqltext.Hive.QuoteName(v.Schema, v.Name)
	return "CREATE MATERIALIZED VIEW " + name + v.ColumnList(sqltext.Hive) + " AS\n" + v.Query
}

// AddMaterialized makes a view known. That comes before it is stored, since nobody may read one that is not known.
func (c *Catalog) AddMaterialized(view MaterializedView) { c.materialized.Store(view.ID, view) }

// RemoveMaterialized forgets a view that is no longer stored.
func (c *Catalog) RemoveMaterialized(id string) { c.materialized.Delete(id) }

// materializedByID returns nil for a view that is not known.
func (c *Catalog) materializedByID(id string) *MaterializedView {
	found, _ := c.materialized.Load(id)
	if view, ok := found.(MaterializedView); ok {
		return &view
	}
	return nil
}

// recognize makes a relation a materialized view if it is the stored view of one. To clients that is a table.
func (c *Catalog) recognize(r Relation) Relation {
	if !r.IsView || !strings.Contains(r.sql, mayReadFunction) {
		return r
	}
	view := c.materializedByID(viewID.FindString(r.sql))
	if view != nil && view.Object() == newObject(RelationKind, r.Schema, r.Name) {
		r.Materialized = view
		r.IsView = false
	}
	return r
}

// MayRead reports whether the user has the right to all of a view's topics.
func (s *Session) MayRead(view MaterializedView) bool {
	return !slices.ContainsFunc(view.Topics, func(topic Topic) bool { return !topic.IsOpenTo(s.mayUseTopic) })
}

// asDeniedRead gives the error of a guarded query its class. It returns any other error as it is.
func asDeniedRead(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	message, ok := strings.CutPrefix(failure.Message, "Invalid Input Error: "+deniedRead)
	if !ok {
		return err
	}
	headline, _, _ := strings.Cut(message, "\n")
	return engine.Errorf(engine.Denied, "%s%s", deniedRead, headline)
}
