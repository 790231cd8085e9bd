// Package flink is the engine for Apache Flink, through the REST API of its SQL Gateway.
//
// In this package "the gateway" is Flink's, not Tailgate. Start with [Factory]. execute.go follows a statement,
// operation.go has the calls for one, and connector.go opens a session again after its gateway is lost.
package flink

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
)

// Factory is the engine.Factory of the type flink.
func Factory(spec engine.Spec) (engine.Starter, error) {
	c := rest.DefaultConfig()
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	if _, err := flinkOptions(c.Properties); err != nil {
		return nil, fmt.Errorf("properties: %w", err)
	}
	shared, err := rest.NewDriver(c, rest.UTF8, spec.Logger)
	if err != nil {
		return nil, err
	}
	d := &driver{Driver: shared}
	return func(context.Context) (engine.Engine, error) { return pool.New(spec, d.PoolConfig(), d), nil }, nil
}

// driver is the pool.Driver for Flink's SQL Gateways.
type driver struct{ rest.Driver }

// Probe checks that the backend is a gateway. A job manager's port, which is easily given by mistake, lacks this path.
func (d *driver) Probe(ctx context.Context, backend string) error {
	return d.call(ctx, http.MethodGet, backend+apiVersion+"/info", nil, &struct{}{})
}
