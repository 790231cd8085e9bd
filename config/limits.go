package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/internal/settings/problems"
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
	// PlanningMemory is for the large statements of all embedded databases together. Each also has its own budget.
	PlanningMemory *Bytes `yaml:"planning_memory"`

	// Connections and ConnectionsPerAddress count those that have logged in, and PendingLogins the others.
	// They must be positive. A nil Connections or PendingLogins follows Sessions.
	Connections           *int `yaml:"connections"`
	ConnectionsPerAddress *int `yaml:"connections_per_address"`
	PendingLogins         *int `yaml:"pending_logins"`
	// LoginTimeout is how long a client has to send its login. Zero is for ever.
	LoginTimeout time.Duration `yaml:"login_timeout"`
	// RequestBeforeLogin is the largest request of a client that has not logged in. Zero is 2 MiB.
	RequestBeforeLogin Bytes `yaml:"request_before_login"`
}

// EngineLimits are the counts for one engine.
type EngineLimits struct {
	Sessions *int `yaml:"sessions"`
	Queries  *int `yaml:"queries"`
	Streams  *int `yaml:"streams"`
}

func (l Limits) check(engines []string) error {
	found := problems.List{Prefix: "limits."}
	counts := map[string]*int{
		"sessions":          l.Sessions,
		"sessions_per_user": l.SessionsPerUser,
		"queries":           l.Queries,
		"queries_per_user":  l.QueriesPerUser,
		"streams":           l.Streams,
		"streams_per_user":  l.StreamsPerUser,
		"queue":             &l.Queue,
	}
	choices := strings.Join(engines, ", ")
	for _, name := range slices.Sorted(maps.Keys(l.Engines)) {
		found.Require(slices.Contains(engines, name), "engines: want one of %s, not %q", choices, name)
		counts["engines."+name+".sessions"] = l.Engines[name].Sessions
		counts["engines."+name+".queries"] = l.Engines[name].Queries
		counts["engines."+name+".streams"] = l.Engines[name].Streams
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		found.Require(counts[key] == nil || *counts[key] >= 0, "%s: must not be negative", key)
	}
	found.Require(l.OperationsPerSession >= 1, "operations_per_session: must be at least 1")
	found.Require(l.QueueTimeout >= 0, "queue_timeout: must not be negative")
	found.Add(l.checkConnections())
	return found.Err()
}

func (l Limits) checkConnections() error {
	found := problems.List{Prefix: "limits."}
	isPositive := func(count *int) bool { return count == nil || *count > 0 }
	found.Require(isPositive(l.Connections), "connections: must be at least 1")
	found.Require(isPositive(l.ConnectionsPerAddress), "connections_per_address: must be at least 1")
	found.Require(isPositive(l.PendingLogins), "pending_logins: must be at least 1")
	found.Require(l.LoginTimeout >= 0, "login_timeout: must not be negative")
	size := l.RequestBeforeLogin
	found.Require(size == 0 || 4<<10 <= size && size <= 32<<20, "request_before_login: must be from 4KiB to 32MiB")
	return found.Err()
}
