// Package duckdb is the embedded engine: tables and files in DuckDB, and Kafka topics that DuckDB
// evaluates in micro-batches. It needs cgo.
package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

type configuration struct {
	AllowedDirectories []string                        `yaml:"allowed_directories"`
	KafkaClusters      map[string]clusterConfiguration `yaml:"kafka_clusters"`
	// A zero Memory is half of the machine's or the container's.
	Memory       bytesize.Bytes `yaml:"memory"`
	TempSpace    bytesize.Bytes `yaml:"temp_space"`
	Threads      int            `yaml:"threads"`
	KafkaMemory  bytesize.Bytes `yaml:"kafka_memory"`
	LookupMemory bytesize.Bytes `yaml:"lookup_memory"`
	Sharing      sharing        `yaml:",inline"`
}

// sharing says who gets the same database.
type sharing struct {
	ShareLevel string `yaml:"share_level"`
	// ShareGroups, unless it is nil, are the only groups that have a database, in order of preference.
	ShareGroups []string `yaml:"share_groups"`
	// A zero MaxInstances is the default.
	MaxInstances int           `yaml:"max_instances"`
	IdleTimeout  time.Duration `yaml:"instance_idle_timeout"`
}

const (
	leastMemory      bytesize.Bytes = 64 << 20
	defaultInstances                = 16
)

func (c sharing) check(memory bytesize.Bytes) (err error) {
	switch {
	case !slices.Contains([]string{serverLevel, groupLevel, userLevel, connectionLevel}, c.ShareLevel):
		err = fmt.Errorf("share_level: want server, group, user or connection, not %q", c.ShareLevel)
	case c.ShareGroups != nil && c.ShareLevel != groupLevel:
		err = errors.New("share_groups: is for the share_level group")
	case c.MaxInstances < 0 || c.MaxInstances > 0 && c.ShareLevel == serverLevel:
		err = errors.New("max_instances: must be positive, and needs another share_level than server")
	case c.IdleTimeout < 0:
		err = errors.New("instance_idle_timeout: must not be negative")
	case memory != 0:
		_, err = c.instancesIn(memory)
	}
	return err
}

func (c sharing) instancesIn(memory bytesize.Bytes) (int, error) {
	fitting := max(int(memory/leastMemory), 1)
	if c.MaxInstances > fitting {
		return 0, fmt.Errorf("max_instances: each needs %s of memory, which is enough for %d", leastMemory, fitting)
	}
	return cmp.Or(c.MaxInstances, min(fitting, defaultInstances)), nil
}

// Factory is the engine.Factory of the embedded engine.
func Factory(spec engine.Spec) (engine.Starter, error) {
	// GOMAXPROCS follows a container's CPU limit.
	c := configuration{TempSpace: 16 << 30, Threads: runtime.GOMAXPROCS(0), KafkaMemory: 128 << 20, LookupMemory: 256 << 20}
	c.Sharing = sharing{ShareLevel: serverLevel, IdleTimeout: 10 * time.Minute}
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	switch {
	case c.Memory != 0 && c.Memory < leastMemory:
		return nil, errors.New("memory: must be at least 64MiB")
	case c.Threads < 1:
		return nil, errors.New("threads: must be at least 1")
	case c.KafkaMemory < 1<<20:
		return nil, errors.New("kafka_memory: must be at least 1MiB")
	}
	c.Sharing.ShareLevel = strings.ToLower(c.Sharing.ShareLevel)
	if err := c.Sharing.check(c.Memory); err != nil {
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
	s := site{logger: spec.Logger, directories: directories, clusters: clusters, threads: c.Threads, memory: c.Memory, tempSpace: c.TempSpace}
	return func(ctx context.Context) (engine.Engine, error) { return startAt(ctx, spec, s, c.Sharing) }, nil
}

func startAt(ctx context.Context, spec engine.Spec, s site, c sharing) (started engine.Engine, err error) {
	if s.stateDir, err = filepath.Abs(spec.StateDir); err != nil {
		return nil, err
	}
	s.private = &privatePaths{stateDir: s.stateDir, allowed: s.directories, list: spec.Private}
	// A crash leaves these behind.
	if err := os.RemoveAll(filepath.Join(s.stateDir, connectionLevel)); err != nil {
		return nil, err
	}
	if c.ShareLevel == serverLevel {
		started, err = start(ctx, s)
	} else {
		started, err = startTenants(ctx, s, c)
	}
	if err != nil {
		return nil, err
	}
	return started, nil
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
