package worker

import (
	"context"
	"errors"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// Session is the proxy of a session. It outlives a worker: restore.go opens it again in the next one.
//
// Lock order: reopenMu, mu.
type Session struct {
	engine *Engine
	id     uint64
	info   engine.SessionInfo
	// reopenMu lets one call at a time open the session again. It guards process, which is where it was last opened.
	reopenMu await.Mutex
	process  *process

	mu sync.Mutex
	// state is the latest that a worker has reported, or nil for an engine that reports none.
	state *link.State
	// unreported is what the loss of a worker has cost. It waits for the next statement, which has a log.
	unreported lostState
	// lostTransaction says how the session's transaction was lost, until the client has sent ROLLBACK.
	lostTransaction string
}

// Open opens a session in the worker. It waits if that is being replaced.
func (e *Engine) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	if views := e.options.Views; views != nil {
		views.LogIn(info)
	}
	s := &Session{engine: e, id: e.lastSession.Add(1), info: info, reopenMu: await.NewMutex()}
	if _, err := s.open(ctx, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// withProcess makes a call in the process that has the session. It repeats only a call that was not sent.
func withProcess[T any](ctx context.Context, s *Session, call func(*process) (T, error)) (T, error) {
	for {
		p, err := s.currentProcess(ctx)
		if err != nil {
			var none T
			return none, err
		}
		value, err := call(p)
		if !errors.Is(err, errNotSent) {
			return value, err
		}
	}
}

// Execute runs a statement in the worker. If ctx ends, it waits until the statement has stopped, or the worker has
// been ended for not stopping it.
func (s *Session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement := parsed.From(ctx, request.SQL)
	return withProcess(ctx, s, func(p *process) (engine.Result, error) {
		if result, isAnswered, err := s.answerAfterLoss(statement, request.Log); isAnswered {
			return result, err
		}
		return s.executeIn(ctx, p, statement, request)
	})
}

func (s *Session) executeIn(
	ctx context.Context, p *process, statement *parsed.Statement, request engine.Request,
) (_ engine.Result, err error) {
	c := p.newCall(ctx, s)
	c.statement = statement
	c.result = newResult(c, request)
	c.planning = planning.GrantFrom(ctx)
	execute := link.Execute{Session: s.id, Request: request, HasMeter: request.Meter != nil, Planning: c.planning}
	c.result.stopWatching, err = c.begin(ctx, execute)
	if err != nil {
		return nil, err
	}
	if c.result.awaitStart() {
		return c.result, nil
	}
	c.result.stopWatching()
	if c.isLost {
		return nil, c.explainLoss("The statement did not finish")
	}
	// The worker does not know why it was told to stop.
	if failure := c.outcome.Error; failure != nil && failure.Class == engine.Cancelled && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, c.err()
}

// Close closes the session in its worker. If that has gone, so has all that the session held.
func (s *Session) Close(ctx context.Context) error {
	p := s.process
	defer p.detach(s)
	// The worker must hear of it even if ctx has ended. One that does not answer counts as stuck.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	_, err := p.invoke(closing, s, link.CloseSession{Session: s.id})
	if p.isEnding() {
		return nil
	}
	return err
}

func (p *process) attach(s *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[s.id] = s
}

func (p *process) detach(s *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sessions, s.id)
}

// list makes a catalog call. An engine that lacks it answers that it is unsupported.
func list[T any](ctx context.Context, s *Session, method link.Method, filter engine.Filter) (T, error) {
	return withProcess(ctx, s, func(p *process) (T, error) {
		value, err := p.invoke(ctx, s, link.List{Session: s.id, Method: method, Filter: filter})
		entries, _ := value.(T)
		return entries, err
	})
}

// Schemas is part of engine.Catalog.
func (s *Session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	return list[[]engine.Schema](ctx, s, link.Schemas, engine.Filter{})
}

// Tables is part of engine.Catalog.
func (s *Session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	return list[[]engine.Table](ctx, s, link.Tables, filter)
}

// Columns is part of engine.Catalog.
func (s *Session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	columns, err := list[link.ColumnList](ctx, s, link.Columns, filter)
	if err != nil {
		return nil, err
	}
	return columns.Columns()
}

// Functions is engine.FunctionCatalog.
func (s *Session) Functions(ctx context.Context) ([]engine.Function, error) {
	return list[[]engine.Function](ctx, s, link.Functions, engine.Filter{})
}

// Keys is engine.KeyCatalog.
func (s *Session) Keys(ctx context.Context, filter engine.Filter) ([]engine.Key, error) {
	return list[[]engine.Key](ctx, s, link.Keys, filter)
}
