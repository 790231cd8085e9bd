package duck

import (
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Feed sets where this connection's scans of the table function get their rows.
// The rows for the arguments in tables are a table's, whatever Describe says.
func (c *Conn) Feed(open OpenScan, tables ...string) {
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	c.feed.open = open
	c.feed.tables = tables
}

// feed is what a connection shares with the callbacks of the table function, which run on DuckDB's threads.
type feed struct {
	mu   sync.Mutex
	open OpenScan
	// tables is what was given to Feed.
	tables []string
	// bound has the argument of each call that has been bound since the last reset.
	bound []string
	// err is the last error of a callback since the last reset.
	err error
	// descriptions are by argument. They last until the next Prepare, since a stream's statement is bound again
	// for every batch.
	descriptions map[string]description
}

// description is what a Describe has returned.
type description struct {
	fields  []sqltype.Field
	isTable bool
}

// bind records a call of the table function, and returns the description of its argument.
func (f *feed) bind(argument string, describe Describe) (description, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	described, known := f.descriptions[argument]
	if !known {
		fields, isTable, err := describe(argument)
		if err != nil {
			return description{}, err
		}
		described = description{fields: fields, isTable: isTable}
		if f.descriptions == nil {
			f.descriptions = map[string]description{}
		}
		f.descriptions[argument] = described
	}
	f.bound = append(f.bound, argument)
	described.isTable = described.isTable || slices.Contains(f.tables, argument)
	return described, nil
}

// openScan starts a scan with what was given to Feed, which runs without the lock.
func (f *feed) openScan(argument string) (Scan, error) {
	f.mu.Lock()
	open := f.open
	f.mu.Unlock()
	if open == nil {
		return nil, engine.Errorf(engine.Unsupported, "A stream cannot be read here")
	}
	return open(argument)
}

func (f *feed) forgetDescriptions() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.descriptions = nil
}

// reset forgets the last statement's error and calls, and returns the arguments of those calls.
func (f *feed) reset() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	bound := f.bound
	f.bound = nil
	f.err = nil
	return bound
}

// failure returns the error of a callback that has failed since the last reset, or nil.
func (f *feed) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// runCallback runs the work of a callback from DuckDB, and both returns its error and keeps it for failure.
// A panic becomes an error too, since it must not unwind through C.
func (f *feed) runCallback(work func() error) (err error) {
	panicked := panics.Catch(func() error {
		err = work()
		return nil
	})
	if panicked != nil {
		err = engine.Errorf(engine.Internal, "The stream failed with a %s", panicked.Error())
	}
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.err = err
	}
	return err
}
