package runtime

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/flow/spill"
)

// cursor is a result that is open on a connection. When another statement needs that connection,
// the rest of the result moves to a file, and its reader notices nothing.
type cursor struct {
	db   *Database
	conn *duck.Conn
	// ctx is the owning statement's, and ends before close is called.
	ctx context.Context

	// mu guards the rest.
	mu await.Mutex
	// spilled has the batches that come before those of rows. It is nil until the connection is needed.
	spilled *spill.Queue
	// rows is nil once DuckDB has given its last batch, and end then says how the result ended.
	rows *duck.Rows
	end  error
}

// openCursor makes rows the connection's open result. The connection must be locked.
func (h *heldConnection) openCursor(ctx context.Context, rows *duck.Rows) *cursor {
	h.conn.open = &cursor{db: h.session.db, conn: h.conn.Conn, ctx: ctx, mu: await.NewMutex(), rows: rows}
	return h.conn.open
}

// next returns the next batch, or io.EOF.
func (c *cursor) next() (arrow.RecordBatch, error) {
	if err := c.mu.Lock(c.ctx); err != nil {
		return nil, err
	}
	defer c.mu.Unlock()
	if c.spilled == nil {
		return c.nextFromDuckDB()
	}
	batch, err := c.spilled.Pop()
	if eof.Is(err) {
		return c.nextFromDuckDB()
	}
	if err != nil {
		return nil, engine.Errorf(engine.Internal, "Cannot read the result back from disk: %w", err)
	}
	return batch, nil
}

func (c *cursor) nextFromDuckDB() (arrow.RecordBatch, error) {
	if c.rows == nil {
		return nil, c.end
	}
	batch, err := c.rows.Next(c.ctx)
	if err != nil {
		c.finish(err)
	}
	return batch, err
}

// finish frees the connection. The reader gets end after the batches that are on disk.
func (c *cursor) finish(end error) {
	if c.rows != nil {
		c.rows.Close()
		c.conn.EndGuard()
	}
	c.rows = nil
	c.end = end
}

// moveToDisk frees the connection for another statement, whose context ctx is.
// If it fails, the result stays whole and open.
func (c *cursor) moveToDisk(ctx context.Context) error {
	if err := c.mu.Lock(ctx); err != nil {
		return err
	}
	if c.rows == nil {
		c.mu.Unlock()
		return nil
	}
	// Interrupting a slow batch would kill the open result, so a cancelled caller leaves that batch to finish.
	// The goroutine keeps c.mu, which close waits for.
	done := make(chan error, 1)
	go func() {
		defer c.mu.Unlock()
		err := panics.Catch(func() error { return c.spillRest(ctx) })
		if caught, ok := errors.AsType[*panics.Error](err); ok {
			// That is the open result's failure. The connection is free all the same.
			c.finish(engine.Errorf(engine.Internal, "Moving the result to disk failed with a panic: %v", caught.Value))
			err = nil
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// spillRest writes batches to disk until the result ends. It returns an error if it had to stop before that.
func (c *cursor) spillRest(ctx context.Context) error {
	if c.spilled == nil {
		queue, err := spill.NewQueue(c.db.config.Directory, c.db.SpillLimit)
		if err != nil {
			return engine.Errorf(engine.Exhausted, "Cannot move this session's open result to disk: %w", err)
		}
		c.spilled = queue
	}
	for c.rows != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if c.spilled.IsFull() {
			return engine.Errorf(engine.Exhausted, "This session has a transaction or a temporary object, "+
				"so its statements share one connection, and its open result is too large to move aside "+
				"(over %d MiB). Close that result first", c.db.SpillLimit>>20)
		}
		if err := c.spilled.CheckDisk(); err != nil {
			return engine.Errorf(engine.Exhausted,
				"Cannot move this session's open result to disk: %w. Close that result first", err)
		}
		c.spillBatch()
	}
	return nil
}

// spillBatch moves one batch to disk. A failure ends the result, and is for its reader to see.
func (c *cursor) spillBatch() {
	batch, err := c.nextFromDuckDB()
	if err != nil {
		return
	}
	defer batch.Release()
	if err := c.spilled.Push(batch); err != nil {
		c.finish(engine.Errorf(engine.Exhausted, "Cannot move the result to disk: %w", err))
	}
}

func (c *cursor) close() {
	// Lock fails only if its context ends. The wait is short, since the holder's work ends with c.ctx.
	_ = c.mu.Lock(context.Background())
	defer c.mu.Unlock()
	c.finish(io.EOF)
	if c.spilled != nil {
		c.spilled.Close()
		c.spilled = nil
	}
}
