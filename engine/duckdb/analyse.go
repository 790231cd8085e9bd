package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/seek"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// analyse says how the events pass through the query. A lookup table counts as a table.
func (q *query) analyse(statement sqltext.Tokens) (plan.Flow, error) {
	serialized, err := q.serializePlan(statement, false, func(definition string, source stream.Source) string {
		if source.IsLookup() {
			definition = ""
		}
		return plan.StandIn(definition, source.Fields)
	})
	if err != nil {
		return plan.Flow{}, err
	}
	return plan.Analyse(serialized)
}

// findSeeks returns, by definition, the parts of the topics that the statement's conditions leave.
func (q *query) findSeeks(statement sqltext.Tokens) (map[string]ranges.Boxes, error) {
	metadata := map[string][]string{}
	for definition, source := range q.inputs.sources {
		if slices.ContainsFunc(source.Metadata, seek.CanUse) {
			metadata[definition] = source.Metadata
		}
	}
	zone, zoneErr := time.LoadLocation(q.lease.conn.state.timeZone)
	if len(metadata) == 0 || zoneErr != nil {
		return nil, nil //nolint:nilerr // Reading everything is right too.
	}
	serialized, err := q.serializePlan(statement, true, func(definition string, source stream.Source) string {
		return seek.StandIn(definition, source.Fields)
	})
	return seek.Find(serialized, metadata, zone), err
}

// serializePlan has DuckDB bind the statement, and returns its plan. It needs the connection's turn.
// Meanwhile a temporary macro hides the table function, inside views too, and puts stand-ins in its place.
func (q *query) serializePlan(statement sqltext.Tokens, optimize bool, standIn func(string, stream.Source) string) (_ string, err error) {
	sql, err := standardSQL(statement)
	if err != nil {
		return "", err
	}
	var standIns strings.Builder
	for definition, source := range q.inputs.sources {
		fmt.Fprintf(&standIns, " WHEN %s THEN %s", sqltext.QuoteString(definition), sqltext.QuoteString(standIn(definition, source)))
	}

	conn := q.lease.conn
	defer func() {
		ctx := context.WithoutCancel(q.ctx)
		err = cmp.Or(err, conn.Exec(ctx, "DROP MACRO TABLE IF EXISTS temp.main."+streamFunction), conn.Exec(ctx, "RESET SESSION delim_join_as_cte"))
	}()
	err = conn.execAll(q.ctx,
		fmt.Sprintf("CREATE OR REPLACE TEMP MACRO %s(definition) AS TABLE FROM system.main.query(CASE definition%s END)", streamFunction, &standIns),
		// Otherwise a correlated subquery looks like a join of the stream with itself.
		"SET SESSION delim_join_as_cte = false")
	if err != nil {
		return "", err
	}
	rows, err := conn.Strings(q.ctx, fmt.Sprintf("SELECT system.main.json_serialize_plan(%s, optimize := %t)", sqltext.QuoteString(sql), optimize))
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}
