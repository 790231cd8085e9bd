// Package duckdb is the embedded engine: tables and files in DuckDB, and Kafka topics that DuckDB
// evaluates in micro-batches. It needs cgo.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/stream"
	"github.com/tailgate-sql/tailgate/internal/bytesize"
)

type configuration struct {
	AllowedDirectories []string `yaml:"allowed_directories"`
	KafkaClusters      map[string]struct {
		Brokers []string `yaml:"brokers"`
	} `yaml:"kafka_clusters"`
	// A zero Memory is half of the machine's or the container's.
	Memory      bytesize.Bytes `yaml:"memory"`
	TempSpace   bytesize.Bytes `yaml:"temp_space"`
	Threads     int            `yaml:"threads"`
	KafkaMemory bytesize.Bytes `yaml:"kafka_memory"`
}

// Factory is the engine.Factory of the embedded engine.
func Factory(spec engine.Spec) (engine.Starter, error) {
	// GOMAXPROCS follows a container's CPU limit.
	c := configuration{TempSpace: 16 << 30, Threads: runtime.GOMAXPROCS(0), KafkaMemory: 128 << 20}
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	switch {
	case c.Memory != 0 && c.Memory < 64<<20:
		return nil, errors.New("memory: must be at least 64MiB")
	case c.Threads < 1:
		return nil, errors.New("threads: must be at least 1")
	case c.KafkaMemory < 1<<20:
		return nil, errors.New("kafka_memory: must be at least 1MiB")
	}
	clusters, err := c.clusters()
	if err != nil {
		return nil, err
	}
	directories, err := c.directories(spec.FilesDir)
	if err != nil {
		return nil, fmt.Errorf("allowed_directories: %w", err)
	}
	return func(ctx context.Context) (engine.Engine, error) { return start(ctx, spec, c, directories, clusters) }, nil
}

func (c configuration) clusters() (stream.Clusters, error) {
	clusters, memory := stream.Clusters{}, &kafka.Memory{Limit: int64(c.KafkaMemory)}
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
		clusters[name] = kafka.Cluster{Name: name, Brokers: brokers, Memory: memory}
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
