// Package rest makes HTTP calls to a pool's backends, and turns a failed exchange into a pool.ConnectionError.
//
// Start with [NewDriver], which an engine's factory calls, and then [Client.Do] and [Client.DoWithRetry].
package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	maxReplyBytes = 256 << 20
	// refusedTimeout is how long a port that refuses connections is tried.
	// It has no process behind it, and is not worth the whole timeout.
	refusedTimeout = 2 * time.Second
	maxRetryDelay  = 500 * time.Millisecond
)

// Client makes HTTP calls with Tailgate's own login. It uses no proxy and follows no redirect,
// so that login reaches no other host, as long as each URL starts with a configured backend.
type Client struct {
	transport *http.Transport
	timeout   time.Duration
	login     *login
}

// NewClient returns the client for a Config that has been checked. It connects to nothing.
// An error starts with the key that it is about.
func NewClient(config pool.Config, charset Charset) (*Client, error) {
	login, err := loadLogin(config, charset)
	if err != nil {
		return nil, err
	}
	connectTimeout := min(config.Timeout, pool.ConnectTimeout)
	transport := &http.Transport{
		TLSClientConfig:     login.TLS,
		TLSHandshakeTimeout: connectTimeout,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		// Half the timeout leaves time for a second try.
		ResponseHeaderTimeout: config.Timeout / 2,
		// Every open stream polls on a connection.
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     30 * time.Second,
	}
	return &Client{transport: transport, timeout: config.Timeout, login: login}, nil
}

// HasLogin reports whether calls carry an Authorization header.
func (c *Client) HasLogin() bool { return c.login.scheme != "" }

// Close drops the connections that are kept for the next call. The client can still be used.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Request is one call. Header and Body may be nil.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
}

// Reply is an answer of the backend itself, with any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// login has the secrets that Excerpt must not show.
	login *login
}

// Excerpt describes a reply that was not understood, for an error message.
func (r Reply) Excerpt() string {
	text := string(bytes.TrimSpace(r.Body))
	if r.login != nil {
		text = r.login.redact(text)
	}
	return fmt.Sprintf("HTTP status %d, %.200q", r.Status, text)
}

// Do makes a call once, which suits one that must not be repeated.
// With the error for a refused login, the reply has its Status and nothing else.
func (c *Client) Do(ctx context.Context, request Request) (Reply, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	timedOut := fmt.Errorf("no whole answer in %s", c.timeout)
	callCtx, cancel := context.WithTimeoutCause(httptrace.WithClientTrace(ctx, trace), c.timeout, timedOut)
	defer cancel()

	reply, err := c.roundTrip(callCtx, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return Reply{}, context.Cause(ctx)
	case err != nil:
		err = pool.ExplainTLS(err)
		// TLS 1.3 refuses a client's certificate only after the connection is made.
		notRun := !connected.Load() || pool.IsAuthError(err)
		return Reply{}, &pool.ConnectionError{Cause: err, NotRun: notRun}
	case c.login.isRefusedBy(reply.Status):
		return Reply{Status: reply.Status}, c.login.LoginRefused(reply.Excerpt())
	case len(reply.Body) > maxReplyBytes:
		return Reply{}, engine.Errorf(engine.Exhausted, "The backend sent a page of more than %d MiB",
			maxReplyBytes>>20)
	case isUnavailable(reply.Status):
		return Reply{}, &pool.ConnectionError{Cause: errors.New(reply.Excerpt())}
	}
	return reply, nil
}

// isUnavailable reports whether a status says that the backend is overloaded, or that a proxy cannot reach it.
func isUnavailable(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// roundTrip sends a request and reads its reply, up to one byte more than maxReplyBytes.
func (c *Client) roundTrip(ctx context.Context, request Request) (Reply, error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return Reply{}, err
	}
	maps.Copy(outgoing.Header, request.Header)
	c.login.authorize(outgoing.Header)
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body, login: c.login}, err
}

// DoWithRetry makes a call, and repeats it after a ConnectionError until the timeout. It logs the first such error.
// It is for a call about a statement that has started, which the backend answers in the same way twice.
func (c *Client) DoWithRetry(ctx context.Context, request Request, log func(string)) (Reply, error) {
	started := time.Now()
	// refusedSince is the time of the last failure after which there were only refused connections.
	var refusedSince time.Time
	for attempt := 0; ; attempt++ {
		reply, err := c.Do(ctx, request)
		if !pool.IsConnectionError(err) {
			return reply, err
		}
		if attempt == 0 || !errors.Is(err, syscall.ECONNREFUSED) {
			refusedSince = time.Now()
		}
		isOutOfTime := time.Since(started) >= c.timeout || time.Since(refusedSince) >= refusedTimeout
		if isOutOfTime || pool.IsAuthError(err) {
			return Reply{}, pool.MarkMayHaveRun(err)
		}
		if attempt == 0 {
			log(fmt.Sprintf("A call to the backend failed, and is being repeated: %v", err))
		}
		if err := await.NextPoll(ctx, started, maxRetryDelay); err != nil {
			return Reply{}, err
		}
	}
}
