// Package child is the inside of a worker process. It runs the server's calls on one engine.
//
// Start at [Serve], whose loop gives each call a goroutine. calls.go has what those do, and execute.go the one
// that runs a statement. No goroutine here is waited for: they all end with the process.
package child

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
)

// Setup is what an engine is started from.
type Setup struct {
	// Config is the server's worker.Options.Config.
	Config []byte
	// Private and Logger are as in engine.Spec.
	Private func() []string
	Logger  *slog.Logger
	// Total returns the sum of that name which all of the engine's workers share, with a limit for it.
	Total func(name string, limit int64) *Total
	// Keeper is the server's worker.Options.Views.
	Keeper upkeep.Keeper
}

// StartFunc starts a worker's engine, and returns the sum of its limits on memory too.
type StartFunc func(ctx context.Context, setup Setup) (started engine.Engine, memoryBudget int64, err error)

// IsWorker reports whether a server has started this process as a worker.
func IsWorker() bool { return os.Getenv(link.Variable) != "" }

// Serve answers the server until that closes the link or dies, and then ends the process at once,
// whatever the engine is doing.
func Serve(start StartFunc) {
	prepareProcess()
	socket := os.NewFile(link.Descriptor, "link")
	conn, err := net.FileConn(socket)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but no server has started this process: %v\n", link.Variable, err)
		os.Exit(1)
	}
	_ = socket.Close() // conn has a copy.
	h := &host{
		link:      link.New(conn.(*net.UnixConn)),
		start:     start,
		sessions:  map[uint64]*session{},
		calls:     map[uint64]*call{},
		questions: map[uint64]chan link.Answer{},
		runs:      map[uint64]*run{},
		started:   make(chan struct{}),
	}
	h.private.Store(new([]string))
	go h.reportMeters()
	for {
		message, err := h.link.Receive()
		if err != nil {
			os.Exit(0)
		}
		h.handle(message)
	}
}

// prepareProcess makes the process behave as a part of the server. A system may refuse any of it, which does no harm.
func prepareProcess() {
	// A terminal or a service manager signals all of the server's processes. The server needs this one for its drain.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Any user can cause a crash, and must not fill the disk that way.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	// If the machine runs out of memory first, Linux ends a worker rather than the server.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	// The name would otherwise be that of /proc/self/exe.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
}

// host is the state of the worker.
type host struct {
	link    *link.Link
	start   StartFunc
	private atomic.Pointer[[]string]
	// started closes once the server has been told how the engine's start went.
	started chan struct{}

	// mu guards the rest.
	mu       sync.Mutex
	engine   engine.Engine
	sessions map[uint64]*session
	calls    map[uint64]*call
	// questions are those that wait for the server's answer.
	questions    map[uint64]chan link.Answer
	lastQuestion uint64
	// runs are those of the materialized views.
	runs    map[uint64]*run
	lastRun uint64
}

// call is one of the server's calls in progress.
type call struct {
	id     uint64
	ctx    context.Context
	cancel context.CancelCauseFunc
	// credit is what a result has left of its link.Window, and credited wakes one that waits for more.
	credit   atomic.Int64
	credited chan struct{}
	meters   meters
}

var errCancelled = engine.Errorf(engine.Cancelled, "The statement was cancelled")

// handle acts on one message. It never waits.
func (h *host) handle(message link.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch body := message.Body.(type) {
	case link.Private:
		h.private.Store(&body.Paths)
	case link.Answer:
		h.questions[message.Call] <- body
		delete(h.questions, message.Call)
	case link.RightsChanged:
		if r, isOpen := h.runs[body.Run]; isOpen {
			r.cancel(upkeep.ErrRightsChanged)
		}
	case link.Cancel:
		if c, isRunning := h.calls[message.Call]; isRunning {
			c.cancel(errCancelled)
		}
	case link.Credit:
		if c, isRunning := h.calls[message.Call]; isRunning {
			c.addCredit(body.Bytes)
		}
	default:
		c := &call{id: message.Call, credited: make(chan struct{}, 1)}
		c.ctx, c.cancel = context.WithCancelCause(context.Background())
		c.credit.Store(link.Window)
		h.calls[c.id] = c
		go h.run(c, body)
	}
}

// ask puts a question to the server. The wait ends with the answer, or with the process.
func (h *host) ask(question any) link.Answer { return <-h.send(question) }

// send puts a question to the server, and returns where the answer arrives. Nobody has to wait for it.
func (h *host) send(question any) <-chan link.Answer {
	answer := make(chan link.Answer, 1)
	h.mu.Lock()
	h.lastQuestion++
	id := h.lastQuestion
	h.questions[id] = answer
	h.mu.Unlock()
	_ = h.link.Send(id, question)
	return answer
}

// recordWriter sends each line of a JSON log to the server.
type recordWriter struct{ link *link.Link }

func (w recordWriter) Write(line []byte) (int, error) {
	return len(line), w.link.Send(0, link.Record{JSON: line})
}
