package duck

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Statement is a prepared statement. DuckDB binds it again on every run.
type Statement struct {
	conn   *Conn
	handle bindings.PreparedStatement
	// Sources has the argument of each call of the table function that binding met, through views too.
	Sources []string
	// Eager makes Run compute the whole result. A streamed query that is closed early rolls back what it wrote.
	Eager bool
}

// Prepare binds one statement. DuckDB expands some, such as PIVOT, into several; all but the last are run here.
func (c *Conn) Prepare(ctx context.Context, sql string) (*Statement, error) {
	c.feed.forgetDescriptions()
	var extracted bindings.ExtractedStatements
	count := bindings.ExtractStatements(c.handle, sql, &extracted)
	defer bindings.DestroyExtracted(&extracted)
	if message := bindings.ExtractStatementsError(extracted); message != "" {
		return nil, c.failure(message)
	}
	for i := range count {
		s := &Statement{conn: c}
		c.feed.reset()
		err := c.interruptible(ctx, func() error {
			if bindings.PrepareExtractedStatement(c.handle, extracted, i, &s.handle) != bindings.StateSuccess {
				return c.failure(bindings.PrepareError(s.handle))
			}
			return nil
		})
		if err != nil {
			s.Close()
			return nil, err
		}
		if s.Sources = c.feed.reset(); i == count-1 {
			return s, nil
		}
		rows, err := s.RunOnce(ctx)
		if err != nil {
			return nil, err
		}
		if _, err := rows.Finish(ctx); err != nil {
			return nil, err
		}
	}
	return &Statement{conn: c}, nil
}

// IsEmpty reports whether DuckDB found nothing to run, as for a PRAGMA that expands to no statement.
func (s *Statement) IsEmpty() bool { return s.handle.Ptr == nil }

// IsQuery reports whether the statement is a SELECT or one of its kin.
func (s *Statement) IsQuery() bool {
	return bindings.PreparedStatementType(s.handle) == bindings.StatementTypeSelect
}

// GarbledColumns returns the names of all columns, and the positions of those whose values DuckDB's Arrow export would change.
func (s *Statement) GarbledColumns() (names []string, garbled []int) {
	count := bindings.PreparedStatementColumnCount(s.handle)
	for i := range count {
		if isGarbled(bindings.PreparedStatementColumnLogicalType(s.handle, i)) {
			garbled = append(garbled, int(i))
		}
	}
	for i := bindings.IdxT(0); garbled != nil && i < count; i++ {
		names = append(names, bindings.PreparedStatementColumnName(s.handle, i))
	}
	return names, garbled
}

// Close is safe to repeat.
func (s *Statement) Close() { bindings.DestroyPrepare(&s.handle) }

// Rows is an open result. DuckDB computes it only as far as Next asks, and a small buffer more.
type Rows struct {
	conn     *Conn
	result   bindings.Result
	exporter *exporter
	isQuery  bool
	// owned is closed with the rows, if it is set.
	owned *Statement
	// running is true until DuckDB has reported the end or a failure.
	open, running bool
	// first is the batch that Prefetch has taken.
	first arrow.RecordBatch
}

// Run starts the statement. A query that is not Eager may not have a row yet when Run returns; anything else has ended.
func (s *Statement) Run(ctx context.Context) (*Rows, error) {
	c := s.conn
	c.feed.reset()
	rows := &Rows{conn: c, isQuery: s.IsQuery()}
	err := c.interruptible(ctx, func() (err error) {
		// Every other entry point of the bindings materialises the whole result first.
		start := bindings.PendingPreparedStreaming
		if s.Eager {
			start = bindings.PendingPrepared
		}
		var pending bindings.PendingResult
		defer bindings.DestroyPending(&pending)
		if start(s.handle, &pending) != bindings.StateSuccess {
			return c.failure(bindings.PendingError(pending))
		}
		rows.open = true
		if bindings.ExecutePending(pending, &rows.result) != bindings.StateSuccess {
			return c.failure(bindings.ResultError(&rows.result))
		}
		rows.running = true
		rows.exporter, err = newExporter(&rows.result)
		return err
	})
	if err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

// RunOnce is Run, except that the statement is closed with the rows, or at once on an error.
func (s *Statement) RunOnce(ctx context.Context) (*Rows, error) {
	rows, err := s.Run(ctx)
	if err != nil {
		s.Close()
		return nil, err
	}
	rows.owned = s
	return rows, nil
}

// Schema describes the rows.
func (r *Rows) Schema() *arrow.Schema { return r.exporter.schema }

// IsResultSet is false where the rows are only DuckDB's count or success flag.
func (r *Rows) IsResultSet() bool {
	// DuckDB takes a SELECT for an update if one of its CTEs writes.
	return r.isQuery || bindings.ResultReturnType(r.result) == bindings.ResultTypeQueryResult
}

// Prefetch waits for the first batch or the end, and keeps that for Next.
func (r *Rows) Prefetch(ctx context.Context) (err error) {
	if r.first, err = r.Next(ctx); eof.Is(err) {
		return nil
	}
	return err
}

// Next returns the next batch, which is never empty, or io.EOF.
func (r *Rows) Next(ctx context.Context) (batch arrow.RecordBatch, err error) {
	if r.first != nil {
		batch, r.first = r.first, nil
		return batch, nil
	}
	if !r.running {
		return nil, io.EOF
	}
	err = r.conn.interruptible(ctx, func() (err error) {
		for batch == nil && err == nil {
			batch, err = r.fetch()
		}
		return err
	})
	return batch, err
}

func (r *Rows) fetch() (arrow.RecordBatch, error) {
	chunk := bindings.FetchChunk(r.result)
	if chunk.Ptr == nil {
		r.running = false
		// No chunk means the end as well as a failure.
		if message := bindings.ResultError(&r.result); message != "" {
			return nil, r.conn.failure(message)
		}
		return nil, io.EOF
	}
	defer bindings.DestroyDataChunk(&chunk)
	if bindings.DataChunkGetSize(chunk) == 0 {
		return nil, nil
	}
	return r.exporter.export(chunk)
}

// Finish reads a result that is no result set to its end, closes it, and returns its update count.
// It is not cancelled with ctx, since the statement may already have taken effect.
func (r *Rows) Finish(ctx context.Context) (changed int64, err error) {
	defer r.Close()
	for {
		batch, err := r.Next(context.WithoutCancel(ctx))
		if eof.Is(err) {
			return changed, nil
		} else if err != nil {
			return 0, err
		}
		if counts, ok := batch.Column(0).(*array.Int64); ok {
			changed += counts.Value(0)
		}
		batch.Release()
	}
}

// Close stops the query and waits for its threads. It is safe to repeat.
func (r *Rows) Close() {
	if r.exporter != nil {
		r.exporter.close()
	}
	if r.first != nil {
		r.first.Release()
		r.first = nil
	}
	if r.open {
		r.open = false
		// Destroying a result waits for its threads, which may be deep in a scan that finds nothing.
		stop := r.conn.interruptSoon()
		bindings.DestroyResult(&r.result)
		stop()
	}
	if r.owned != nil {
		r.owned.Close()
	}
}
