// Package duck is a thin layer over DuckDB's C API: streaming results as Arrow, interrupts by context,
// and one table function that Go feeds. It is the only package that knows the bindings.
//
// A query goes from [Open] to [Database.Connect], [Conn.Prepare], [Statement.Run] and [Rows.Next]; read them in that
// order. For the rows that go the other way, from Go into DuckDB, start with [Conn.RegisterSource].
package duck

import (
	"errors"
	"fmt"
	"sync"

	bindings "github.com/duckdb/duckdb-go-bindings"
)

// Database is an open DuckDB instance.
type Database struct {
	handle bindings.Database
	// conns maps DuckDB's id of each open connection to its *Conn, by which the table function finds its feed.
	conns sync.Map
}

// Open opens or creates the database file at path, with the given DuckDB settings. An empty path is in memory.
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

// Close closes the database. Every connection must have been closed before.
func (db *Database) Close() { bindings.Close(&db.handle) }
