package runtime

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// rowFilter tells the reader of a topic's tail which rows meet the query's conditions.
// It asks DuckDB on a connection of its own, since the query's is in the middle of the scan that wants to know.
type rowFilter struct {
	held       *heldConnection
	definition string
	// condition is a seek.Wanted's.
	condition string
	// conn is nil until it is needed.
	conn *connection
}

// keeps is stream.Env.Keeps. After an error it marks no row, and the reader goes further back than it must.
// If the rows themselves are at fault, the query meets the same error and reports it.
func (f *rowFilter) keeps(ctx context.Context, rows *column.Vector) []bool {
	if f.condition == "" {
		return slices.Repeat([]bool{true}, rows.Len())
	}
	kept, err := f.evaluate(ctx, rows)
	if err != nil {
		return nil
	}
	return kept
}

func (f *rowFilter) evaluate(ctx context.Context, rows *column.Vector) (kept []bool, err error) {
	if f.conn == nil {
		f.conn, err = f.held.session.db.connect(ctx, f.held.session.user)
		if err != nil {
			return nil, err
		}
	}
	sql := "SELECT (" + f.condition + ") IS TRUE FROM " + StreamFunction + "(" + sqltext.QuoteString(f.definition) + ")"
	err = f.conn.use(ctx, connectionState{timeZone: f.held.state.timeZone}, func() error {
		f.conn.Feed(func(string) (duck.Scan, error) { return scanOf(rows), nil })
		return forEachBatch(ctx, f.conn.Conn, sql, func(batch arrow.RecordBatch) {
			marks := batch.Column(0).(*array.Boolean)
			for row := range marks.Len() {
				kept = append(kept, marks.Value(row))
			}
		})
	})
	return kept, err
}

// Close closes the connection.
func (f *rowFilter) Close() {
	if f.conn != nil {
		f.conn.close()
	}
}

// forEachBatch runs a statement to its end, and lends each batch of its result to visit.
func forEachBatch(ctx context.Context, conn *duck.Conn, sql string, visit func(arrow.RecordBatch)) error {
	statement, err := conn.Prepare(ctx, sql)
	if err != nil {
		return err
	}
	rows, err := statement.RunOnce(ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(batch)
		batch.Release()
	}
}
