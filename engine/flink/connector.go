package flink

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// connector is the pool.Connector of one user's session. It keeps what is needed to open that on another gateway.
type connector struct {
	*driver
	info engine.SessionInfo
	// properties are the options with which the session opens: the configured ones and, over those, the client's.
	properties map[string]string
	replayLog  pool.ReplayLog

	mu sync.Mutex
	// jobs has the IDs of the jobs of the open queries. They go on in the cluster when their gateway dies.
	jobs map[string]bool
	// inStatementSet holds between BEGIN STATEMENT SET and END.
	inStatementSet bool
}

// NewConnector refuses a session that asks for an option which is not supported.
func (d *driver) NewConnector(info engine.SessionInfo) (pool.Connector, error) {
	clientOptions, err := flinkOptions(info.Settings)
	if err != nil {
		return nil, err
	}
	properties, _ := flinkOptions(d.Properties) // The factory has checked them.
	maps.Copy(properties, clientOptions)
	return &connector{driver: d, info: info, properties: properties, jobs: map[string]bool{}}, nil
}

// Connect opens the session in the catalog and the database that the client has named.
func (c *connector) Connect(ctx context.Context, backend string) (pool.BackendSession, error) {
	s, err := c.open(ctx, backend, (*session).useInitialDatabaseLocked)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Reconnect opens the session again, replays its statements, and stops the jobs of the queries that were lost.
func (c *connector) Reconnect(ctx context.Context, backend string) (pool.BackendSession, pool.LostState, error) {
	const heading = "Lost with it, unless their catalog is stored outside the gateway"
	var lost pool.LostState
	s, err := c.open(ctx, backend, func(s *session) (err error) {
		lost, err = c.replayLog.Replay(ctx, heading, s.execLocked)
		return err
	})
	if err != nil {
		return nil, pool.LostState{}, err
	}
	wasInStatementSet := c.setInStatementSet(false)
	if wasInStatementSet {
		lost.Unrestored = append(lost.Unrestored, "the statement set that had been begun")
	}
	// This comes after the settings, which may say which cluster to use.
	lost.Notes = append(lost.Notes, c.stopOrphanedJobs(s)...)
	return s, lost, nil
}

// stopOrphanedJobs stops the lost queries' jobs through a session that nobody else has yet, and returns a note on each.
// That works where the new gateway serves the same cluster as the lost one.
func (c *connector) stopOrphanedJobs(s *session) (notes []string) {
	c.mu.Lock()
	jobs := slices.Sorted(maps.Keys(c.jobs))
	c.mu.Unlock()

	settings := map[string]string{"client.timeout": "5s"}
	for _, job := range jobs {
		outcome := "was stopped."
		if _, err := s.listLocked(s.ctx, "STOP JOB "+sqltext.Flink.QuoteString(job), settings, 0); err != nil {
			outcome = "could not be stopped, and may still run on its cluster: " + err.Error()
		}
		notes = append(notes, "The job "+job+" of a lost query "+outcome)
		c.removeJob(job)
	}
	return notes
}

// HasOrphanedJobs reports whether any query's job has not been seen to end.
func (c *connector) HasOrphanedJobs() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.jobs) > 0
}

func (c *connector) addJob(job string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs[job] = true
}

func (c *connector) removeJob(job string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.jobs, job)
}

// setInStatementSet notes whether a statement set is open, and returns whether one was.
func (c *connector) setInStatementSet(isOpen bool) (wasOpen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasOpen = c.inStatementSet
	c.inStatementSet = isOpen
	return wasOpen
}

// remember notes what a statement that has succeeded has left in the gateway's memory. sql is what was sent.
func (c *connector) remember(statement *dialect.Statement, sql string) {
	if first := statement.First(); first.StartsQuery() || first.StartsWrite() {
		return
	}
	tokens := statement.Tokens()
	if definition, ok := tokens.Definition(); ok {
		c.rememberDefinition(definition, tokens)
		return
	}
	r := tokens.Reader()
	switch {
	case r.Accept("BEGIN"):
		c.setInStatementSet(true)
	case r.Accept("USE", "MODULES"), r.Accept("LOAD", "MODULE"), r.Accept("UNLOAD", "MODULE"):
		c.replayLog.Append("a change to the modules", sql)
	case r.Accept("ALTER", "CATALOG"):
		c.replayLog.Append(catalogSubject(r.Peek().Value), sql)
	case r.Accept("ADD", "JAR"):
		c.replayLog.AddUnreplayable("JAR " + r.Peek().Value)
	}
}

// rememberDefinition is remember for a CREATE or a DROP.
func (c *connector) rememberDefinition(definition sqltext.Definition, statement sqltext.Tokens) {
	switch {
	case definition.Kind == "CATALOG" && definition.Dropped:
		c.replayLog.Forget(catalogSubject(definition.Name))
	case definition.Kind == "CATALOG":
		// A gateway's catalog store is in memory by default, and the current database may be in this catalog.
		r := statement.Reader()
		r.Accept("CREATE", "CATALOG")
		r.Accept("IF", "NOT", "EXISTS")
		sql := "CREATE CATALOG IF NOT EXISTS " + sqltext.Flink.Spell(r.Rest())
		c.replayLog.Append(catalogSubject(definition.Name), sql)
	case definition.Dropped:
		c.replayLog.RemoveUnreplayable(definition.Kind + " " + definition.Name)
	default:
		c.replayLog.AddUnreplayable(definition.Kind + " " + definition.Name)
	}
}

// catalogSubject is the replay log's subject for the statements on a catalog.
func catalogSubject(name string) string { return "the catalog " + name }
