package duck

import (
	"errors"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tailgate-sql/tailgate/engine"
)

// Begin starts a transaction, which is read-only if the connection is. It ends any guard first.
func (c *Conn) Begin() error {
	c.EndGuard()
	if c.ReadOnly {
		return c.control("BEGIN READ ONLY")
	}
	return c.control("BEGIN")
}

// Commit ends a transaction that Begin has started. If it fails, the transaction has been rolled back.
func (c *Conn) Commit() error { return c.control("COMMIT") }

// Rollback undoes a transaction that Begin has started.
func (c *Conn) Rollback() error { return c.control("ROLLBACK") }

// Guard puts a read-only connection, which must be in no other transaction, in a read-only one until EndGuard.
// It does nothing on a connection that may write, or that is guarded already.
func (c *Conn) Guard() error {
	if !c.ReadOnly || c.isGuarded {
		return nil
	}
	err := c.Begin()
	c.isGuarded = err == nil
	return err
}

// EndGuard ends the transaction of Guard, if there is one. No result may be open.
// It rolls back, since DuckDB lets a read-only transaction make temporary objects.
func (c *Conn) EndGuard() {
	if c.isGuarded {
		c.isGuarded = false
		_ = c.control("ROLLBACK") // That fails only once the database is invalid.
	}
}

// control begins or ends a transaction. Unlike Exec it cannot be cancelled, and it leaves the feed as it is.
func (c *Conn) control(sql string) error {
	var result bindings.Result
	defer bindings.DestroyResult(&result)
	if bindings.Query(c.handle, sql, &result) != bindings.StateSuccess {
		return c.failure(bindings.ResultError(&result))
	}
	return nil
}

// HasReadingType reports whether DuckDB takes the statement for a query, or for one that concerns only its connection.
// An EXPLAIN and a compound statement count too, whatever is inside them.
func (s *Statement) HasReadingType() bool {
	switch bindings.PreparedStatementType(s.handle) {
	case bindings.StatementTypeSelect, bindings.StatementTypeExplain, bindings.StatementTypeMulti,
		bindings.StatementTypeSet, bindings.StatementTypeTransaction:
		return true
	default:
		return false
	}
}

// IsCompound reports whether DuckDB runs hidden statements before this one, as it does to find the values of a PIVOT.
func (s *Statement) IsCompound() bool {
	return bindings.PreparedStatementType(s.handle) == bindings.StatementTypeMulti
}

// IsReadOnlyError reports whether DuckDB has refused a write because its transaction is read-only.
func IsReadOnlyError(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.SQLState == errorKinds["TransactionContext"].SQLState &&
		strings.Contains(failure.Message, "read-only mode")
}
