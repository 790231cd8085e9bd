package runtime

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file counts a query's LIMIT and OFFSET across its micro-batches.

// dropLimitClause takes the last clause off the query, since DuckDB would skip rows in every batch.
// It returns a *plan.Refusal if the OFFSET is elsewhere. The connection must be locked.
func (m *microBatches) dropLimitClause(statement sqltext.Tokens) error {
	sql, err := Spell(withoutLimit(statement))
	if err != nil {
		return err
	}
	m.sql = sql
	m.flow = plan.Flow{Sources: m.flow.Sources, Limit: plan.NoLimit, MayFanOut: m.flow.MayFanOut}
	if !m.planHolds() {
		return &plan.Refusal{What: "OFFSET anywhere but at the end of the query"}
	}
	prepared, err := prepareExact(m.query.ctx, m.query.held.conn.Conn, sql)
	if err != nil {
		return err
	}
	m.prepared.Close()
	m.prepared = prepared
	return nil
}

// withoutLimit returns the statement up to its first LIMIT, OFFSET or FETCH outside parentheses.
func withoutLimit(statement sqltext.Tokens) sqltext.Tokens {
	depth := 0
	var previous sqltext.Token
	for i, token := range statement {
		switch {
		case token.IsBlank():
			continue
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0 && token.IsAny("LIMIT", "OFFSET", "FETCH") && !previous.IsAny(".", "AS"):
			return statement[:i]
		}
		previous = token
	}
	return statement
}

// trim takes over batch, and returns the part of it within OFFSET and LIMIT. ok is false if that has no rows.
func (m *microBatches) trim(batch arrow.RecordBatch) (part engine.Batch, ok bool) {
	defer batch.Release()
	skipped := min(m.rowsToSkip, batch.NumRows())
	kept := min(m.rowsLeft, batch.NumRows()-skipped)
	m.rowsToSkip -= skipped
	m.rowsLeft -= kept
	if m.changes != nil {
		part.Changes = m.takeChanges(int(batch.NumRows()))[skipped : skipped+kept]
	}
	if kept == 0 {
		return engine.Batch{}, false
	}
	part.Rows = batch.NewSlice(skipped, skipped+kept)
	return part, true
}
