package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/plan"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// analyse has DuckDB bind the query, and reads its plan. It needs the connection's turn.
// Meanwhile a temporary macro hides the table function, inside views too, and puts stand-ins in its place.
func (q *query) analyse(statement sqltext.Statement, definitions []string) (_ plan.Flow, err error) {
	sql, err := standardSQL(statement)
	if err != nil {
		return plan.Flow{}, err
	}
	var standIns strings.Builder
	for _, definition := range definitions {
		source, err := q.lease.session.engine.clusters.Resolve(definition)
		if err != nil {
			return plan.Flow{}, err
		}
		fmt.Fprintf(&standIns, " WHEN %s THEN %s", sqltext.QuoteString(definition), sqltext.QuoteString(plan.StandIn(definition, source.Fields)))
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
		return plan.Flow{}, err
	}
	rows, err := conn.Strings(q.ctx, "SELECT system.main.json_serialize_plan("+sqltext.QuoteString(sql)+", optimize := false)")
	if err != nil {
		return plan.Flow{}, err
	}
	return plan.Analyse(rows[0][0])
}
