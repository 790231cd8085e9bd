package catalog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The views of topics are stored for all users, since DuckDB has no schemas that only one connection sees.
// But all that DuckDB shows of views and macros, in information_schema, pg_catalog, SHOW and PRAGMA alike, comes from
// three table functions. On the connections of a user with topic rules, temporary macros take their place,
// inside DuckDB's own views too. The sandbox keeps that user from getting around the macros.

// maySeeFunction takes a connection's id and some SQL, and tells whether its user may read all topics that it names.
const maySeeFunction = "tailgate_may_see"

// hidingMacros returns the statements that define those macros for one connection.
// They leave out the views of forbidden topics, and the SQL of users' views and macros that name one.
func hidingMacros(connection uint64) []string {
	maySee := func(sql string) string {
		return fmt.Sprintf("(internal OR system.main.%s(%d, %s))", maySeeFunction, connection, sql)
	}
	blanked := func(column string) string {
		return fmt.Sprintf("* REPLACE (CASE WHEN %s THEN %s END AS %[2]s)", maySee(column), column)
	}
	topicBody := sqltext.QuoteString(` AS SELECT * FROM ` + runtime.StreamFunction + `('{"cluster":`)
	hiddenViews := "SELECT view_oid FROM system.main.duckdb_views() " +
		"WHERE system.main.contains(sql, " + topicBody + ") AND NOT " + maySee("sql")
	// The temporary macro for columns takes the place of the one in viewstore.go too.
	hiddenSchemas := "SELECT schema_name FROM system.main.duckdb_schemas() WHERE NOT " + maySee("schema_name")
	macro := func(function, columns, condition string) string {
		// The LIMIT keeps a query's own conditions away from the hidden rows, whose values their errors would show.
		const define = "CREATE TEMP MACRO %[1]s() AS TABLE SELECT %s FROM system.main.%[1]s() WHERE %[3]s LIMIT 1e15"
		return fmt.Sprintf(define, function, columns, condition)
	}
	return []string{
		macro("duckdb_views", blanked("sql"), "view_oid NOT IN ("+hiddenViews+")"),
		macro("duckdb_columns", "*", "table_oid NOT IN ("+hiddenViews+") AND schema_name NOT IN ("+hiddenSchemas+")"),
		macro("duckdb_functions", blanked("macro_definition"), "true"),
	}
}

// HasTopicRules reports whether the user may be kept from some topics.
func (s *Session) HasTopicRules() bool {
	return slices.ContainsFunc(s.schemas, func(schema clusterSchema) bool { return schema.cluster.Allows != nil })
}

// applyTopicRules applies the user's topic rules to materialized views and to DuckDB's catalog, on a new connection.
func (s *Session) applyTopicRules(ctx context.Context, conn *duck.Conn) error {
	if s.mayUseTopic == nil {
		conn.SetPredicate(seesAll)
		return nil
	}
	id := conn.SetPredicate(s.maySee)
	if !s.HasTopicRules() {
		return nil
	}
	return runtime.ExecAll(ctx, conn, hidingMacros(id)...)
}

func seesAll(string) bool { return true }

// maySee answers maySeeFunction and mayReadFunction, for a materialized view's id, a schema's name or some SQL.
func (s *Session) maySee(text string) bool {
	switch {
	case text == "":
		return true
	case viewID.FindString(text) == text:
		view := s.catalog.materializedByID(text)
		return view != nil && s.MayRead(*view)
	}
	return text != s.catalog.ViewStore() && s.checkTopicsIn(text) == nil
}

// checkTopicsIn returns an error if DuckDB's SQL of a view or a macro names a topic that the user may not read.
func (s *Session) checkTopicsIn(sql string) error {
	tokens := sqltext.DuckDB.Scan(sql).Tokens()
	names := parsed.NamesIn(slices.Values(tokens))
	for _, schema := range s.schemas {
		if !schema.hasTopics() {
			continue
		}
		if err := schema.cluster.CheckAccess(false, names.QualifiedBy(schema.name())...); err != nil {
			return err
		}
	}
	for r := tokens.Reader(); !r.Done(); {
		if !r.Next().Is(runtime.StreamFunction) || !r.Accept("(") {
			continue
		}
		definition, err := stream.Decode(r.Peek().Value)
		if err != nil {
			continue
		}
		if err := s.clusters.CheckAccess(definition); err != nil {
			return err
		}
	}
	return nil
}

// suggestedTable matches DuckDB's error about a missing table or view, up to the end of the name that it suggests.
var suggestedTable = regexp.MustCompile(`(?s)((?:Table|View) with name .*?)\nDid you mean [^\n]*`)

// withoutSuggestedTable takes DuckDB's suggestion out of an error, since that may be the view of any topic.
func withoutSuggestedTable(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok || !suggestedTable.MatchString(failure.Message) {
		return err
	}
	plain := *failure
	plain.Message = suggestedTable.ReplaceAllString(failure.Message, "$1")
	return &plain
}
