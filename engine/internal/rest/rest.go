// Package rest makes HTTP calls to a pool's backends, and turns a failed exchange into a pool.Loss.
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
	// A port that refuses connections has no process behind it, and is not worth the whole timeout.
	refusalPatience = 2 * time.Second
	longestRetryGap = 500 * time.Millisecond
)

// Client calls only the URLs that it is given: it uses no proxy and follows no redirect.
// So its login reaches no other host, as long as each URL starts with a configured backend.
type Client struct {
	transport *http.Transport
	timeout   time.Duration
	login     *login
}

// NewClient takes a Config that has been checked, and connects to nothing. An error starts with the key that it is about.
func NewClient(config pool.Config, charset Charset) (*Client, error) {
	login, err := loadLogin(config, charset)
	if err != nil {
		return nil, err
	}
	timeout := config.Timeout
	return &Client{timeout: timeout, login: login, transport: &http.Transport{
		TLSClientConfig:     login.TLS,
		TLSHandshakeTimeout: min(timeout, pool.ConnectTimeout),
		DialContext:         (&net.Dialer{Timeout: min(timeout, pool.ConnectTimeout)}).DialContext,
		// This leaves time for a second try.
		ResponseHeaderTimeout: timeout / 2,
		// Every open stream polls on a connection.
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     30 * time.Second,
	}}, nil
}

// HasLogin reports whether calls carry an Authorization header.
func (c *Client) HasLogin() bool { return c.login.scheme != "" }

// Close drops the connections that are kept for the next call.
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
	login  *login
}

// Excerpt describes a reply that was not understood.
func (r Reply) Excerpt() string {
	text := string(bytes.TrimSpace(r.Body))
	if r.login != nil {
		text = r.login.hide(text)
	}
	return fmt.Sprintf("HTTP status %d, %.200q", r.Status, text)
}

// Once makes a call that must not be repeated. The error for a refused login comes with its status.
func (c *Client) Once(ctx context.Context, request Request) (Reply, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	attempt, cancel := context.WithTimeoutCause(httptrace.WithClientTrace(ctx, trace), c.timeout, fmt.Errorf("no whole answer in %s", c.timeout))
	defer cancel()
	reply, err := c.exchange(attempt, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return Reply{}, context.Cause(ctx)
	case err != nil:
		// TLS 1.3 refuses a client's certificate only after the connection is made.
		err = pool.ExplainTLS(err)
		return Reply{}, &pool.Loss{Cause: err, NotRun: !connected.Load() || pool.IsRefusal(err)}
	case c.login.isRefusedBy(reply.Status):
		return Reply{Status: reply.Status}, c.login.Refused(reply.Excerpt())
	case len(reply.Body) > maxReplyBytes:
		return Reply{}, engine.Errorf(engine.Exhausted, "The backend sent a page of more than %d MiB", maxReplyBytes>>20)
	case reply.Status == http.StatusTooManyRequests || reply.Status >= http.StatusBadGateway && reply.Status <= http.StatusGatewayTimeout:
		return Reply{}, &pool.Loss{Cause: errors.New(reply.Excerpt())}
	}
	return reply, nil
}

func (c *Client) exchange(ctx context.Context, request Request) (Reply, error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return Reply{}, err
	}
	maps.Copy(outgoing.Header, request.Header)
	c.login.sign(outgoing.Header)
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body, login: c.login}, err
}

// Replayed makes a call that the backend answers in the same way twice, and repeats it until the timeout.
func (c *Client) Replayed(ctx context.Context, request Request, log func(string)) (Reply, error) {
	started := time.Now()
	var refusedSince time.Time
	for attempt := 0; ; attempt++ {
		reply, err := c.Once(ctx, request)
		if !pool.IsLoss(err) {
			return reply, err
		}
		if !errors.Is(err, syscall.ECONNREFUSED) || refusedSince.IsZero() {
			refusedSince = time.Now()
		}
		if pool.IsRefusal(err) || time.Since(started) >= c.timeout || time.Since(refusedSince) >= refusalPatience {
			return Reply{}, pool.WithNotRun(err, false)
		}
		if attempt == 0 {
			log(fmt.Sprintf("A call to the backend failed, and is being repeated: %v", err))
		}
		if err := await.NextPoll(ctx, started, longestRetryGap); err != nil {
			return Reply{}, err
		}
	}
}
