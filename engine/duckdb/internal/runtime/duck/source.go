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
)

// These claims make the planner probe with the events and build its hash tables from the
// other side of a join, which keeps the events' order.
const claimedEvents, claimedTableRows = 1 << 40, 10_000

// Describe returns the columns for an argument of the table function, and whether its rows are a table's and not events.
type Describe func(argument string) (fields []column.Field, isTable bool, err error)

// OpenScan starts a scan of the table function. It and its Scan run on any of DuckDB's threads.
type OpenScan func(argument string) (Scan, error)

// Scan returns the next rows, which stay untouched until it is called again, or io.EOF.
type Scan func() (*column.Vector, error)

// RegisterSource adds a table function with one string argument to the whole database.
func (c *Conn) RegisterSource(name string, describe Describe) error {
	function := bindings.CreateTableFunction()
	defer bindings.DestroyTableFunction(&function)
	text := bindings.CreateLogicalType(bindings.TypeVarchar)
	defer bindings.DestroyLogicalType(&text)

	bindings.TableFunctionSetName(function, name)
	bindings.TableFunctionAddParameter(function, text)
	bindings.TableFunctionSetExtraInfo(function, pin(&source{c.db, describe}), C.tailgateRelease)
	bindings.TableFunctionSetBind(function, C.tailgateBind)
	bindings.TableFunctionSetInit(function, C.tailgateInit)
	bindings.TableFunctionSetFunction(function, C.tailgateScan)
	if bindings.RegisterTableFunction(c.handle, function) != bindings.StateSuccess {
		return errors.New("could not register the table function " + name)
	}
	return nil
}

type source struct {
	db       *Database
	describe Describe
}

type boundSource struct {
	feed     *feed
	argument string
}

type openScan struct {
	feed *feed
	next Scan
	rows *column.Vector
	done int
}

// pin gives DuckDB a pointer to C memory that holds a handle of value.
func pin(value any) unsafe.Pointer {
	pointer := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(pointer) = cgo.NewHandle(value)
	return pointer
}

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
	var client bindings.ClientContext
	bindings.TableFunctionGetClientContext(info, &client)
	// DuckDB may bind on a connection of its own, as when it replays its log. That one cannot scan.
	f := &feed{}
	if conn, known := s.db.conns.Load(connectionID(client)); known {
		f = &conn.(*Conn).feed
	}
	f.guard(func(message string) { bindings.BindSetError(info, message) }, func() error {
		value := bindings.BindGetParameter(info, 0)
		defer bindings.DestroyValue(&value)
		if bindings.IsNullValue(value) {
			return engine.Errorf(engine.Invalid, "A stream's definition cannot be NULL")
		}
		argument := bindings.GetVarchar(value)
		d, err := f.describe(argument, s.describe)
		if err != nil {
			return err
		}
		for _, field := range d.fields {
			logical := logicalType(field.Type)
			bindings.BindAddResultColumn(info, field.Name, logical)
			bindings.DestroyLogicalType(&logical)
		}
		claimed := bindings.IdxT(claimedEvents)
		if d.isTable {
			claimed = claimedTableRows
		}
		bindings.BindSetCardinality(info, claimed, false)
		bindings.BindSetBindData(info, pin(&boundSource{f, argument}), C.tailgateRelease)
		return nil
	})
}

//export tailgateInit
func tailgateInit(pointer unsafe.Pointer) {
	info := bindings.InitInfo{Ptr: pointer}
	bound := pinned[boundSource](bindings.InitGetBindData(info))
	f := bound.feed
	f.guard(func(message string) { bindings.InitSetError(info, message) }, func() error {
		f.mu.Lock()
		open := f.open
		f.mu.Unlock()
		if open == nil {
			return engine.Errorf(engine.Unsupported, "A stream cannot be read here")
		}
		next, err := open(bound.argument)
		if err != nil {
			return err
		}
		bindings.InitSetMaxThreads(info, 1)
		bindings.InitSetInitData(info, pin(&openScan{feed: f, next: next}), C.tailgateRelease)
		return nil
	})
}

//export tailgateScan
func tailgateScan(pointer, output unsafe.Pointer) {
	info, chunk := bindings.FunctionInfo{Ptr: pointer}, bindings.DataChunk{Ptr: output}
	scan := pinned[openScan](bindings.FunctionGetInitData(info))
	scan.feed.guard(func(message string) { bindings.FunctionSetError(info, message) }, func() error {
		for scan.rows == nil || scan.done == scan.rows.Len() {
			rows, err := scan.next()
			if scan.rows, scan.done = rows, 0; eof.Is(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		end := min(scan.rows.Len(), scan.done+int(bindings.VectorSize()))
		for i, values := range scan.rows.Children {
			if err := copyToVector(bindings.DataChunkGetVector(chunk, bindings.IdxT(i)), values, scan.done, end); err != nil {
				return err
			}
		}
		bindings.DataChunkSetSize(chunk, bindings.IdxT(end-scan.done))
		scan.done = end
		return nil
	})
}
