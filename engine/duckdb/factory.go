// Package duckdb is the embedded engine: tables and files in DuckDB, and Kafka topics that DuckDB
// evaluates in micro-batches. It needs cgo. Give [Factory] to the gateway to use it.
//
// This package holds the configuration and the tenants, and joins the three parts under internal: the front end
// (a statement to DuckDB's SQL), the catalog (what is stored) and the runtime (connections, results and streams).
// To read it, start with Execute in session.go, which takes a statement through them in that order.
package duckdb

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
)

// Factory is the engine.Factory of the embedded engine.
func Factory(spec engine.Spec) (engine.Starter, error) {
	c, err := readConfiguration(spec)
	if err != nil {
		return nil, err
	}
	clusters, err := c.clusters()
	if err != nil {
		return nil, err
	}
	allowed, err := c.allowedDirectories(spec.FilesDir)
	if err != nil {
		return nil, fmt.Errorf("allowed_directories: %w", err)
	}
	return func(ctx context.Context) (engine.Engine, error) {
		stateDir, err := filepath.Abs(spec.StateDir)
		if err != nil {
			return nil, err
		}
		return start(ctx, c.Sharing, instanceConfig{
			logger:    spec.Logger,
			stateDir:  stateDir,
			private:   &frontend.PrivatePaths{StateDir: stateDir, AllowedDirectories: allowed, List: spec.Private},
			clusters:  clusters,
			threads:   c.Threads,
			memory:    c.Memory,
			tempSpace: c.TempSpace,
		})
	}, nil
}

// start returns one instance for everybody, or tenants that each get their own.
func start(ctx context.Context, shared sharing, config instanceConfig) (engine.Engine, error) {
	// A crash leaves the databases of single connections behind.
	if err := os.RemoveAll(filepath.Join(config.stateDir, connectionLevel)); err != nil {
		return nil, err
	}
	if shared.ShareLevel != serverLevel {
		return startTenants(ctx, shared, config)
	}
	only, err := openInstance(ctx, config)
	if err != nil {
		return nil, err
	}
	return only, nil
}
