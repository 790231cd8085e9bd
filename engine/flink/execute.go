package flink

import (
	"context"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/topics"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func (l *link) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement, err := dialect.Read(sqltext.Flink, request)
	if err != nil {
		return nil, err
	}
	if err := topics.Check(l.info, statement); err != nil {
		return nil, err
	}
	if request.Settings, err = options(request.Settings); err != nil {
		return nil, err
	}
	switch call, catalog := dialect.ReadDriverCall(statement); call {
	case dialect.GetSchema:
		return l.Execute(ctx, withSQL(request, "SHOW CURRENT DATABASE"))
	case dialect.GetCatalog:
		return l.Execute(ctx, withSQL(request, "SHOW CURRENT CATALOG"))
	case dialect.SetCatalog:
		return l.Execute(ctx, withSQL(request, "USE CATALOG "+sqltext.Flink.QuoteName(catalog)))
	}
	if setting, ok := dialect.Setting(request, statement); ok {
		return l.inTurn(ctx, func() (engine.Result, error) { return l.set(setting) })
	}
	if r := statement.Reader(); r.Accept("USE") && !r.Accept("MODULES") {
		return l.inTurn(ctx, func() (engine.Result, error) { return engine.NewUpdateResult(0), l.runUse(statement, r, request.Log) })
	}
	statement = withStartupMode(statement, request.Log)
	request.SQL = sqltext.Flink.Spell(statement)
	return l.inTurn(ctx, func() (engine.Result, error) { return l.start(ctx, statement, request) })
}

func withSQL(request engine.Request, sql string) engine.Request {
	request.SQL = sql
	return request
}

// inTurn lets work come to its end even if the caller gives up, so that all it has done is recorded or undone.
func (l *link) inTurn(ctx context.Context, work func() (engine.Result, error)) (engine.Result, error) {
	if err := l.turn.Lock(ctx); err != nil {
		return nil, err
	}
	return await.Detached(ctx, &l.work, pool.VerdictTime+time.Second,
		func() (engine.Result, error) {
			defer l.turn.Unlock()
			return work()
		},
		func(late engine.Result) { _ = late.Close(l.ctx) }) // Closing the session closes it otherwise.
}

// start goes on for a while after ctx has ended. Closing an operation while the gateway submits its job
// leaves the job running with nobody knowing its id, so a query is seen through and then closed.
func (l *link) start(ctx context.Context, statement sqltext.Tokens, request engine.Request) (engine.Result, error) {
	r, patience := statement.Reader(), pool.VerdictTime
	isQuery := r.AcceptAny("SELECT", "WITH", "VALUES", "TABLE", "(")
	if isQuery {
		patience = l.Timeout
	}
	lingering, cancel := await.Lingering(ctx, l.ctx, &l.work, patience)
	defer cancel()

	format := plainRows
	if isQuery || r.AcceptAny("SHOW", "DESCRIBE", "DESC", "CALL") {
		format = jsonRows
	}
	o, err := l.submit(lingering, request.SQL, request.Settings, format, request.Log)
	if err != nil {
		return nil, err
	}
	// Flink leaves a statement set at END, whether or not that succeeds.
	if r.Accept("END") {
		l.setInStatementSet(false)
	}
	first, err := o.nextPage(lingering)
	if err != nil {
		if ctx.Err() != nil && !isQuery {
			request.Log("If the statement has started a job, that may go on. SHOW JOBS lists it, and STOP JOB ends it.")
		}
		l.discard(o)
		return nil, err
	}
	l.remember(statement, request.SQL)
	if first.JobID != "" {
		request.Log("Flink job " + first.JobID)
	} else if first.ResultKind == "SUCCESS" {
		l.discard(o)
		return engine.NewUpdateResult(0), nil
	}

	result := &result{link: l, operation: o, unread: first, left: noLimit, submitted: time.Now()}
	if first.IsQueryResult {
		result.job = first.JobID
		l.setRunning(result.job, true)
	}
	if err = result.learnColumns(first); err == nil && first.IsQueryResult {
		err = result.learnKind(ctx, statement, request)
	}
	if err == nil {
		return result, nil
	}
	l.work.Go(func() { _ = result.Close(l.ctx) }) // The first error says more.
	return nil, pool.WithNotRun(err, false)
}
