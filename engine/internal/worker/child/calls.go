package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// recheckTimeout is the longest that a call's error waits for the health check after it.
const recheckTimeout = 250 * time.Millisecond

// run is the goroutine of a call.
func (h *host) run(c *call, body any) {
	var done link.Done
	err := catchPanic(func() error { return h.answer(c, body, &done) })
	done.Error = link.Flatten(err)
	// The server must hear of a fatal error first, or the client's next statement would come here too.
	if err != nil && c.ctx.Err() == nil {
		h.recheckHealth(c.ctx)
	}
	c.cancel(nil)
	h.mu.Lock()
	delete(h.calls, c.id)
	h.mu.Unlock()
	c.meters.report(h.link, c.id)
	_ = h.link.Send(c.id, done)
	if _, isStart := body.(link.Start); isStart {
		close(h.started)
	}
}

// recheckHealth is checkHealth after an error, which may have been fatal.
func (h *host) recheckHealth(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	h.checkHealth(ctx)
}

// catchPanic turns a panic in the engine into an error of the call that caused it, as the gateway does.
func catchPanic(work func() error) error {
	err := panics.Catch(work)
	caught, ok := err.(*panics.Error) //nolint:errorlint // One that is wrapped is the engine's own affair.
	if !ok {
		return err
	}
	slog.Error("engine panicked", "panic", fmt.Sprint(caught.Value), "stack", caught.Stack)
	return engine.Errorf(engine.Internal, "The engine failed with a panic: %v", caught.Value)
}

// answer does what a call asks for, and fills in done but for its Error.
func (h *host) answer(c *call, body any, done *link.Done) (err error) {
	switch body := body.(type) {
	case link.Start:
		done.Value, err = h.startEngine(c.ctx, body)
	case link.Open:
		done.Value, err = h.open(c, body)
	case link.Execute:
		err = h.execute(c, body, done)
	case link.List:
		done.Value, err = list(c.ctx, h.session(body.Session).Session, body)
	case link.CloseSession:
		err = h.closeSession(c.ctx, body.Session)
	case link.CheckHealth:
		h.checkHealth(c.ctx)
		err = context.Cause(c.ctx)
	case link.Profile:
		done.Value, err = profile(c.ctx, body)
	case link.Stop:
		err = h.swapEngine(nil).Close(c.ctx)
	default:
		err = fmt.Errorf("the worker does not know the call %T", body)
	}
	return err
}

func (h *host) startEngine(ctx context.Context, start link.Start) (link.Ready, error) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(recordWriter{h.link}, &slog.HandlerOptions{Level: start.LogLevel})))
	started, budget, err := h.start(ctx, Setup{
		Config:  start.Config,
		Private: func() []string { return *h.private.Load() },
		Logger:  slog.Default(),
		Total:   func(name string, limit int64) *Total { return &Total{host: h, name: name, limit: limit} },
		Keeper:  keeper{h},
	})
	if err != nil {
		return link.Ready{}, err
	}
	h.swapEngine(started)
	enforcer, ok := started.(engine.ReadOnlyEnforcer)
	return link.Ready{MemoryBudget: budget, EnforcesReadOnly: ok && enforcer.EnforcesReadOnly()}, nil
}

func (h *host) swapEngine(next engine.Engine) (previous engine.Engine) {
	h.mu.Lock()
	defer h.mu.Unlock()
	previous = h.engine
	h.engine = next
	return previous
}

// currentEngine returns nil before the engine has started, and once it is being closed.
func (h *host) currentEngine() engine.Engine {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.engine
}

// checkHealth has the worker replaced if its engine is broken. One that is only slow, or short of memory, is not.
func (h *host) checkHealth(ctx context.Context) {
	checker, ok := h.currentEngine().(engine.HealthChecker)
	if !ok {
		return
	}
	err := catchPanic(func() error { return checker.CheckHealth(ctx) })
	if err == nil || ctx.Err() != nil {
		return
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok && failure.Class == engine.Exhausted {
		return
	}
	_ = h.link.Send(0, link.Fatal{Problem: err.Error()})
}

// list makes a catalog call.
func list(ctx context.Context, s engine.Session, call link.List) (any, error) {
	catalog, isCatalog := s.(engine.Catalog)
	functions, hasFunctions := s.(engine.FunctionCatalog)
	keys, hasKeys := s.(engine.KeyCatalog)
	switch {
	case call.Method == link.Schemas && isCatalog:
		return catalog.Schemas(ctx)
	case call.Method == link.Tables && isCatalog:
		return catalog.Tables(ctx, call.Filter)
	case call.Method == link.Columns && isCatalog:
		columns, err := catalog.Columns(ctx, call.Filter)
		if err != nil {
			return nil, err
		}
		return link.NewColumnList(columns)
	case call.Method == link.Functions && hasFunctions:
		return functions.Functions(ctx)
	case call.Method == link.Keys && hasKeys:
		return keys.Keys(ctx, call.Filter)
	}
	return nil, engine.Errorf(engine.Unsupported, "This engine cannot list its %s", call.Method)
}

// profile returns one of Go's profiles of this process.
func profile(ctx context.Context, call link.Profile) ([]byte, error) {
	var content bytes.Buffer
	if call.Name == "profile" {
		if err := pprof.StartCPUProfile(&content); err != nil {
			return nil, err
		}
		_ = await.Sleep(ctx, time.Duration(call.Seconds)*time.Second) // It ends early if the client has gone.
		pprof.StopCPUProfile()
		return content.Bytes(), nil
	}
	found := pprof.Lookup(call.Name)
	if found == nil {
		return nil, engine.Errorf(engine.NotFound, "There is no such profile")
	}
	err := found.WriteTo(&content, call.Debug)
	return content.Bytes(), err
}
