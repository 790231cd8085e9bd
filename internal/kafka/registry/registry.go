// Package registry reads Avro schemas from a server with Confluent Schema Registry's API. It never registers one.
//
// Start reading at Client. The requests are made by franz-go's package sr. This package bounds the replies, and
// sorts failures into those that a retry can mend and those that it cannot.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	requestTimeout = 10 * time.Second
	maxReplyBytes  = 16 << 20
)

// ErrNotFound is wrapped by the error for a schema that is missing or is of no use.
// A retry can mend any other error that is not an *engine.Error.
var ErrNotFound = errors.New("has no usable Avro schema")

// Client asks one registry for schemas. It keeps no connection open, since schemas are asked for seldom.
type Client struct {
	// URL has no credentials and no slash at its end.
	URL string
	api *sr.Client
}

// New returns a client of the registry at the address, which has a scheme. An empty user means no login.
func New(address, user, password string, tlsConfig *tls.Config) *Client {
	httpClient := &http.Client{
		Timeout:   requestTimeout,
		Transport: boundedTransport{&http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}},
		// The credentials are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// Package sr knows a scheme only in lower case, and would take any other for the name of a host.
	scheme, rest, _ := strings.Cut(address, "://")
	baseURL := strings.ToLower(scheme) + "://" + rest
	options := []sr.ClientOpt{sr.URLs(baseURL), sr.HTTPClient(httpClient), sr.PreReq(acceptPlainJSON)}
	if user != "" {
		options = append(options, sr.BasicAuth(user, password))
	}
	api, _ := sr.NewClient(options...) // It fails only without a URL or an HTTP client, or with DialTLSConfig.
	return &Client{URL: address, api: api}
}

// acceptPlainJSON lets servers answer that do not have Confluent's own media type.
func acceptPlainJSON(request *http.Request) error {
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	return nil
}

// boundedTransport cuts each reply off at maxReplyBytes, since package sr reads all of it into memory.
type boundedTransport struct{ inner http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.inner.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(response.Body, maxReplyBytes), response.Body}
	return response, nil
}

func (c *Client) String() string { return "Schema Registry " + c.URL }

// entry is what we read of the registry's answer about a schema. It stands in for sr.SubjectSchema, which fails to
// decode a type of schema that it does not know. That would look like an outage, and be retried.
type entry struct {
	ID         uint32               `json:"id"`
	Schema     string               `json:"schema"`
	Type       string               `json:"schemaType"`
	References []sr.SchemaReference `json:"references"`
}

// get asks for the schema at a path of the API.
func (c *Client) get(ctx context.Context, path string) (entry, error) {
	var found entry
	err := c.api.Do(ctx, http.MethodGet, path, nil, &found)
	if reply, ok := errors.AsType[*sr.ResponseError](err); ok {
		return entry{}, c.classify(reply, path)
	}
	// Package sr puts the URL before each cause, and the errors that users see name the registry already.
	if cause := errors.Unwrap(err); cause != nil {
		return entry{}, cause
	}
	return found, err
}

// classify returns the error for a reply that is no success.
func (c *Client) classify(reply *sr.ResponseError, path string) error {
	status := strings.TrimSpace(fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode)))
	switch {
	case reply.StatusCode == http.StatusNotFound && isFromRegistry(reply):
		return fmt.Errorf("%s %w at %s", c, ErrNotFound, path)
	case reply.StatusCode == http.StatusUnauthorized, reply.StatusCode == http.StatusForbidden:
		return engine.Errorf(engine.Denied, "%s refuses the server's credentials: %s", c, status)
	}
	return fmt.Errorf("%s answers %s", path, status)
}

// isFromRegistry tells the registry's own answer from that of a proxy which has lost it.
// Any code counts, even zero, since Apicurio does not give Confluent's for everything.
func isFromRegistry(reply *sr.ResponseError) bool {
	var failure struct {
		Code *int `json:"error_code"`
	}
	return json.Unmarshal(reply.Raw, &failure) == nil && failure.Code != nil
}
