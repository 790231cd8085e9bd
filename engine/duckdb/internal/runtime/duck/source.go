package duck

/*
#include <stdint.h>
#include <stdlib.h>

void tailgateBind(void *info);
void tailgateInit(void *info);
void tailgateScan(void *info, void *chunk);
void tailgateRelease(void *handle);
*/
import "C"

import (
	"errors"
	"runtime/cgo"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// The row counts that the table function claims for events and for a lookup table. They make the planner probe with
// the events and build its hash tables from the other side of a join, which keeps the events' order.
const (
	claimedEvents    = 1 << 40
	claimedTableRows = 10_000
)

// Describe returns the columns for an argument of the table function,
// and whether its rows are a table's and not events.
type Describe func(argument string) (fields []sqltype.Field, isTable bool, err error)

// OpenScan starts a scan of the table function. It and its Scan run on any of DuckDB's threads.
type OpenScan func(argument string) (Scan, error)

// Scan returns the next rows, which stay untouched until it is called again, or io.EOF.
type Scan func() (*column.Vector, error)

// RegisterSource adds a table function with one string argument to the whole database.
// describe gives its columns. Its rows come from what each connection has passed to [Conn.Feed].
//
// For each call in a statement, DuckDB calls back tailgateBind when it plans, tailgateInit when it starts,
// and then tailgateScan until that gives no rows.
func (c *Conn) RegisterSource(name string, describe Describe) error {
	function := bindings.CreateTableFunction()
	defer bindings.DestroyTableFunction(&function)
	text := bindings.CreateLogicalType(bindings.TypeVarchar)
	defer bindings.DestroyLogicalType(&text)

	bindings.TableFunctionSetName(function, name)
	bindings.TableFunctionAddParameter(function, text)
	bindings.TableFunctionSetExtraInfo(function, pin(&source{db: c.db, describe: describe}), C.tailgateRelease)
	bindings.TableFunctionSetBind(function, C.tailgateBind)
	bindings.TableFunctionSetInit(function, C.tailgateInit)
	bindings.TableFunctionSetFunction(function, C.tailgateScan)
	if bindings.RegisterTableFunction(c.handle, function) != bindings.StateSuccess {
		return errors.New("could not register the table function " + name)
	}
	return nil
}

// pin returns a pointer to C memory that holds a handle of value, for DuckDB to keep until it calls tailgateRelease.
func pin(value any) unsafe.Pointer {
	pointer := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(pointer) = cgo.NewHandle(value)
	return pointer
}

// pinned returns the value that was given to pin.
func pinned[T any](pointer unsafe.Pointer) *T { return (*cgo.Handle)(pointer).Value().(*T) }

//export tailgateRelease
func tailgateRelease(pointer unsafe.Pointer) {
	(*cgo.Handle)(pointer).Delete()
	C.free(pointer)
}

//export tailgateBind
func tailgateBind(pointer unsafe.Pointer) {
	info := bindings.BindInfo{Ptr: pointer}
	s := pinned[source](bindings.BindGetExtraInfo(info))
	f := s.feedOf(info)
	if err := f.runCallback(func() error { return s.bind(info, f) }); err != nil {
		bindings.BindSetError(info, err.Error())
	}
}

//export tailgateInit
func tailgateInit(pointer unsafe.Pointer) {
	info := bindings.InitInfo{Ptr: pointer}
	call := pinned[boundCall](bindings.InitGetBindData(info))
	if err := call.feed.runCallback(func() error { return call.start(info) }); err != nil {
		bindings.InitSetError(info, err.Error())
	}
}

//export tailgateScan
func tailgateScan(pointer, output unsafe.Pointer) {
	info := bindings.FunctionInfo{Ptr: pointer}
	chunk := bindings.DataChunk{Ptr: output}
	scan := pinned[runningScan](bindings.FunctionGetInitData(info))
	if err := scan.feed.runCallback(func() error { return scan.fill(chunk) }); err != nil {
		bindings.FunctionSetError(info, err.Error())
	}
}

// source is the table function of one database.
type source struct {
	db       *Database
	describe Describe
}

// feedOf returns the feed of the connection that is binding.
func (s *source) feedOf(info bindings.BindInfo) *feed {
	var client bindings.ClientContext
	bindings.TableFunctionGetClientContext(info, &client)
	defer bindings.DestroyClientContext(&client)
	conn, known := s.db.conns.Load(uint64(bindings.ClientContextGetConnectionId(client)))
	if !known {
		// DuckDB may bind on a connection of its own, as when it replays its log. That one cannot scan.
		return &feed{}
	}
	return &conn.(*Conn).feed
}

// bind tells DuckDB the columns and the size of one call of the table function.
func (s *source) bind(info bindings.BindInfo, f *feed) error {
	value := bindings.BindGetParameter(info, 0)
	defer bindings.DestroyValue(&value)
	if bindings.IsNullValue(value) {
		return engine.Errorf(engine.Invalid, "A stream's definition cannot be NULL")
	}
	argument := bindings.GetVarchar(value)
	described, err := f.bind(argument, s.describe)
	if err != nil {
		return err
	}
	for _, field := range described.fields {
		logical := logicalType(field.Type)
		bindings.BindAddResultColumn(info, field.Name, logical)
		bindings.DestroyLogicalType(&logical)
	}
	claimed := bindings.IdxT(claimedEvents)
	if described.isTable {
		claimed = claimedTableRows
	}
	bindings.BindSetCardinality(info, claimed, false)
	bindings.BindSetBindData(info, pin(&boundCall{feed: f, argument: argument}), C.tailgateRelease)
	return nil
}

// boundCall is one call of the table function in a statement.
type boundCall struct {
	feed     *feed
	argument string
}

// start opens the call's scan, which DuckDB then reads on one thread at a time.
func (c *boundCall) start(info bindings.InitInfo) error {
	next, err := c.feed.openScan(c.argument)
	if err != nil {
		return err
	}
	bindings.InitSetMaxThreads(info, 1)
	bindings.InitSetInitData(info, pin(&runningScan{feed: c.feed, next: next}), C.tailgateRelease)
	return nil
}

// runningScan hands the rows of a Scan to DuckDB, a chunk at a time.
type runningScan struct {
	feed *feed
	next Scan
	// rows is what next returned last, and copied is how many of those DuckDB has.
	rows   *column.Vector
	copied int
}

// fill copies the next rows into the chunk. At the end it leaves the chunk empty, which ends the scan.
func (s *runningScan) fill(chunk bindings.DataChunk) error {
	for s.rows == nil || s.copied == s.rows.Len() {
		var err error
		s.rows, err = s.next()
		s.copied = 0
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	end := min(s.rows.Len(), s.copied+int(bindings.VectorSize()))
	for i, values := range s.rows.Children {
		target := bindings.DataChunkGetVector(chunk, bindings.IdxT(i))
		if err := copyToVector(target, values, s.copied, end); err != nil {
			return err
		}
	}
	bindings.DataChunkSetSize(chunk, bindings.IdxT(end-s.copied))
	s.copied = end
	return nil
}
