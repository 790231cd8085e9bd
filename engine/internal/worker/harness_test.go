package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/child"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

func TestMain(m *testing.M) {
	if child.IsWorker() {
		child.Serve(startProbeEngine)
	}
	goleak.VerifyTestMain(m)
}

// probeEngine is what the tests' workers run: a fake engine, with some statements that show the worker's side.
// Its configuration is the path of a file, and it does not start while that exists.
type probeEngine struct {
	fakeengine.Engine
	setup child.Setup
}

func startProbeEngine(_ context.Context, setup child.Setup) (engine.Engine, int64, error) {
	if _, err := os.Stat(string(setup.Config)); err == nil {
		return nil, 0, errors.New("scripted refusal to start")
	}
	return &probeEngine{setup: setup}, 1 << 20, nil
}

func (e *probeEngine) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	opened, err := e.Engine.Open(ctx, info)
	return probeSession{Session: opened, engine: e, info: info}, err
}

type probeSession struct {
	engine.Session
	engine *probeEngine
	info   engine.SessionInfo
}

func (s probeSession) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	verb, argument, _ := strings.Cut(request.SQL, " ")
	var answer any
	switch verb {
	case "echo":
		answer = plainFields(s.info) + plainFields(request)
	case "filled-info":
		return infoResult{Result: engine.NewUpdateResult(0), info: filled[engine.ResultInfo]()}, nil
	case "filled-error":
		return nil, fmt.Errorf("%w", new(filled[engine.Error]()))
	case "meter":
		meter := request.Meter(argument)
		meter.Rows.Store(1)
		meter.Skipped.Store(2)
		meter.Late.Store(4)
		meter.Lag.Store(3)
		request.Progress(filled[engine.Progress]())
		request.SQL = "stall"
		return s.Session.Execute(ctx, request)
	case "plan":
		if err := planning.Check(ctx, filled[planning.Need]()); err != nil {
			return nil, err
		}
	case "environment":
		answer = os.Environ()
	case "private":
		answer = s.engine.setup.Private()
	case "may-write":
		answer = s.info.MayUseTopic("cluster", argument, true)
	case "acquire":
		amount, _ := strconv.ParseInt(argument, 10, 64)
		answer = s.engine.setup.Total("bytes", 100).TryAcquire(amount)
	case "view":
		return engine.NewUpdateResult(0), s.engine.startView(argument)
	case "pulled":
		answer = s.engine.Batches.Load()
	case "heap":
		// The second collection empties the pools.
		runtime.GC()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		answer = memory.HeapAlloc >> 20
	case "warn":
		s.engine.setup.Logger.Warn("from the worker", "detail", argument)
	case "break":
		s.engine.Unhealthy.Store(true)
		if argument == "loudly" {
			return nil, errors.New("scripted fatal error")
		}
	default:
		return s.Session.Execute(ctx, request)
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings("answer"), [][]any{{fmt.Sprint(answer)}})), nil
}

type infoResult struct {
	engine.Result
	info engine.ResultInfo
}

func (r infoResult) Info() engine.ResultInfo { return r.info }

// supervised is an engine under test, with what it has told the server.
type supervised struct {
	*Engine
	t      *testing.T
	log    testkit.Output
	losses chan workers.Loss
	// blocker is the file that keeps a worker from starting.
	blocker string
}

func supervise(t *testing.T, options Options) *supervised {
	t.Helper()
	s := &supervised{t: t, losses: make(chan workers.Loss, 16), blocker: t.TempDir() + "/blocker"}
	options.Name = "probe"
	options.Config = []byte(s.blocker)
	options.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	options.Roster = &workers.Roster{OnLoss: func(loss workers.Loss) { s.losses <- loss }}
	if options.Totals == nil {
		options.Totals = &Totals{}
	}
	if options.StopTimeout == 0 {
		options.StopTimeout = time.Hour
	}
	var err error
	s.Engine, err = Start(t.Context(), options)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close(context.Background())) })
	return s
}

// signal sends a signal to the latest worker.
func (s *supervised) signal(signal syscall.Signal) {
	latest, _ := s.state()
	testkit.Must(s.t, latest.command.Process.Signal(signal))
}

// kill crashes the latest worker, and waits until that has been noticed.
func (s *supervised) kill() workers.Loss {
	s.signal(syscall.SIGKILL)
	return <-s.losses
}

// client is a session, with the log of its statements.
type client struct {
	engine.Session
	t   *testing.T
	log testkit.Output
}

func (s *supervised) connect(info engine.SessionInfo) *client {
	s.t.Helper()
	opened, err := s.Open(s.t.Context(), info)
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { testkit.Must(s.t, opened.Close(context.Background())) })
	return &client{Session: opened, t: s.t}
}

func (c *client) request(sql string) engine.Request {
	log := func(line string) { _, _ = fmt.Fprintln(&c.log, line) }
	return engine.Request{SQL: sql, Log: log, Progress: func(engine.Progress) {}}
}

func (c *client) start(request engine.Request) engine.Result {
	c.t.Helper()
	result, err := c.Execute(c.t.Context(), request)
	testkit.Must(c.t, err)
	c.t.Cleanup(func() { testkit.Must(c.t, result.Close(context.Background())) })
	return result
}

// try returns the rows of a statement as readAll does.
func (c *client) try(ctx context.Context, sql string) (string, error) {
	result, err := c.Execute(ctx, c.request(sql))
	if err != nil {
		return "", err
	}
	rows, err := readAll(ctx, result)
	return rows, errors.Join(err, result.Close(ctx))
}

func (c *client) run(sql string) string {
	c.t.Helper()
	rows, err := c.try(c.t.Context(), sql)
	testkit.Must(c.t, err)
	return rows
}

// readAll returns the first column's values without their padding, each after its change if it has one.
func readAll(ctx context.Context, result engine.Result) (string, error) {
	var rows []string
	for {
		batch, err := result.Next(ctx)
		if eof.Is(err) {
			return strings.Join(rows, " "), nil
		}
		if err != nil {
			return strings.Join(rows, " "), err
		}
		for i := range int(batch.Rows.NumRows()) {
			var change engine.Change
			if batch.Changes != nil {
				change = batch.Changes[i]
			}
			rows = append(rows, fmt.Sprint(change)+strings.Clone(strings.TrimSpace(batch.Rows.Column(0).ValueStr(i))))
		}
		batch.Rows.Release()
	}
}
