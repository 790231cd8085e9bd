package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Limits say how much is admitted at once. A nil count is no limit, and zero admits none.
type Limits struct {
	Sessions        *int `yaml:"sessions"`
	SessionsPerUser *int `yaml:"sessions_per_user"`
	Queries         *int `yaml:"queries"`
	QueriesPerUser  *int `yaml:"queries_per_user"`
	Streams         *int `yaml:"streams"`
	StreamsPerUser  *int `yaml:"streams_per_user"`
	// Engines is keyed by an engine's name.
	Engines              map[string]EngineLimits `yaml:"engines"`
	OperationsPerSession int                     `yaml:"operations_per_session"`
	// Queue is how many statements may wait, and QueueTimeout for how long. A zero timeout is none.
	Queue        int           `yaml:"queue"`
	QueueTimeout time.Duration `yaml:"queue_timeout"`
}

// EngineLimits are the counts for one engine.
type EngineLimits struct {
	Sessions *int `yaml:"sessions"`
	Queries  *int `yaml:"queries"`
	Streams  *int `yaml:"streams"`
}

func (l Limits) check(engines []string) (problems []error) {
	counts := map[string]*int{
		"sessions": l.Sessions, "sessions_per_user": l.SessionsPerUser, "queries": l.Queries, "queries_per_user": l.QueriesPerUser,
		"streams": l.Streams, "streams_per_user": l.StreamsPerUser, "queue": &l.Queue,
	}
	for _, name := range slices.Sorted(maps.Keys(l.Engines)) {
		if !slices.Contains(engines, name) {
			problems = append(problems, fmt.Errorf("limits.engines: want one of %s, not %q", strings.Join(engines, ", "), name))
		}
		e, path := l.Engines[name], "engines."+name
		counts[path+".sessions"], counts[path+".queries"], counts[path+".streams"] = e.Sessions, e.Queries, e.Streams
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if count := counts[key]; count != nil && *count < 0 {
			problems = append(problems, fmt.Errorf("limits.%s: must not be negative", key))
		}
	}
	if l.OperationsPerSession < 1 {
		problems = append(problems, errors.New("limits.operations_per_session: must be at least 1"))
	}
	if l.QueueTimeout < 0 {
		problems = append(problems, errors.New("limits.queue_timeout: must not be negative"))
	}
	return problems
}
