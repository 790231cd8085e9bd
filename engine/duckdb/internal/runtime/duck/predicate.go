package duck

/*
void tailgatePredicate(void *info, void *input, void *output);
void tailgateRelease(void *handle);
*/
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// Predicate tests a text. It runs on any of DuckDB's threads.
type Predicate func(text string) bool

// RegisterPredicate adds a scalar function to the whole database, whose arguments are a connection's id and a text.
// It gives what that connection's predicate says of the text, and false if there is none.
func (c *Conn) RegisterPredicate(name string) error {
	function := bindings.CreateScalarFunction()
	defer bindings.DestroyScalarFunction(&function)
	id := bindings.CreateLogicalType(bindings.TypeUBigInt)
	defer bindings.DestroyLogicalType(&id)
	text := bindings.CreateLogicalType(bindings.TypeVarchar)
	defer bindings.DestroyLogicalType(&text)
	boolean := bindings.CreateLogicalType(bindings.TypeBoolean)
	defer bindings.DestroyLogicalType(&boolean)

	bindings.ScalarFunctionSetName(function, name)
	bindings.ScalarFunctionAddParameter(function, id)
	bindings.ScalarFunctionAddParameter(function, text)
	bindings.ScalarFunctionSetReturnType(function, boolean)
	bindings.ScalarFunctionSetExtraInfo(function, pin(&c.db.conns), C.tailgateRelease)
	bindings.ScalarFunctionSetFunction(function, C.tailgatePredicate)
	if bindings.RegisterScalarFunction(c.handle, function) != bindings.StateSuccess {
		return errors.New("could not register the function " + name)
	}
	return nil
}

// SetPredicate gives the connection its predicate, and returns the id by which SQL asks that.
func (c *Conn) SetPredicate(predicate Predicate) (id uint64) {
	c.predicate.Store(&predicate)
	return c.id
}

//export tailgatePredicate
func tailgatePredicate(pointer, input, output unsafe.Pointer) {
	info := bindings.FunctionInfo{Ptr: pointer}
	conns := pinned[sync.Map](bindings.ScalarFunctionGetExtraInfo(info))
	// A panic must not unwind through C.
	err := panics.Catch(func() error {
		applyPredicates(conns, bindings.DataChunk{Ptr: input}, bindings.Vector{Ptr: output})
		return nil
	})
	if err != nil {
		bindings.ScalarFunctionSetError(info, err.Error())
	}
}

// applyPredicates computes the function for a chunk of arguments. conns is Database.conns.
func applyPredicates(conns *sync.Map, arguments bindings.DataChunk, output bindings.Vector) {
	count := bindings.DataChunkGetSize(arguments)
	idVector, textVector := bindings.DataChunkGetVector(arguments, 0), bindings.DataChunkGetVector(arguments, 1)
	ids := unsafe.Slice((*uint64)(bindings.VectorGetData(idVector)), count)
	texts := unsafe.Slice((*bindings.StringT)(bindings.VectorGetData(textVector)), count)
	results := unsafe.Slice((*bool)(bindings.VectorGetData(output)), count)
	validTexts := bindings.VectorGetValidity(textVector)
	for row := range count {
		results[row] = false
		conn, isOpen := conns.Load(ids[row])
		if !isOpen || !bindings.ValidityRowIsValid(validTexts, row) {
			continue
		}
		if predicate := conn.(*Conn).predicate.Load(); predicate != nil {
			results[row] = (*predicate)(bindings.StringTData(&texts[row]))
		}
	}
}
