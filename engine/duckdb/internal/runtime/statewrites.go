package runtime

import "github.com/tailgate-sql/tailgate/engine"

// This file chooses the transactions in which a query that is kept up to date writes its state.

var errSharedTransaction = engine.Errorf(engine.Unsupported, "A live aggregate cannot run inside a transaction, "+
	"whose ROLLBACK would undo its state. In a session with temporary objects, that includes one that is begun later")

// writeState runs work that changes only the query's temporary tables. A read-only user's runs in a read-only
// transaction, which lets those through. The connection must be locked.
func (q *query) writeState(work func() error) error {
	if q.held.isInTransaction() {
		return errSharedTransaction
	}
	if !q.held.state.readOnly {
		return work()
	}
	return q.inTransaction(work)
}

// inTransaction runs work in a transaction of its own, and commits that unless the work fails.
// The connection must be locked.
func (q *query) inTransaction(work func() error) error {
	conn := q.held.conn
	if err := conn.Begin(); err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = conn.Rollback() // The first error says more.
		return err
	}
	return conn.Commit()
}
