package flink

import (
	"context"
	"errors"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/topics"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Execute runs a statement in Flink's spelling. It translates those that Hive's clients send and Flink lacks.
func (s *session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement, err := dialect.Parse(ctx, sqltext.Flink, request)
	if err != nil {
		return nil, err
	}
	if err := topics.Check(s.info, statement); err != nil {
		return nil, err
	}
	request.Settings, err = flinkOptions(request.Settings)
	if err != nil {
		return nil, err
	}
	if sql, ok := translateDriverCall(statement); ok {
		request.SQL = sql
		return s.Execute(ctx, request)
	}
	if setting, ok := statement.Setting(); ok {
		return s.runDetached(ctx, func() (engine.Result, error) { return s.setLocked(setting) })
	}
	if changesDatabase(statement) {
		return s.runDetached(ctx, func() (engine.Result, error) { return s.runUseLocked(statement, request.Log) })
	}
	if query, emit, found := statement.CutEmit(); found {
		request.SQL = sqltext.Flink.Spell(withStartupMode(query, request.Log))
		return s.startEmitting(ctx, statement, request, emit)
	}
	if statement.First().Is("CREATE") {
		request.SQL = sqltext.Flink.Spell(withStartupMode(statement.Tokens(), request.Log))
	} else {
		request.SQL = statement.SQL()
	}
	return s.start(ctx, statement, request)
}

// start runs request.SQL, which is the statement as it is spelled for Flink.
func (s *session) start(
	ctx context.Context, statement *dialect.Statement, request engine.Request,
) (engine.Result, error) {
	return s.runDetached(ctx, func() (engine.Result, error) { return s.startLocked(ctx, statement, request) })
}

// translateDriverCall returns Flink's words for a statement that a JDBC driver sends by itself.
func translateDriverCall(statement *dialect.Statement) (sql string, ok bool) {
	call, catalog := statement.DriverCall()
	switch call {
	case dialect.GetSchema:
		return "SHOW CURRENT DATABASE", true
	case dialect.GetCatalog:
		return "SHOW CURRENT CATALOG", true
	case dialect.SetCatalog:
		return "USE CATALOG " + sqltext.Flink.QuoteName(catalog), true
	}
	return "", false
}

// runDetached runs work under planningMu. The work comes to its end even if the caller gives up,
// so that all it has done is recorded or undone.
func (s *session) runDetached(ctx context.Context, work func() (engine.Result, error)) (engine.Result, error) {
	if err := s.planningMu.Lock(ctx); err != nil {
		return nil, err
	}
	workAndUnlock := func() (engine.Result, error) {
		defer s.planningMu.Unlock()
		return work()
	}
	closeUnwanted := func(late engine.Result) {
		s.inBackground(func() { _ = late.Close(s.ctx) }) // Closing the session closes it otherwise.
	}
	return await.Detached(ctx, &s.background, pool.CancelTimeout+time.Second, workAndUnlock, closeUnwanted)
}

// startLocked submits request.SQL, which is the statement as it is spelled for Flink, and waits for its first page.
//
// It goes on for a while after ctx has ended. Closing an operation while the gateway submits its job
// leaves the job running with nobody knowing its ID, so a query is seen through and then closed.
func (s *session) startLocked(
	ctx context.Context, statement *dialect.Statement, request engine.Request,
) (engine.Result, error) {
	verb := statement.First()
	gracePeriod := pool.CancelTimeout
	if verb.StartsQuery() {
		gracePeriod = s.Timeout
	}
	lingering, cancel := await.Lingering(ctx, s.ctx, &s.background, gracePeriod)
	defer cancel()

	format := plainRows
	switch parsed.KindOf(verb) {
	case parsed.Query, parsed.Show, parsed.Describe, parsed.Call:
		format = jsonRows
	}
	o, err := s.submitLocked(lingering, request, format)
	if err != nil {
		return nil, err
	}
	// Flink leaves a statement set at END, whether or not that succeeds.
	if verb.Is("END") {
		s.setInStatementSet(false)
	}
	firstPage, err := o.nextPage(lingering)
	if err != nil {
		if ctx.Err() != nil && !verb.StartsQuery() {
			request.Log("If the statement has started a job, that may go on. SHOW JOBS lists it, and STOP JOB ends it.")
		}
		if errors.Is(err, errUnsendable) {
			s.closeOnceStarted(o)
		} else {
			s.closeInBackground(o)
		}
		return nil, err
	}
	s.remember(statement, request.SQL)

	if firstPage.JobID == "" && firstPage.ResultKind == "SUCCESS" {
		s.closeInBackground(o)
		return engine.NewUpdateResult(0), nil
	}
	if firstPage.JobID != "" {
		request.Log("Flink job " + firstPage.JobID)
	}
	r := newResult(s, o, firstPage)
	err = r.describeColumns(firstPage)
	if err == nil && firstPage.IsQueryResult {
		err = r.describeQueryLocked(ctx, statement, request)
	}
	if err != nil {
		s.inBackground(func() { _ = r.Close(s.ctx) }) // The first error says more.
		return nil, pool.MarkMayHaveRun(err)
	}
	return r, nil
}
