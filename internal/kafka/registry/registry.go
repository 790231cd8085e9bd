// Package registry reads schemas from a server with Confluent Schema Registry's API. It never registers one.
//
// Start reading at Cache, which gives a decoder the schema of each record. Frame finds a schema's id in a record,
// Lookup fetches a schema with its references, and this file makes the requests.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	requestTimeout = 10 * time.Second
	maxReplyBytes  = 16 << 20
)

// ErrNotFound is wrapped by the error for a schema that the registry says it does not have.
var ErrNotFound = errors.New("has no schema")

// Client is the address and the login of one registry. It keeps no connection open, since schemas are asked for
// seldom.
type Client struct {
	// URL has no credentials and no slash at its end.
	URL            string
	user, password string
	http           *http.Client
}

// New returns a client of the registry at the address, which has a scheme. An empty user means no login.
func New(address, user, password string, tlsConfig *tls.Config) *Client {
	return &Client{URL: address, user: user, password: password, http: &http.Client{
		Timeout:   requestTimeout,
		Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		// The credentials are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *Client) String() string { return "Schema Registry " + c.URL }

// statusError is a reply that is no success, and that may be one later.
type statusError struct {
	path   string
	status int
	// retryAfter is how long the registry asks to be left alone, or zero.
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answers %s", e.path, statusText(e.status))
}

// isTemporary tells an overloaded or absent registry from one that does not serve the request.
func (e *statusError) isTemporary() bool {
	return e.status == http.StatusTooManyRequests || e.status >= http.StatusBadGateway
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
}

// get returns the body of the reply to one request. A retry can mend any error but ErrNotFound and an *engine.Error.
func (c *Client) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, nil)
	if err != nil {
		return nil, engine.Errorf(engine.Invalid, "Cannot ask %s: %w", c, err)
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The wrapper adds the URL, and the errors that users see name the registry already.
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	path, _, _ = strings.Cut(path, "?")
	switch status := response.StatusCode; {
	case len(body) > maxReplyBytes:
		return nil, engine.Errorf(engine.Exhausted, "%s answers %s with over %d MiB", c, path, maxReplyBytes>>20)
	case status == http.StatusOK:
		return body, nil
	case status == http.StatusNotFound && isFromRegistry(body):
		return nil, fmt.Errorf("%s %w at %s", c, ErrNotFound, path)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, engine.Errorf(engine.Denied, "%s refuses the server's credentials: %s at %s",
			c, statusText(status), path)
	}
	return nil, &statusError{path: path, status: response.StatusCode, retryAfter: retryAfter(response.Header)}
}

// isFromRegistry tells the registry's own answer from that of a proxy which has lost it.
// Any code counts, even zero, since Apicurio does not give Confluent's for everything.
func isFromRegistry(body []byte) bool {
	var failure struct {
		Code *int `json:"error_code"`
	}
	return json.Unmarshal(body, &failure) == nil && failure.Code != nil
}

// retryAfter reads the header Retry-After, which has seconds or a date. It returns zero if there is none.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

// isDenied reports whether the registry has refused a request for its credentials.
func isDenied(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Class == engine.Denied
}
