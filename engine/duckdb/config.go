// Package duckdb is the embedded engine: tables and files in DuckDB, and Kafka topics that DuckDB
// evaluates in micro-batches. It needs cgo.
package duckdb

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/stream"
)

type configuration struct {
	AllowedDirectories []string `yaml:"allowed_directories"`
	KafkaClusters      map[string]struct {
		Brokers []string `yaml:"brokers"`
	} `yaml:"kafka_clusters"`
}

// Factory is the engine.Factory of the embedded engine.
func Factory(spec engine.Spec) (engine.Starter, error) {
	var c configuration
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	clusters, err := c.clusters()
	if err != nil {
		return nil, err
	}
	directories, err := c.directories(spec.FilesDir)
	if err != nil {
		return nil, fmt.Errorf("allowed_directories: %w", err)
	}
	return func(ctx context.Context) (engine.Engine, error) { return start(ctx, spec, directories, clusters) }, nil
}

func (c configuration) clusters() (stream.Clusters, error) {
	clusters := stream.Clusters{}
	taken := []string{catalogName, defaultSchema, demoSchema, "main", "temp", "system", "information_schema", "pg_catalog", ""}
	for _, name := range slices.Sorted(maps.Keys(c.KafkaClusters)) {
		if slices.Contains(taken, strings.ToLower(name)) {
			return nil, fmt.Errorf("kafka_clusters: a cluster is a schema, and the name %q is taken", name)
		}
		taken = append(taken, strings.ToLower(name))
		brokers := c.KafkaClusters[name].Brokers
		if len(brokers) == 0 {
			return nil, fmt.Errorf("kafka_clusters.%s.brokers: is empty", name)
		}
		for _, broker := range brokers {
			host, port, _ := net.SplitHostPort(broker)
			if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
				return nil, fmt.Errorf("kafka_clusters.%s.brokers: want HOST:PORT, not %q", name, broker)
			}
		}
		clusters[name] = kafka.Cluster{Name: name, Brokers: brokers}
	}
	return clusters, nil
}

func (c configuration) directories(filesDir string) ([]string, error) {
	filesDir, err := filepath.Abs(filesDir)
	if err != nil || c.AllowedDirectories == nil {
		return []string{filesDir}, err
	}
	var directories []string
	for _, directory := range c.AllowedDirectories {
		absolute, err := filepath.Abs(directory)
		if err != nil {
			return nil, err
		}
		// The gateway creates the files directory later.
		if info, err := os.Stat(directory); absolute != filesDir && (err != nil || !info.IsDir()) {
			return nil, fmt.Errorf("%q is not a directory", directory)
		}
		directories = append(directories, absolute)
	}
	return directories, nil
}
