// Package trino is the engine for Trino, through its client protocol.
//
// Start with [Factory]. execute.go turns a statement into Trino's, query.go follows its pages,
// and state.go holds a session, which is a set of HTTP headers.
package trino

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
)

type configuration struct {
	rest.Config `yaml:",inline"`
	// Catalog and Schema are where a session starts whose client names neither.
	Catalog string `yaml:"catalog"`
	Schema  string `yaml:"schema"`
}

func (c *configuration) check() error {
	if err := c.Check(); err != nil {
		return err
	}
	if err := checkHeader("catalog", c.Catalog); err != nil {
		return err
	}
	if err := checkHeader("schema", c.Schema); err != nil {
		return err
	}
	if c.Schema != "" && c.Catalog == "" {
		return errors.New("schema: needs a catalog")
	}
	for key := range c.Properties {
		if err := checkProperty(key); err != nil {
			return fmt.Errorf("properties: %w", err)
		}
	}
	return nil
}

// Factory is the engine.Factory of the type trino.
func Factory(spec engine.Spec) (engine.Starter, error) {
	c := configuration{Config: rest.DefaultConfig()}
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	shared, err := rest.NewDriver(c.Config, rest.Latin1, spec.Logger)
	if err != nil {
		return nil, err
	}
	d := &driver{Driver: shared, defaultCatalog: c.Catalog, defaultSchema: c.Schema}
	return func(context.Context) (engine.Engine, error) { return pool.New(spec, d.PoolConfig(), d), nil }, nil
}

// driver is the pool.Driver for Trino's coordinators.
type driver struct {
	rest.Driver
	defaultCatalog, defaultSchema string
}

// Probe checks that the backend is a coordinator, has started, and takes the engine's login.
func (d *driver) Probe(ctx context.Context, backend string) error {
	reply, err := d.Client.Do(ctx, rest.Request{Method: http.MethodGet, URL: backend + "/v1/info"})
	if err != nil {
		return err
	}
	if reply.Status != http.StatusOK {
		return statusError(reply)
	}
	var info struct {
		Coordinator bool `json:"coordinator"`
		Starting    bool `json:"starting"`
	}
	err = json.Unmarshal(reply.Body, &info)
	if err != nil || !info.Coordinator {
		return notACoordinatorError(reply)
	}
	if info.Starting {
		return &pool.ConnectionError{Cause: errors.New("Trino is still starting")}
	}
	return d.checkLogin(ctx, backend)
}

// checkLogin tries the engine's login by asking about a query that does not exist. Trino gives its info to anybody.
func (d *driver) checkLogin(ctx context.Context, backend string) error {
	if !d.Client.HasLogin() {
		return nil
	}
	reply, err := d.Client.Do(ctx, rest.Request{
		Method: http.MethodGet,
		URL:    backend + "/v1/query/tailgate_probe",
		Header: http.Header{userHeader: {"tailgate"}},
	})
	// A proxy may forbid this path to a login that is good for statements.
	if pool.IsAuthError(err) && reply.Status != http.StatusForbidden {
		return err
	}
	return context.Cause(ctx)
}
