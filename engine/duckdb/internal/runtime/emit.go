package runtime

import (
	"errors"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file plans a query that is to be kept up to date: one that ends in EMIT CHANGES, or a materialized view's.

// planEmit plans a query with EMIT CHANGES. An aggregate of an endless stream gets q.live, and a row-wise query
// follows its streams as it would without the clause. The connection must be locked.
func (q *query) planEmit(script Script, prepared *duck.Statement) error {
	if !prepared.IsQuery() {
		return engine.Errorf(engine.Unsupported, "EMIT CHANGES goes only at the end of a SELECT")
	}
	if err := q.inputs.resolveLive(prepared.Sources, script.AsOf); err != nil {
		return err
	}
	tree, builtIns, err := q.parseLive(script)
	if err != nil {
		return err
	}
	isAggregate := builtIns.IsAggregate(tree)
	if q.inputs.firstEndless() == "" {
		// The answer will not change, so all its rows are inserts.
		q.givesInserts = isAggregate
		if isAggregate {
			q.inputs.request.Log("The query reads no endless stream, so its answer comes once, when its input has ended.")
		}
		return q.planResolved(script, prepared)
	}
	if !isAggregate {
		return q.inputs.refuseLive(q.followRows(script, prepared))
	}
	split, rounds, err := q.planAggregate(script, tree, builtIns)
	if err != nil {
		return q.inputs.refuseLive(err)
	}
	q.live = newLiveAggregate(rounds, split, prepared.ColumnNames())
	prepared.Close()
	return nil
}

// resolveLive is resolve for a query that follows whatever it can. Where it has no other endless stream,
// it follows the changes of its upsert tables, which are otherwise only looked up.
func (in *inputs) resolveLive(definitions, asOf []string) error {
	in.request.StreamMode = engine.FollowMode
	in.isLive = true
	if err := in.resolve(definitions); err != nil {
		return err
	}
	if in.firstEndless() == "" {
		for definition, source := range in.sources {
			if source.AsChangelog != nil {
				in.sources[definition] = *source.AsChangelog
			}
		}
	}
	return in.checkAsOf(asOf)
}

// firstEndless returns the definition of an endless stream, or "" if there is none.
func (in *inputs) firstEndless() string {
	endless := in.where(func(source stream.Source) bool { return !source.Bounded })
	if len(endless) == 0 {
		return ""
	}
	return endless[0]
}

// parseLive returns a query's tree, which is nil for a statement that DuckDB runs as a query but has no tree for.
func (q *query) parseLive(script Script) (syntax.Node, *live.BuiltIns, error) {
	db, conn := q.held.session.db, q.held.conn.Conn
	builtIns := db.builtIns.Load()
	if builtIns == nil {
		var err error
		builtIns, err = live.ReadBuiltIns(q.ctx, conn)
		if err != nil {
			return nil, nil, err
		}
		db.builtIns.Store(builtIns)
	}
	tree, err := syntax.Parse(q.ctx, conn, script.SQL)
	if err != nil && !errors.Is(err, syntax.ErrNoTree) {
		return nil, nil, err
	}
	return tree, builtIns, nil
}

// followRows sets q.batches for a query that must follow its streams, or returns a *plan.Refusal.
func (q *query) followRows(script Script, prepared *duck.Statement) (err error) {
	catalogVersion := q.held.session.Scope().catalogVersion
	q.inputs.wanted, err = q.findSeeks(script.SQL)
	if err != nil {
		return err
	}
	flow, err := q.analyse(script.SQL)
	if err == nil {
		batches := newMicroBatches(q, script.SQL, prepared, flow, catalogVersion)
		if batches.isEndless {
			return q.planFollowing(script, batches)
		}
		return &plan.Refusal{What: "a query whose rows do not come from its stream"}
	}
	refusal, needsAllRows := errors.AsType[*plan.Refusal](err)
	if needsAllRows && q.planWithChangelogLookups(script, prepared, catalogVersion) {
		return nil
	}
	if needsAllRows && refusal.What == plan.Aggregate {
		return &plan.Refusal{What: "an aggregate in a subquery, a view, a macro or a UNION (only the outermost " +
			"SELECT can group a stream)"}
	}
	return err
}

// planAggregate splits an aggregate, and plans the reading of its input.
func (q *query) planAggregate(script Script, tree syntax.Node, builtIns *live.BuiltIns) (*live.Query, *rounds, error) {
	split, err := builtIns.Split(q.ctx, q.held.conn.Conn, tree)
	if err != nil {
		return nil, nil, err
	}
	rounds, err := q.planRounds(script, split.Input)
	if err != nil {
		return nil, nil, err
	}
	if rounds.batches.isChangelog() {
		split.AllowRetractions()
	}
	return split, rounds, nil
}

// planRounds plans the row-wise part of a script, whose rows are to be staged. It sets q.batches.
func (q *query) planRounds(script Script, sql string) (*rounds, error) {
	script.SQL = sql
	script.Main = sqltext.DuckDB.Scan(sql).Tokens()
	prepared, err := q.held.conn.Prepare(q.ctx, sql)
	if err != nil {
		return nil, err
	}
	q.inputs.isTracked = true
	if err := q.followRows(script, prepared); err != nil {
		prepared.Close()
		return nil, err
	}
	m := q.batches
	if m.rowsLeft != plan.NoLimit || m.rowsToSkip > 0 {
		return nil, &plan.Refusal{What: "a LIMIT or an OFFSET on the stream itself"}
	}
	if err := m.checkRetractable(); err != nil {
		return nil, err
	}
	return newRounds(m), nil
}

// refuseLive words a *plan.Refusal for the user. It returns any other error as it is.
func (in *inputs) refuseLive(err error) error {
	refusal, ok := errors.AsType[*plan.Refusal](err)
	if !ok {
		return err
	}
	endless := in.firstEndless()
	advice := ""
	if in.hasPresentEnd(endless) {
		advice = fmt.Sprintf(" As a plain query, it runs once on %s as it stands.", in.sources[endless].Name)
	}
	return engine.Errorf(engine.Unsupported, "The embedded engine cannot keep this up to date: it has %s.%s "+
		"To run it live on Flink, SET tailgate.engine to an engine of the type flink, "+
		"and declare the table there", refusal.What, advice)
}
