package duckdb

import (
	"context"
	"errors"
	"io"
	"math"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/util"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const defaultSpoolLimit = 1 << 30

// cursor is a result that is open on a connection. When another statement needs that connection,
// the rest of the result moves to a file, and its reader notices nothing.
type cursor struct {
	engine *embedded
	// ctx is the owning statement's, and ends before close is called.
	ctx  context.Context
	turn await.Turn

	// rows is nil once DuckDB has given its last batch, and end then says how it ended.
	rows *duck.Rows
	end  error
	// spool comes before rows. It has a file for each attempt to vacate.
	spool        []*spoolFile
	spooledBytes int64
}

// openCursor needs the connection's turn.
func (l *lease) openCursor(ctx context.Context, rows *duck.Rows) *cursor {
	l.conn.open = &cursor{engine: l.session.engine, ctx: ctx, turn: await.NewTurn(), rows: rows}
	return l.conn.open
}

func (c *cursor) next() (arrow.RecordBatch, error) {
	if err := c.turn.Lock(c.ctx); err != nil {
		return nil, err
	}
	defer c.turn.Unlock()
	for len(c.spool) > 0 {
		if batch, err := c.spool[0].next(); batch != nil || err != nil {
			return batch, err
		}
		c.spool[0].close()
		c.spool = c.spool[1:]
	}
	return c.nextFromDuckDB()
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

func (c *cursor) finish(end error) {
	if c.rows != nil {
		c.rows.Close()
	}
	c.rows, c.end = nil, end
}

// vacate frees the connection. If it cannot, the result stays whole and open.
func (c *cursor) vacate(ctx context.Context) error {
	if err := c.turn.Lock(ctx); err != nil {
		return err
	}
	if c.rows == nil {
		c.turn.Unlock()
		return nil
	}
	// Interrupting a slow batch would kill the open result, so a cancelled caller leaves it to finish.
	// The goroutine keeps the turn, which close waits for.
	spooled := make(chan error, 1)
	go func() {
		defer c.turn.Unlock()
		defer func() {
			if cause := recover(); cause != nil {
				c.finish(engine.Errorf(engine.Internal, "Moving the result to disk failed with a panic: %v", cause))
				spooled <- nil
			}
		}()
		spooled <- c.spoolRest(ctx)
	}()
	select {
	case err := <-spooled:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *cursor) spoolRest(ctx context.Context) error {
	file, err := newSpoolFile(c.engine.stateDir, c.rows.Schema())
	if err != nil {
		return engine.Errorf(engine.Exhausted, "Cannot move this session's open result to disk: %w", err)
	}
	c.spool = append(c.spool, file)
	for c.rows != nil && ctx.Err() == nil && c.spooledBytes < c.engine.spoolLimit {
		if batch, err := c.nextFromDuckDB(); err == nil {
			c.spooledBytes += util.TotalRecordSize(batch)
			if err := file.write(batch); err != nil {
				c.finish(engine.Errorf(engine.Exhausted, "Cannot move the result to disk: %w", err))
			}
		}
	}
	switch {
	case c.rows == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return engine.Errorf(engine.Exhausted, "This session has a transaction or a temporary object, so its statements share one connection, "+
		"and its open result is too large to move aside (over %d MiB). Close that result first", c.engine.spoolLimit>>20)
}

func (c *cursor) close() {
	_ = c.turn.Lock(context.Background()) // The holder's work ends with c.ctx.
	defer c.turn.Unlock()
	c.finish(io.EOF)
	for _, file := range c.spool {
		file.close()
	}
	c.spool = nil
}

// spoolFile is written once and then read once. It has no name, so a crash leaves nothing behind.
type spoolFile struct {
	file   *os.File
	writer *ipc.Writer
	reader *ipc.Reader
	unread int
}

func newSpoolFile(directory string, schema *arrow.Schema) (*spoolFile, error) {
	file, err := os.CreateTemp(directory, "spool")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &spoolFile{file: file, writer: ipc.NewWriter(file, ipc.WithSchema(schema))}, nil
}

func (f *spoolFile) write(batch arrow.RecordBatch) error {
	defer batch.Release()
	err := f.writer.Write(batch)
	if err == nil {
		f.unread++
	}
	return err
}

// next returns nil at the end.
func (f *spoolFile) next() (batch arrow.RecordBatch, err error) {
	if f.unread == 0 {
		return nil, nil
	}
	if f.reader == nil {
		f.reader, err = ipc.NewReader(io.NewSectionReader(f.file, 0, math.MaxInt64))
	}
	if err == nil {
		batch, err = f.reader.Read()
	}
	if err != nil {
		return nil, engine.Errorf(engine.Internal, "Cannot read the result back from disk: %w", err)
	}
	f.unread--
	batch.Retain()
	return batch, nil
}

func (f *spoolFile) close() {
	if f.reader != nil {
		f.reader.Release()
	}
	_ = f.writer.Close()
	_ = f.file.Close()
}
