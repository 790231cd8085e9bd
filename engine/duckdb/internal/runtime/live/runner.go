package live

import (
	"context"
	"strconv"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
)

// runner runs the same few statements again and again, and has DuckDB parse each only once.
type runner struct {
	conn     *duck.Conn
	prepared map[string]*duck.Statement
}

func newRunner(conn *duck.Conn) *runner {
	return &runner{conn: conn, prepared: map[string]*duck.Statement{}}
}

// prepare returns the statement for some SQL, which stays the runner's.
func (r *runner) prepare(ctx context.Context, sql string) (*duck.Statement, error) {
	if statement, ok := r.prepared[sql]; ok {
		return statement, nil
	}
	statement, err := r.conn.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	r.prepared[sql] = statement
	return statement, nil
}

// run runs a statement that writes, and returns the number of rows that it has changed.
func (r *runner) run(ctx context.Context, sql string) (changed int64, _ error) {
	statement, err := r.prepare(ctx, sql)
	if err != nil {
		return 0, err
	}
	rows, err := statement.Run(ctx)
	if err != nil {
		return 0, err
	}
	return rows.Finish(ctx)
}

// runOnce is run for SQL that does not come again.
func (r *runner) runOnce(ctx context.Context, sql string) (changed int64, _ error) {
	statement, err := r.conn.Prepare(ctx, sql)
	if err != nil {
		return 0, err
	}
	rows, err := statement.RunOnce(ctx)
	if err != nil {
		return 0, err
	}
	return rows.Finish(ctx)
}

// number runs a query that gives one BIGINT.
func (r *runner) number(ctx context.Context, sql string) (int64, error) {
	rows, err := r.conn.Strings(ctx, sql)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

// close frees the statements, and drops some temporary tables.
func (r *runner) close(ctx context.Context, tables ...string) {
	for _, statement := range r.prepared {
		statement.Close()
	}
	clear(r.prepared)
	for _, table := range tables {
		// This fails only in an aborted transaction or an invalid database. The table then goes with its connection.
		_ = r.conn.Exec(ctx, "DROP TABLE IF EXISTS "+table)
	}
}
