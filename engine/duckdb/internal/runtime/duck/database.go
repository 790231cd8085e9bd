// Package duck is a thin layer over DuckDB's C API: streaming results as Arrow, interrupts by context,
// and one table function that Go feeds. It is the only package that knows the bindings.
package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// Database is an open DuckDB instance.
type Database struct {
	handle bindings.Database
	// conns finds a *Conn by DuckDB's connection id, for the table function.
	conns sync.Map
}

// Open opens or creates the file at path.
func Open(path string, settings map[string]string) (*Database, error) {
	var config bindings.Config
	if bindings.CreateConfig(&config) != bindings.StateSuccess {
		return nil, errors.New("could not create a DuckDB configuration")
	}
	defer bindings.DestroyConfig(&config)
	for name, value := range settings {
		if bindings.SetConfig(config, name, value) != bindings.StateSuccess {
			return nil, fmt.Errorf("DuckDB refused the setting %s=%s", name, value)
		}
	}
	db := &Database{}
	var message string
	if bindings.OpenExt(path, &db.handle, config, &message) != bindings.StateSuccess {
		return nil, errors.New(message)
	}
	return db, nil
}

// Close must follow the Close of every connection.
func (db *Database) Close() { bindings.Close(&db.handle) }

// Conn is a connection. It runs one statement at a time, and that one's Rows must be closed before the next.
type Conn struct {
	db     *Database
	handle bindings.Connection
	id     uint64
	feed   feed
}

// Connect opens a connection.
func (db *Database) Connect() (*Conn, error) {
	c := &Conn{db: db}
	if bindings.Connect(db.handle, &c.handle) != bindings.StateSuccess {
		return nil, errors.New("could not connect to DuckDB")
	}
	var client bindings.ClientContext
	bindings.ConnectionGetClientContext(c.handle, &client)
	c.id = connectionID(client)
	db.conns.Store(c.id, c)
	return c, nil
}

func connectionID(client bindings.ClientContext) uint64 {
	defer bindings.DestroyClientContext(&client)
	return uint64(bindings.ClientContextGetConnectionId(client))
}

// Close rolls back an open transaction.
func (c *Conn) Close() {
	bindings.Disconnect(&c.handle)
	c.db.conns.Delete(c.id)
}

// PercentDone may be called while another goroutine runs a statement. It is negative where DuckDB cannot tell.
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
		} else if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			row := make([]string, batch.NumCols())
			for j, values := range batch.Columns() {
				if values.IsValid(i) {
					// The text would otherwise point into the batch.
					row[j] = strings.Clone(values.ValueStr(i))
				}
			}
			table = append(table, row)
		}
		batch.Release()
	}
}
