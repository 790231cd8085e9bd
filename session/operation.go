package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/arrowrows"
)

// takeoverTime is how long an operation outlives its connection, for another one to go on with it.
const takeoverTime = 400 * time.Millisecond

var (
	errCancelled        = engine.Errorf(engine.Cancelled, "The query was cancelled")
	errDisconnected     = engine.Errorf(engine.Cancelled, "The query was cancelled because its client disconnected")
	errOperationClosed  = engine.Errorf(engine.Cancelled, "The operation was closed")
	errOperationExpired = engine.Errorf(engine.Cancelled, "The operation expired")
)

// noResultSchema is for clients that fetch from a statement without a result set.
var noResultSchema = arrowrows.Strings("result")

// Operation is one statement or catalog call. A single goroutine, which its session waits for,
// makes all its calls into the engine.
type Operation struct {
	session *Session
	handle  Handle
	log     operationLog
	idle    idleTimer
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// ready closes when the state leaves Running, and done when the engine has let go.
	ready, done  chan struct{}
	fetchTimeout time.Duration

	mu     sync.Mutex
	status Status
	// buffer is nil while Running, and for a statement without a result set.
	buffer *fetch.Buffer
	// driver is the client that started the operation or last fetched its rows.
	driver   *Client
	takeover *time.Timer
}

func newOperation(s *Session, driver *Client, j job) *Operation {
	o := &Operation{
		session: s,
		handle:  newHandle(),
		ready:   make(chan struct{}),
		done:    make(chan struct{}),
		status:  Status{HasResultSet: j.expectsRows, Started: time.Now()},
		driver:  driver,

		fetchTimeout: j.settings.fetchTimeout,
	}
	o.ctx, o.cancel = context.WithCancelCause(s.ctx)
	o.idle.expire = func() { o.end(errOperationExpired) }
	o.idle.setTimeout(s.manager.options.OperationIdleTimeout)
	return o
}

// Handle is the operation's handle.
func (o *Operation) Handle() Handle { return o.handle }

// Session is the session that owns the operation.
func (o *Operation) Session() *Session { return o.session }

// Status returns the status as it is now.
func (o *Operation) Status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.status
}

// Wait returns the status once the state has left Running, or ctx has ended.
func (o *Operation) Wait(ctx context.Context) Status {
	defer o.hold()()
	_ = wait(ctx, o.ready) // The status says which it was.
	return o.Status()
}

// Schema waits for the columns that fetches return.
func (o *Operation) Schema(ctx context.Context) (*arrow.Schema, error) {
	buffer, err := o.awaitBuffer(ctx)
	if buffer == nil {
		return noResultSchema, err
	}
	return buffer.Schema(), nil
}

func (o *Operation) awaitBuffer(ctx context.Context) (*fetch.Buffer, error) {
	if o.Wait(ctx).State == Running {
		return nil, context.Cause(ctx)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buffer != nil {
		return o.buffer, nil
	}
	return nil, o.status.Err
}

// Fetch offers the next rows to deliver, by the fetch contract. A statement that is still Running is waited for.
func (o *Operation) Fetch(ctx context.Context, client *Client, request fetch.Request, deliver fetch.Deliver) error {
	defer o.hold()()
	o.mu.Lock()
	o.driver = client
	o.mu.Unlock()
	ctx, cancel := fetch.WithTimeout(ctx, o.fetchTimeout)
	defer cancel()

	buffer, err := o.awaitBuffer(ctx)
	if err != nil {
		return err
	}
	if buffer == nil {
		_, err = deliver(fetch.Page{Schema: noResultSchema})
		return err
	}
	err = buffer.Fetch(ctx, request, deliver)
	if failure := buffer.ReachedFailure(); failure != nil && errors.Is(err, failure) {
		// Not sooner: Hive JDBC polls the status between rows, and would drop the ones before the error.
		o.fail(failure)
	}
	return err
}

// hold keeps the operation and its session from expiring under a waiting client.
func (o *Operation) hold() (release func()) {
	releaseSession, releaseOperation := o.session.idle.hold(), o.idle.hold()
	return func() {
		releaseOperation()
		releaseSession()
	}
}

// Cancel stops the work and fails every fetch. It waits for nothing.
// A statement without rows that has already taken effect stays Finished.
func (o *Operation) Cancel() { o.stop(errCancelled) }

// Close cancels the operation, forgets its handle, and waits until the engine has stopped.
func (o *Operation) Close(ctx context.Context) error {
	o.end(errOperationClosed)
	return wait(ctx, o.done)
}

func (o *Operation) end(cause error) {
	o.session.forget(o)
	o.idle.stop()
	o.stop(cause)
}

func (o *Operation) stop(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.status.State == Running || o.buffer != nil {
		o.changeState(Cancelled, cause)
	}
	o.cancel(cause)
	if o.buffer != nil {
		o.buffer.Abort(o.status.Err)
	}
	if o.takeover != nil {
		o.takeover.Stop()
	}
}

// abandon stops the work of a client that has gone. A result that is complete stays, for it costs no work.
func (o *Operation) abandon(gone *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.driver != gone || o.ctx.Err() != nil {
		return
	}
	o.takeover = time.AfterFunc(takeoverTime, func() {
		o.mu.Lock()
		abandoned := o.driver == gone && o.ctx.Err() == nil
		o.mu.Unlock()
		if abandoned {
			o.stop(errDisconnected)
		}
	})
}

func (o *Operation) fail(err error) {
	state := Failed
	if errors.Is(err, errQueryTimeout) {
		state = TimedOut
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changeState(state, err)
}

// changeState needs o.mu, and reports whether the change was legal.
func (o *Operation) changeState(next State, err error) bool {
	if !o.status.State.canBecome(next) {
		return false
	}
	if o.status.State == Running {
		o.status.Completed = time.Now()
		close(o.ready)
	}
	o.status.State, o.status.Err = next, err
	return true
}
