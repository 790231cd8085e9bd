package duck

import (
	"context"

	bindings "github.com/duckdb/duckdb-go-bindings"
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

// Prepare parses and binds one statement.
// DuckDB expands some, such as PIVOT, into several. Prepare then runs all but the last of those.
func (c *Conn) Prepare(ctx context.Context, sql string) (*Statement, error) {
	c.feed.forgetDescriptions()
	var extracted bindings.ExtractedStatements
	count := bindings.ExtractStatements(c.handle, sql, &extracted)
	defer bindings.DestroyExtracted(&extracted)
	if message := bindings.ExtractStatementsError(extracted); message != "" {
		return nil, c.failure(message)
	}
	if count == 0 {
		return &Statement{conn: c}, nil
	}
	last := count - 1
	for i := range last {
		if err := c.runExtracted(ctx, extracted, i); err != nil {
			return nil, err
		}
	}
	return c.prepareExtracted(ctx, extracted, last)
}

// prepareExtracted binds the statement at an index of those that DuckDB has parsed.
func (c *Conn) prepareExtracted(
	ctx context.Context, extracted bindings.ExtractedStatements, index bindings.IdxT,
) (*Statement, error) {
	s := &Statement{conn: c}
	c.feed.reset()
	err := c.interruptible(ctx, func() error {
		if bindings.PrepareExtractedStatement(c.handle, extracted, index, &s.handle) != bindings.StateSuccess {
			return c.failure(bindings.PrepareError(s.handle))
		}
		return nil
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Sources = c.feed.reset()
	return s, nil
}

// runExtracted binds the statement at an index of those that DuckDB has parsed, and runs it to its end.
func (c *Conn) runExtracted(ctx context.Context, extracted bindings.ExtractedStatements, index bindings.IdxT) error {
	statement, err := c.prepareExtracted(ctx, extracted, index)
	if err != nil {
		return err
	}
	rows, err := statement.RunOnce(ctx)
	if err != nil {
		return err
	}
	_, err = rows.Finish(ctx)
	return err
}

// IsEmpty reports whether DuckDB found nothing to run, as for a PRAGMA that expands to no statement.
func (s *Statement) IsEmpty() bool { return s.handle.Ptr == nil }

// IsQuery reports whether the statement is a SELECT or one of its kin.
func (s *Statement) IsQuery() bool {
	return bindings.PreparedStatementType(s.handle) == bindings.StatementTypeSelect
}

// GarbledColumns returns the positions of the columns whose values DuckDB's Arrow export would change.
// If there are any, it also returns the names of all columns.
func (s *Statement) GarbledColumns() (names []string, garbled []int) {
	count := bindings.PreparedStatementColumnCount(s.handle)
	for i := range count {
		if isGarbled(bindings.PreparedStatementColumnLogicalType(s.handle, i)) {
			garbled = append(garbled, int(i))
		}
	}
	if len(garbled) == 0 {
		return nil, nil
	}
	return s.ColumnNames(), garbled
}

// ColumnNames returns the names of the columns that the statement gives.
func (s *Statement) ColumnNames() (names []string) {
	for i := range bindings.PreparedStatementColumnCount(s.handle) {
		names = append(names, bindings.PreparedStatementColumnName(s.handle, i))
	}
	return names
}

// Run starts the statement, and returns its rows, which the caller closes.
// A query that is not Eager may not have a row yet when Run returns. Any other statement has ended.
func (s *Statement) Run(ctx context.Context) (*Rows, error) {
	s.conn.feed.reset()
	rows := &Rows{conn: s.conn, isQuery: s.IsQuery()}
	if err := s.conn.interruptible(ctx, func() error { return s.execute(rows) }); err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

// execute puts the statement's result into rows, which must be closed even if it fails.
func (s *Statement) execute(rows *Rows) (err error) {
	// Every other entry point of the bindings materialises the whole result first.
	start := bindings.PendingPreparedStreaming
	if s.Eager {
		start = bindings.PendingPrepared
	}
	var pending bindings.PendingResult
	defer bindings.DestroyPending(&pending)
	if start(s.handle, &pending) != bindings.StateSuccess {
		return s.conn.failure(bindings.PendingError(pending))
	}
	rows.holdsResult = true
	if bindings.ExecutePending(pending, &rows.result) != bindings.StateSuccess {
		return s.conn.failure(bindings.ResultError(&rows.result))
	}
	rows.running = true
	rows.exporter, err = newExporter(&rows.result)
	return err
}

// RunOnce is Run, except that the statement is closed with the rows, or at once on an error.
func (s *Statement) RunOnce(ctx context.Context) (*Rows, error) {
	rows, err := s.Run(ctx)
	if err != nil {
		s.Close()
		return nil, err
	}
	rows.statement = s
	return rows, nil
}

// Close frees the statement. It is safe to repeat.
func (s *Statement) Close() { bindings.DestroyPrepare(&s.handle) }
