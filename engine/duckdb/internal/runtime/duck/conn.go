package duck

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Conn is a connection. It runs one statement at a time, and that one's Rows must be closed before the next.
type Conn struct {
	// ReadOnly says what Begin and Guard do.
	ReadOnly  bool
	isGuarded bool

	db     *Database
	handle bindings.Connection
	id     uint64
	feed   feed
	// predicate is nil until SetPredicate.
	predicate atomic.Pointer[Predicate]
}

// Connect opens a connection.
func (db *Database) Connect() (*Conn, error) {
	c := &Conn{db: db}
	if bindings.Connect(db.handle, &c.handle) != bindings.StateSuccess {
		return nil, errors.New("could not connect to DuckDB")
	}
	var client bindings.ClientContext
	bindings.ConnectionGetClientContext(c.handle, &client)
	defer bindings.DestroyClientContext(&client)
	c.id = uint64(bindings.ClientContextGetConnectionId(client))
	db.conns.Store(c.id, c)
	return c, nil
}

// Close closes the connection, which rolls back an open transaction.
func (c *Conn) Close() {
	bindings.Disconnect(&c.handle)
	c.db.conns.Delete(c.id)
}

// PercentDone returns the progress of the running statement, or a negative number where DuckDB cannot tell.
// It may be called while another goroutine runs that statement.
func (c *Conn) PercentDone() float64 {
	progress := bindings.QueryProgress(c.handle)
	percent, _, _ := bindings.QueryProgressTypeMembers(&progress)
	return percent
}

// Exec runs a statement and discards its rows.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	_, err := c.Strings(ctx, sql)
	return err
}

// Strings runs a statement with a small result, and returns each value as text. NULL is "".
func (c *Conn) Strings(ctx context.Context, sql string) ([][]string, error) {
	statement, err := c.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	rows, err := statement.RunOnce(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var table [][]string
	for {
		batch, err := rows.Next(ctx)
		if eof.Is(err) {
			return table, nil
		}
		if err != nil {
			return nil, err
		}
		for row := range int(batch.NumRows()) {
			table = append(table, rowAsText(batch, row))
		}
		batch.Release()
	}
}

func rowAsText(batch arrow.RecordBatch, row int) []string {
	cells := make([]string, batch.NumCols())
	for i, values := range batch.Columns() {
		if values.IsValid(row) {
			// The text would otherwise point into the batch.
			cells[i] = strings.Clone(values.ValueStr(row))
		}
	}
	return cells
}
