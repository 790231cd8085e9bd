// Package fakeengine is an engine for tests, whose statements are scripts of faults and delays.
// [Engine] lists the words of a script.
package fakeengine

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// Engine runs statements made of words. Those before "|", if there is one, run in Execute, and the rest in Next:
//
//	rows:N     a batch of the next N integers, counted from 1
//	wide:N     the same, with a mebibyte of spaces after each
//	sleep:D    wait for a duration
//	stubborn:D the same, deaf to cancellation
//	log:TEXT   write to the operation's log
//	progress:N report N percent
//	repeat     start the steps of Next again
//	stall, fail, panic, empty
//
// These only shape the result: endless, changelog, on-demand, update:N, panic-in-close.
type Engine struct {
	// Sessions and Results count what is open, and Batches what has been pulled.
	Sessions, Results, Batches atomic.Int64
	// LastSession and LastRequest are what the engine was last given.
	LastSession atomic.Pointer[engine.SessionInfo]
	LastRequest atomic.Pointer[engine.Request]
	Unhealthy   atomic.Bool

	mu         sync.Mutex
	statements []string
}

// Statements returns all that the engine has been given.
func (e *Engine) Statements() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.statements)
}

// Factory is an engine.Factory that always starts e.
func (e *Engine) Factory(engine.Spec) (engine.Starter, error) {
	return func(context.Context) (engine.Engine, error) { return e, nil }, nil
}

// Open starts a session. It fails for the database "missing", and panics for the database "panic".
func (e *Engine) Open(_ context.Context, info engine.SessionInfo) (engine.Session, error) {
	switch info.Database {
	case "missing":
		return nil, engine.Errorf(engine.NotFound, "no such database")
	case "panic":
		panic("scripted panic")
	}
	e.LastSession.Store(&info)
	e.Sessions.Add(1)
	return session{e}, nil
}

// CheckHealth fails while Unhealthy is set.
func (e *Engine) CheckHealth(context.Context) error {
	if e.Unhealthy.Load() {
		return engine.Errorf(engine.Unavailable, "scripted outage")
	}
	return nil
}

// Close has nothing to free.
func (*Engine) Close(context.Context) error { return nil }

type session struct{ engine *Engine }

func (s session) Close(context.Context) error {
	s.engine.Sessions.Add(-1)
	return nil
}

var schema = arrowrows.Strings("n")

func (s session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	s.engine.LastRequest.Store(&request)
	s.engine.mu.Lock()
	s.engine.statements = append(s.engine.statements, request.SQL)
	s.engine.mu.Unlock()
	r := &result{engine: s.engine, request: request, info: engine.ResultInfo{Schema: schema}}
	inExecute, inNext, hasBar := strings.Cut(request.SQL, "|")
	if !hasBar {
		inExecute, inNext = "", request.SQL
	}
	for word := range strings.FieldsSeq(inExecute) {
		if _, err := r.step(ctx, word); err != nil {
			return nil, err
		}
	}
	for word := range strings.FieldsSeq(inNext) {
		name, argument, _ := strings.Cut(word, ":")
		switch name {
		case "endless":
			r.info.Unbounded = true
		case "changelog":
			r.info.Changelog = true
		case "on-demand":
			r.info.OnDemand = true
		case "panic-in-close":
			r.panicInClose = true
		case "update":
			r.info.Schema = nil
			r.info.RowsAffected, _ = strconv.ParseInt(argument, 10, 64)
		default:
			r.steps = append(r.steps, word)
		}
	}
	s.engine.Results.Add(1)
	return r, nil
}

type result struct {
	engine  *Engine
	request engine.Request
	info    engine.ResultInfo
	// steps are the words that Next runs.
	steps        []string
	nextStep     int
	rowsMade     int
	panicInClose bool
	closed       bool
}

func (r *result) Info() engine.ResultInfo { return r.info }

func (r *result) Next(ctx context.Context) (engine.Batch, error) {
	for r.nextStep < len(r.steps) {
		word := r.steps[r.nextStep]
		r.nextStep++
		batch, err := r.step(ctx, word)
		if batch.Rows != nil || err != nil {
			return batch, err
		}
	}
	return engine.Batch{}, io.EOF
}

// step does what one word says. The batch has no rows for a word that makes none.
func (r *result) step(ctx context.Context, word string) (batch engine.Batch, err error) {
	name, argument, _ := strings.Cut(word, ":")
	count, _ := strconv.Atoi(argument)
	switch name {
	case "rows":
		if count > 0 {
			batch = r.batch(count, "")
		}
	case "wide":
		batch = r.batch(count, strings.Repeat(" ", 1<<20))
	case "empty":
		batch = r.batch(0, "")
	case "sleep":
		duration, _ := time.ParseDuration(argument)
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	case "stubborn":
		duration, _ := time.ParseDuration(argument)
		<-time.After(duration)
		return batch, nil
	case "stall":
		<-ctx.Done()
	case "log":
		r.request.Log(argument)
	case "progress":
		r.request.Progress(engine.Progress{
			Fraction: float64(count) / 100,
			Headers:  []string{"STAGE"},
			Rows:     [][]string{{"only"}},
			Summary:  argument + "%",
		})
	case "repeat":
		r.nextStep = 0
	case "fail":
		return batch, engine.Errorf(engine.Data, "scripted failure")
	case "panic":
		panic("scripted panic")
	}
	if batch.Rows == nil {
		err = ctx.Err()
	}
	return batch, err
}

// batch makes the next count rows, each a number followed by padding.
func (r *result) batch(count int, padding string) (batch engine.Batch) {
	changes := []engine.Change{engine.Insert, engine.UpdateBefore, engine.UpdateAfter, engine.Delete}
	rows := make([][]any, count)
	for i := range rows {
		if r.info.Changelog {
			batch.Changes = append(batch.Changes, changes[r.rowsMade%len(changes)])
		}
		r.rowsMade++
		rows[i] = []any{strconv.Itoa(r.rowsMade) + padding}
	}
	r.engine.Batches.Add(1)
	batch.Rows = arrowrows.Build(schema, rows)
	return batch
}

func (r *result) Close(context.Context) error {
	if !r.closed {
		r.closed = true
		r.engine.Results.Add(-1)
	}
	if r.panicInClose {
		panic("scripted panic")
	}
	return nil
}
