package duckdb

import (
	"context"
	"sync"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// DuckDB returns nothing until this buffer is full or the query has ended. Its default of
// 10 MiB delays the first rows of a selective query, and holds hundreds of MB per result.
const streamingBuffer = "64KB"

// connectionSetUp lacks the user's name at its end. The progress bar is on only for its numbers.
const connectionSetUp = "SET streaming_buffer_size = '" + streamingBuffer + "'; SET enable_progress_bar_print = false; SET enable_progress_bar = true; " +
	"SET VARIABLE " + hivesql.UserVariable + " = "

// connectionState is the part of a session that can be replayed on any connection.
// The zero value asks for no change.
type connectionState struct {
	searchPath, timeZone string
}

var initialState = connectionState{searchPath: sqltext.QuoteName(catalogName, defaultSchema), timeZone: "UTC"}

// connection lets several operations share a DuckDB connection, which has room for one open result.
// Lock order: turn, then the open cursor's.
type connection struct {
	*duck.Conn
	turn await.Turn
	// state and open belong to whoever has the turn.
	state connectionState
	open  *cursor
	// users is guarded by session.mu.
	users int

	discardedMu sync.Mutex
	discarded   []*duck.Statement
}

func (e *embedded) connect(ctx context.Context, user string) (*connection, error) {
	conn, err := e.db.Connect()
	if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, connectionSetUp+sqltext.QuoteString(user)); err != nil {
		conn.Close()
		return nil, err
	}
	return &connection{Conn: conn, turn: await.NewTurn(), state: connectionState{timeZone: initialState.timeZone}}, nil
}

// use runs work with the connection to itself, and in the given state.
func (c *connection) use(ctx context.Context, state connectionState, work func() error) error {
	if err := c.turn.Lock(ctx); err != nil {
		return err
	}
	defer c.turn.Unlock()
	if c.open != nil {
		if err := c.open.vacate(ctx); err != nil {
			return err
		}
		c.open = nil
	}
	c.Feed(nil)
	c.closeDiscarded()
	if err := c.set(ctx, "search_path", &c.state.searchPath, state.searchPath); err != nil {
		return err
	}
	if err := c.set(ctx, "TimeZone", &c.state.timeZone, state.timeZone); err != nil {
		return err
	}
	return work()
}

func (c *connection) set(ctx context.Context, name string, current *string, wanted string) error {
	if wanted == "" || wanted == *current {
		return nil
	}
	if err := c.Exec(ctx, "SET SESSION "+name+" = "+sqltext.QuoteString(wanted)); err != nil {
		return err
	}
	*current = wanted
	return nil
}

func (c *connection) execAll(ctx context.Context, script ...string) error {
	for _, sql := range script {
		if err := c.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// discard closes a statement at the next turn, so that closing a stream never waits for another query.
func (c *connection) discard(statement *duck.Statement) {
	c.discardedMu.Lock()
	defer c.discardedMu.Unlock()
	c.discarded = append(c.discarded, statement)
}

func (c *connection) closeDiscarded() {
	c.discardedMu.Lock()
	defer c.discardedMu.Unlock()
	for _, statement := range c.discarded {
		statement.Close()
	}
	c.discarded = nil
}

func (c *connection) close() {
	c.closeDiscarded()
	c.Close()
}
