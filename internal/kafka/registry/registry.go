// Package registry reads Avro schemas from a server with Confluent Schema Registry's API. It never registers one.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	timeout       = 10 * time.Second
	maxReplyBytes = 16 << 20
	maxReferences = 200
)

// ErrNotFound is wrapped by the error for a schema that is missing or is no use. A retry can mend any other that is not an *engine.Error.
var ErrNotFound = errors.New("has no usable Avro schema")

// Client keeps no connection open, since schemas are asked for seldom.
type Client struct {
	// URL has no credentials and no slash at its end.
	URL            string
	user, password string
	http           *http.Client
}

// New takes an empty user for no login.
func New(address, user, password string, tlsConfig *tls.Config) *Client {
	return &Client{URL: address, user: user, password: password, http: &http.Client{
		Timeout:   timeout,
		Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		// The credentials are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *Client) String() string { return "Schema Registry " + c.URL }

// Schema is a parsed schema with its id.
type Schema struct {
	*avro.Schema
	ID uint32
}

type entry struct {
	ID         uint32 `json:"id"`
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
}

// ByID returns the schema that a message names.
func (c *Client) ByID(ctx context.Context, id uint32) (Schema, error) {
	schema, err := (&loader{Client: c}).load(ctx, fmt.Sprint("/schemas/ids/", id))
	schema.ID = id
	return schema, err
}

// Latest returns a subject's newest schema.
func (c *Client) Latest(ctx context.Context, subject string) (Schema, error) {
	return (&loader{Client: c}).load(ctx, versionPath(subject, "latest"))
}

func versionPath(subject, version string) string {
	return "/subjects/" + url.PathEscape(subject) + "/versions/" + version
}

// loader parses a schema after those that it refers to.
type loader struct {
	*Client
	types avro.SchemaCache
	seen  []string
}

func (l *loader) load(ctx context.Context, path string) (Schema, error) {
	l.seen = append(l.seen, path)
	found, err := l.get(ctx, path)
	if err != nil {
		return Schema{}, err
	} else if found.Type != "" && found.Type != "AVRO" || len(l.seen) > maxReferences {
		return Schema{}, fmt.Errorf("%s %w at %s: it is %.20s, or refers to over %d others", l, ErrNotFound, path, cmp.Or(found.Type, "AVRO"), maxReferences)
	}
	for _, reference := range found.References {
		if path := versionPath(reference.Subject, strconv.Itoa(reference.Version)); !slices.Contains(l.seen, path) {
			if _, err := l.load(ctx, path); err != nil {
				return Schema{}, err
			}
		}
	}
	parsed, err := l.types.Parse(found.Schema)
	if err != nil {
		return Schema{}, fmt.Errorf("%s %w at %s: %w", l, ErrNotFound, path, err)
	}
	return Schema{parsed, found.ID}, nil
}

func (c *Client) get(ctx context.Context, path string) (found entry, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, http.NoBody)
	if err != nil {
		return found, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return found, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return found, json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&found)
	case http.StatusNotFound:
		if isOwnNotFound(response.Body) {
			return found, fmt.Errorf("%s %w at %s", c, ErrNotFound, path)
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		return found, engine.Errorf(engine.Denied, "%s refuses the server's credentials: %s", c, response.Status)
	}
	return found, fmt.Errorf("%s answers %s", path, response.Status)
}

// isOwnNotFound tells the registry's answer from that of a proxy which has lost it.
// Any code counts, since Apicurio does not give Confluent's for everything.
func isOwnNotFound(body io.Reader) bool {
	var failure struct {
		Code *int `json:"error_code"`
	}
	return json.NewDecoder(io.LimitReader(body, maxReplyBytes)).Decode(&failure) == nil && failure.Code != nil
}
