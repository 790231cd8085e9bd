package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// noResultSchema is for clients that fetch from a statement without a result set.
var noResultSchema = arrowrows.Strings("result")

// Operation is one statement or catalog call. A single goroutine, which its session waits for,
// makes all its calls into the engine.
type Operation struct {
	session *Session
	handle  Handle
	// id is the handle as text.
	id     string
	log    operationLog
	idle   idleTimer
	ctx    context.Context
	cancel context.CancelCauseFunc
	// ready closes when the state leaves Running, and done when the engine has let go.
	ready, done      chan struct{}
	fetchTimeout     time.Duration
	mayWrite, capped bool
	// sql is the start of the statement.
	sql, engine string
	started     time.Time
	rows        rowCount
	// told means that a client has had the operation's error, or has closed it.
	told atomic.Bool

	mu     sync.Mutex
	status Status
	// buffer is nil while Running, and for a statement without a result set.
	buffer *fetch.Buffer
	// readers are the open connections that have started the operation, waited for it or fetched its rows.
	readers    map[*Client]struct{}
	verdict    *time.Timer
	progress   *engine.Progress
	queuePlace int
	endless    bool
	// ended is when the engine let go, and failure why. The status has that only once the rows before it are fetched.
	ended   time.Time
	failure error
}

func newOperation(s *Session, client *Client, j job) *Operation {
	now := time.Now()
	o := &Operation{
		session: s,
		handle:  newHandle(),
		ready:   make(chan struct{}),
		done:    make(chan struct{}),
		status:  Status{HasResultSet: j.expectsRows, Started: now},
		readers: map[*Client]struct{}{},

		fetchTimeout: j.settings.fetchTimeout,
		mayWrite:     j.mayWrite,
		capped:       j.settings.rowCap > 0,
		sql:          keptSQL(j),
		engine:       j.settings.engine,
		started:      now,
	}
	o.id, o.log.lines, o.log.secrets = o.handle.String(), fetch.NewLog(s.manager.options().Budget), &s.secrets
	o.ctx, o.cancel = context.WithCancelCause(s.ctx)
	o.idle.expire = func() { o.end(errOperationExpired) }
	o.idle.setTimeout(s.lifetime.operationIdle)
	o.addReader(client)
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

func (o *Operation) setProgress(progress engine.Progress) {
	// beeline draws no progress until it has had a line of the log.
	if o.log.isEmpty() {
		o.log.add("Query " + o.id + " is running.")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress = &progress
}

// Progress returns what the engine last reported, or nil. Past Running each report is returned only once,
// because beeline would draw it again for every row.
func (o *Operation) Progress() *engine.Progress {
	o.mu.Lock()
	defer o.mu.Unlock()
	progress := o.progress
	if o.status.State != Running {
		o.progress = nil
	}
	return progress
}

// Wait returns the status once the state has left Running, or ctx has ended.
func (o *Operation) Wait(ctx context.Context, client *Client) Status {
	o.addReader(client)
	status := o.await(ctx)
	if status.Err != nil {
		o.told.Store(true)
	}
	return status
}

func (o *Operation) addReader(client *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.readers[client]; !known && client.isVisitor() {
		client.read = append(client.read, o)
	}
	o.readers[client] = struct{}{}
}

func (o *Operation) replaceReader(old, with *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.readers, old)
	o.readers[with] = struct{}{}
}

func (o *Operation) await(ctx context.Context) Status {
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
	if o.await(ctx).State == Running {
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
func (o *Operation) Fetch(ctx context.Context, client *Client, request fetch.Request, deliver fetch.Deliver) (err error) {
	defer o.hold()()
	defer func() {
		if errors.Is(err, errStopping) {
			o.told.Store(true)
		}
	}()
	o.addReader(client)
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
	if failure := buffer.Status().Err; failure != nil && errors.Is(err, failure) {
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
