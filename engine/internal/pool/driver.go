package pool

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

// Driver is what an engine knows about its kind of backend. A pool has one.
type Driver interface {
	// NewConnector starts the state of a user's session, without calling any backend.
	NewConnector(info engine.SessionInfo) (Connector, error)
	// Probe checks that a backend answers.
	Probe(ctx context.Context, backend string) error
	// Close drops what is kept for later calls. After a reload, sessions that were open go on using the driver.
	Close()
}

// Connector opens one user's session on a backend, and holds the part of that session which outlives a backend.
// Connect and Reconnect are never called at the same time.
type Connector interface {
	// Connect opens the session for the first time.
	Connect(ctx context.Context, backend string) (BackendSession, error)
	// Reconnect opens the session again after it was lost, as close to what it was as it can.
	Reconnect(ctx context.Context, backend string) (BackendSession, LostState, error)
	// HasOrphanedJobs reports whether work outlives a lost backend session, for Reconnect to stop.
	// The pool then reconnects without waiting for a statement.
	HasOrphanedJobs() bool
}

// BackendSession is a user's session on one backend.
// It ends with Close or Abandon, when no call is in progress and no result is open.
type BackendSession interface {
	engine.Session
	engine.Catalog
	engine.FunctionCatalog
	engine.KeyCatalog
	// Ping checks that the session still works. If it does after a ConnectionError, only that one call has failed.
	Ping(ctx context.Context) error
	// Abandon frees a backend session that is lost, without waiting long. The user's session goes on.
	Abandon()
}

// LostState says how a session differs from what it was before it reconnected.
type LostState struct {
	// Notes go to the log of the next statement.
	Notes []string
	// Unrestored are settings or a database that the new backend refused. Without them the next statement
	// could do something other than what was meant, so it is refused.
	Unrestored []string
}

// InitialDatabase returns the catalog and the database in which a session starts.
// It splits a database of the form catalog.name or catalog/name, since Hive's JDBC URL has no place for a catalog.
func InitialDatabase(info engine.SessionInfo) (catalog, database string) {
	separator := strings.IndexAny(info.Database, "./")
	if separator < 0 || info.Catalog != "" {
		return info.Catalog, info.Database
	}
	return info.Database[:separator], info.Database[separator+1:]
}

// InternalRequest returns the request for a statement that no client has sent. Its log and progress go nowhere.
func InternalRequest(sql string, settings map[string]string) engine.Request {
	return engine.Request{SQL: sql, Settings: settings, Log: DiscardLog, Progress: func(engine.Progress) {}}
}

// DiscardLog is the log of a call that no client hears of.
func DiscardLog(string) {}
