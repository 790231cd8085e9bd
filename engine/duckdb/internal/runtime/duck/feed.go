package duck

import (
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// Feed sets where this connection's scans of the table function get their rows.
func (c *Conn) Feed(open OpenScan) {
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	c.feed.open = open
}

// feed is what a connection shares with the callbacks.
type feed struct {
	mu    sync.Mutex
	open  OpenScan
	bound []string
	err   error
	// described lasts until the next Prepare, since a stream's statement is bound again for every batch.
	described map[string]description
}

type description struct {
	fields  []column.Field
	isTable bool
}

func (f *feed) describe(argument string, describe Describe) (d description, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.described == nil {
		f.described = map[string]description{}
	}
	d, known := f.described[argument]
	if !known {
		if d.fields, d.isTable, err = describe(argument); err != nil {
			return d, err
		}
	}
	f.described[argument], f.bound = d, append(f.bound, argument)
	return d, nil
}

func (f *feed) forgetDescriptions() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.described = nil
}

// reset forgets the last statement, and returns the arguments that it bound.
func (f *feed) reset() (bound []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	bound, f.bound, f.err = f.bound, nil, nil
	return bound
}

func (f *feed) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// guard reports an error or a panic of call to DuckDB, since a panic must not unwind through C.
func (f *feed) guard(report func(message string), call func() error) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = engine.Errorf(engine.Internal, "The stream failed with a panic: %v", cause)
		}
		if err != nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.err = err
			report(err.Error())
		}
	}()
	err = call()
}
