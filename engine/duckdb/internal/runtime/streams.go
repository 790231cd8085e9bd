package runtime

import (
	"errors"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// BoundedHint makes a query read a topic as it stands.
const BoundedHint = "/*+ OPTIONS('scan.bounded.mode'='latest-offset') */"

// planInputs decides how a statement's streams are read: in micro-batches if a query has an endless one,
// and otherwise to their ends in one run. The connection must be locked.
func (q *query) planInputs(script Script, prepared *duck.Statement) error {
	in := &q.inputs
	if err := in.resolve(prepared.Sources); err != nil {
		return err
	}
	if err := in.checkAsOf(script.AsOf); err != nil {
		return err
	}
	if len(in.sources) == 0 {
		return nil
	}
	// A view or a macro only stores its query.
	if defined, ok := script.Main.Definition(); ok && defined.Kind != "TABLE" {
		return nil
	}
	catalogVersion := q.held.session.Scope().catalogVersion
	wanted, err := q.findSeeks(script.SQL)
	if err != nil {
		return err
	}
	in.wanted = wanted
	if prepared.IsQuery() {
		if err := q.planQuery(script, prepared, catalogVersion); err != nil {
			return err
		}
	}
	// These statements mostly scan nothing, and then need no broker.
	rarelyScans := parsed.KindOf(script.Main[0]).IsListing() || script.Main[0].Is("PREPARE")
	if q.batches != nil || rarelyScans {
		return nil
	}
	return in.locateAll(q.ctx)
}

// planQuery sets q.batches, which takes over prepared, unless the query can run once over bounded inputs.
func (q *query) planQuery(script Script, prepared *duck.Statement, catalogVersion int64) error {
	sources := q.inputs.sources
	flow, err := q.analyse(script.SQL)
	if refusal, needsAllRows := errors.AsType[*plan.Refusal](err); needsAllRows {
		endless := q.inputs.where(func(source stream.Source) bool { return !source.Bounded })
		if len(endless) > 0 {
			return refuseEndless(refusal.What, sources[endless[0]])
		}
		return nil
	}
	if err != nil || flow.Sources == nil {
		return err
	}
	firstEndless := slices.IndexFunc(flow.Sources, func(definition string) bool { return !sources[definition].Bounded })
	if firstEndless < 0 {
		q.lateFailure = &lateFailure{rowsWanted: flow.Limit}
		return nil
	}
	batches := &microBatches{
		query:          q,
		sql:            script.SQL,
		prepared:       prepared,
		events:         slices.Compact(slices.Sorted(slices.Values(flow.Sources))),
		flow:           flow,
		catalogVersion: catalogVersion,
		rowsToSkip:     flow.Offset,
		rowsLeft:       flow.Limit,
	}
	if flow.Offset > 0 {
		if err := batches.dropLimitClause(script.Main, sources[flow.Sources[firstEndless]]); err != nil {
			return err
		}
	}
	q.batches = batches
	return nil
}

func refuseEndless(what string, source stream.Source) error {
	return engine.Errorf(engine.Unsupported,
		"Cannot run %s on %s, which is endless: this engine sees only a few of its rows at a time. "+
			"To run any SQL on a topic as it stands, put %s after its name. Or use the Flink engine",
		what, source.Name, BoundedHint)
}

// scanWhole starts a scan that reads a stream to its end. DuckDB calls it for a statement that runs once.
func (q *query) scanWhole(definition string) (duck.Scan, error) {
	source, err := q.inputs.clusters.Resolve(definition)
	if err != nil {
		return nil, err
	}
	if !source.Bounded {
		return nil, refuseEndless("a statement that must read all of its input", source)
	}
	reader, err := q.inputs.open(q.ctx, definition, source)
	if err != nil {
		return nil, err
	}
	return func() (*column.Vector, error) {
		rows, err := reader.Read(q.ctx)
		// A lookup table fails at once, since events must not be joined with a part of it.
		if !source.IsLookup() {
			err = q.lateFailure.hold(err)
		}
		return rows, err
	}, nil
}
