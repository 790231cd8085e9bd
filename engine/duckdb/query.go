package duckdb

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// query is a statement's result, and owns all that the statement holds.
type query struct {
	lease  *lease
	inputs inputs
	info   engine.ResultInfo
	// ctx ends at Close, or with the context of any call. It also wakes a scan that waits for Kafka.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// One of these yields the rows.
	cursor  *cursor
	batches *microBatches
	// lateFailure is set for a bounded stream whose rows may go out before its error.
	lateFailure *lateFailure
	// wasRun means that DuckDB has parsed the statement, and was told to run it.
	wasRun bool

	closeOnce sync.Once
}

func (s *session) runInDuckDB(ctx context.Context, script hivesql.Script, request engine.Request) (engine.Result, error) {
	statement := script.Main
	effect := effectOf(statement)
	l, err := s.lease(ctx, effect == beginsTransaction || effect == makesTemporary)
	if err != nil {
		return nil, err
	}
	q := &query{lease: l, inputs: inputs{clusters: s.clusters, request: request}}
	q.ctx, q.cancel = context.WithCancelCause(ctx)
	if effect == endsTransaction {
		// An aborted transaction refuses the replay, and this is the only way out of one.
		l.state = connectionState{}
	}
	if statement[:1].Contains("CREATE", "ALTER", "DROP", "COMMIT", "END") {
		// On both sides, since the change becomes visible in between.
		s.engine.catalogVersion.Add(1)
		defer s.engine.catalogVersion.Add(1)
	}
	err = l.use(ctx, func() error {
		stopWatching := l.conn.watchProgress(request.Progress)
		err := q.startScript(script)
		stopWatching(err == nil)
		failedToEnd := err != nil && effect == endsTransaction && q.wasRun
		if failedToEnd {
			// DuckDB rolls back when a COMMIT fails, but not when it is cancelled before its start.
			_ = l.conn.Exec(context.WithoutCancel(ctx), "ROLLBACK")
		}
		if err == nil || failedToEnd || errors.Is(err, errRolledBack) {
			s.note(effect)
		}
		return err
	})
	// Reaching the broker may take seconds, and needs no connection.
	if err == nil && q.batches != nil {
		err = q.batches.open()
	}
	if err != nil || q.info.Schema == nil {
		_ = q.Close(ctx)
	}
	if err != nil {
		return nil, err
	}
	if q.info.Schema == nil {
		return engine.NewUpdateResult(q.info.RowsAffected), nil
	}
	return q, nil
}

// start needs the connection's turn.
func (q *query) start(script hivesql.Script) error {
	statement := script.Main
	if err := q.refuseLostCommit(statement); err != nil {
		return err
	}
	q.lease.conn.Feed(q.scanWhole)
	prepared, err := q.prepare(statement)
	if err != nil || prepared.IsEmpty() {
		return err
	}
	if err := q.planInputs(script, prepared); err != nil {
		prepared.Close()
		return err
	}
	if q.batches != nil {
		return q.batches.describe()
	}
	prepared.Eager, q.wasRun = hasWritingCTE(statement), true
	rows, err := prepared.RunOnce(q.ctx)
	if err != nil {
		return err
	}
	if !rows.IsResultSet() {
		q.info.RowsAffected, err = rows.Finish(q.ctx)
		return err
	}
	q.cursor, q.info.Schema = q.lease.openCursor(q.ctx, rows), rows.Schema()
	// Until it has a row the statement counts as running, which is when JDBC can cancel it.
	return rows.Prefetch(q.ctx)
}

var errRolledBack error = &engine.Error{
	Class: engine.Invalid, SQLState: "40000",
	Message: "The transaction was rolled back, because one of its statements failed or was cancelled",
}

// refuseLostCommit reports what DuckDB does in silence: committing an aborted transaction rolls it back.
func (q *query) refuseLostCommit(statement sqltext.Tokens) error {
	conn, ctx := q.lease.conn, context.WithoutCancel(q.ctx)
	if !statement[:1].Contains("COMMIT", "END") || conn.Exec(ctx, "SELECT 1") == nil {
		return nil
	}
	return cmp.Or(conn.Exec(ctx, "ROLLBACK"), errRolledBack)
}

func (q *query) prepare(statement sqltext.Tokens) (*duck.Statement, error) {
	sql, err := standardSQL(statement)
	if err != nil {
		return nil, err
	}
	return prepareExact(q.ctx, q.lease.conn, sql)
}

// planInputs decides how the statement's streams are read.
func (q *query) planInputs(script hivesql.Script, prepared *duck.Statement) (err error) {
	in := &q.inputs
	if err := cmp.Or(in.resolve(prepared.Sources), in.checkAsOf(script.AsOf)); err != nil || len(in.sources) == 0 {
		return err
	}
	if d, isDDL := script.Main.Definition(); isDDL && d.Kind != "TABLE" {
		return nil
	}
	version := q.lease.session.engine.catalogVersion.Load()
	if in.wanted, err = q.findSeeks(script.Main); err == nil && prepared.IsQuery() {
		err = q.planStreams(script.Main, prepared, version)
	}
	if err != nil || q.batches != nil {
		return err
	}
	return in.locateAll(q.ctx, script.Main)
}

// scanWhole feeds a statement that reads its streams to the end in one run.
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
		// Events must not be joined with a part of their lookup table.
		if !source.IsLookup() {
			err = q.lateFailure.hold(err)
		}
		return rows, err
	}, nil
}

func (q *query) Info() engine.ResultInfo { return q.info }

func (q *query) Next(ctx context.Context) (batch engine.Batch, err error) {
	if ctx.Err() != nil {
		return batch, context.Cause(ctx)
	}
	defer context.AfterFunc(ctx, func() { q.cancel(context.Cause(ctx)) })()
	if q.batches != nil {
		batch.Rows, err = q.batches.next()
	} else {
		batch.Rows, err = q.lateFailure.release(q.cursor.next())
	}
	return batch, err
}

func (q *query) Close(context.Context) error {
	q.closeOnce.Do(func() {
		q.cancel(nil)
		if q.cursor != nil {
			q.cursor.close()
		}
		if q.batches != nil {
			q.lease.conn.discard(q.batches.statement)
		}
		// DuckDB's threads have stopped, so none is inside a reader.
		q.inputs.close()
		q.lease.release()
	})
	return nil
}
