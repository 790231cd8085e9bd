package session

import (
	"log/slog"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/sessions/hooks"
)

// Options configure a Manager. Engines, DefaultEngine and Budget are required. A zero duration turns its timeout off.
type Options struct {
	// Engines are keyed by name. The caller closes them after the Manager.
	Engines map[string]engine.Engine
	// DefaultEngine is where sessions start. UserEngines replaces it for the users that it names.
	DefaultEngine string
	UserEngines   map[string]string

	// Budget bounds the memory and disk of all results. The caller closes it after the Manager.
	Budget *fetch.Budget
	Limits Limits

	// These are the defaults of tailgate.dialect, tailgate.fetch.timeout, tailgate.result.max_rows
	// and tailgate.result.rewind, which each session may change.
	Dialect      engine.Dialect
	FetchTimeout time.Duration
	RowCap       int64
	Rewind       int64

	// SessionIdleTimeout and OperationIdleTimeout close what no client has used for so long.
	SessionIdleTimeout   time.Duration
	OperationIdleTimeout time.Duration
	// DisconnectedTimeout replaces SessionIdleTimeout while no connection that has used the session is open.
	DisconnectedTimeout time.Duration

	// Logger defaults to slog.Default().
	Logger *slog.Logger

	// Gateway is set by package gateway, for its access rules, audit log and metrics.
	// Other programs leave it out.
	Gateway hooks.Sealed
}

// Limits say what is admitted. The zero value admits all that the budget has room for.
//
// A statement counts as a query from before it runs until its engine has let go of it.
// It counts as a stream instead once it turns out to be endless, has waited a second for its client,
// or has been giving rows for a minute.
type Limits struct {
	// Server is for all users together, User for each one, and Engines for each engine by its name.
	Server, User Counts
	Engines      map[string]Counts
	// OperationsPerSession counts handles. Zero is no limit.
	OperationsPerSession int
	// Queue is how many operations may wait to be admitted. With zero, one that does not fit is refused at once.
	Queue int
	// QueueTimeout is how long an operation may wait. Zero is for ever.
	QueueTimeout time.Duration
	// PlanningMemory is how many bytes large statements may take to plan, on all embedded databases together.
	// Nil leaves only the budget that each database has.
	PlanningMemory *int64
}

// Counts limit what may be open at once. Nil is no limit.
type Counts struct {
	Sessions, Queries, Streams *int
}
