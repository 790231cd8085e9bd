package flink

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// openGracePeriod is how long the call that opens a session goes on after its caller has given up.
const openGracePeriod = time.Second

// session is the pool.BackendSession: a user's session on one gateway.
//
// Close waits for its goroutines. Lock order: planningMu, then connector.mu or the replay log's.
type session struct {
	*connector
	url string
	// planningMu is held while a statement is planned. The gateway plans one at a time, and would keep
	// the HTTP call of the next waiting, where it could not be cancelled. Methods named ...Locked need it.
	planningMu await.Mutex

	// ctx ends with the session, and all its goroutines with it.
	ctx  context.Context
	stop context.CancelFunc
	// background counts the statements being started, whose callers may have given up, and the operations being closed.
	background sync.WaitGroup
	heartbeats sync.WaitGroup
}

// open opens a session on a gateway and calls prepare. If that fails, it closes the session again.
// Nobody else has the session yet, so prepare may call the ...Locked methods without the lock.
func (c *connector) open(ctx context.Context, backend string, prepare func(*session) error) (*session, error) {
	// The call outlasts ctx for a moment, since only its reply names what has to be closed.
	var watcher sync.WaitGroup
	defer watcher.Wait()
	lingering, cancel := await.Lingering(ctx, context.Background(), &watcher, openGracePeriod)
	defer cancel()
	sessionURL, err := c.createSession(lingering, backend)
	if err != nil {
		return nil, err
	}

	s := &session{connector: c, url: sessionURL, planningMu: await.NewMutex()}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.heartbeats.Go(func() {
		await.Every(s.ctx, c.Heartbeat, panics.Logged(c.Logger, func() {
			_ = s.Ping(s.ctx) // The next statement finds out for itself.
		}))
	})

	// While it is being prepared, a cancel can simply end the session.
	stopWatching := context.AfterFunc(ctx, s.stop)
	err = prepare(s)
	wasCancelled := !stopWatching()
	if wasCancelled {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.Abandon()
		return nil, err
	}
	return s, nil
}

// createSession asks a gateway for a session, and returns its URL.
func (c *connector) createSession(ctx context.Context, backend string) (string, error) {
	sessionsURL := backend + apiVersion + "/sessions"
	request := map[string]any{"sessionName": "tailgate " + c.info.User + " " + c.info.ID, "properties": c.properties}
	var reply struct {
		Handle string `json:"sessionHandle"`
	}
	err := c.call(ctx, http.MethodPost, sessionsURL, request, &reply)
	if err != nil && strings.Contains(err.Error(), "count of active sessions exceeds") {
		// The pool then tries the next gateway, without masking this one.
		return "", &pool.ConnectionError{Cause: err, BackendAlive: true}
	}
	if err != nil {
		return "", err
	}
	return sessionsURL + "/" + url.PathEscape(reply.Handle), nil
}

// inBackground starts work that Close waits for. A panic in it is only logged.
func (s *session) inBackground(work func()) { s.background.Go(panics.Logged(s.Logger, work)) }

// Ping sends a heartbeat.
func (s *session) Ping(ctx context.Context) error {
	return s.call(ctx, http.MethodPost, s.url+"/heartbeat", nil, &struct{}{})
}

func (s *session) Abandon() { pool.CloseQuickly(s) }

// Close closes the session on its gateway.
// It first lets cancelled statements come to an end, since closing the session under one could leave its job behind.
func (s *session) Close(ctx context.Context) error {
	await.Group(ctx, &s.background, s.stop)
	s.stop()
	s.heartbeats.Wait()
	ctx, cancel := pool.CleanupContext(ctx)
	defer cancel()
	return s.call(ctx, http.MethodDelete, s.url, nil, &struct{}{})
}
