package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file keeps a user who may only read from writing. It takes three checks, as each misses what another finds.
//
//   - The tokens (writes.go), of the statement and of the views and macros behind it (storedwrites.go). This comes
//     before DuckDB sees anything, since binding alone advances a sequence in range(nextval('s')).
//   - DuckDB's type of the statement.
//   - A read-only transaction around each run. It lets through temporary objects, COPY TO and checkpoints.

// readOnlyState is the standard SQLSTATE of a write in a read-only transaction.
const readOnlyState = "25006"

// refuseWrite returns the error for a read-only user's statement. reason is a clause such as "it calls nextval".
func (s *Session) refuseWrite(reason error) error {
	refusal := engine.Errorf(engine.Denied,
		"%s may only read on this engine, and the statement is not certain to do no more: %v", s.user, reason)
	refusal.SQLState = readOnlyState
	return refusal
}

// CheckReadingVerb refuses a read-only user's statement by its first word.
// It comes before the rewrites, which may ask a broker or a registry about a new table.
func (s *Session) CheckReadingVerb(statement sqltext.Tokens) error {
	if reason := checkVerb(statement); reason != nil {
		return s.refuseWrite(reason)
	}
	return nil
}

// AsReadOnly returns the script that runs for a read-only user, or refuses it. DuckDB must not have bound it yet.
func (s *Session) AsReadOnly(ctx context.Context, script Script) (Script, error) {
	effect := effectOf(script)
	if s.hasWritableTransaction() && !script.Main[0].IsAny("ROLLBACK", "ABORT") {
		return Script{}, s.refuseWrite(errors.New("its transaction was begun with the right to write; send ROLLBACK"))
	}
	if len(script.Before)+len(script.After) > 0 {
		return Script{}, s.refuseWrite(errors.New("it takes several statements"))
	}
	statement := finalTokens(script)
	if reason := checkOnlyReads(statement); reason != nil {
		return Script{}, s.refuseWrite(reason)
	}
	if effect == beginsTransaction && !isReadOnlyBegin(statement) {
		begin := script.Script
		begin.Main = slices.Concat(begin.Main, sqltext.DuckDB.Scan(" READ ONLY").Tokens())
		return NewScript(begin)
	}
	return script, s.checkStoredWrites(ctx, statement)
}

// finalTokens returns the tokens as DuckDB will find them. One of script.Main may hold any piece of text.
func finalTokens(script Script) sqltext.Tokens {
	return sqltext.DuckDB.Scan(script.SQL).Tokens() // The guard has refused a lexical error.
}

// guard puts what the query runs next in a read-only transaction, if its user may only read and it is in none.
// That lasts while the connection is locked, or while the result is open. The connection must be locked.
func (q *query) guard() error {
	if !q.held.state.readOnly || q.held.isInTransaction() {
		return nil
	}
	return q.held.conn.Guard()
}

// prepare binds a script's main statement. For a read-only user it also checks DuckDB's type of it, and leaves the
// connection guarded. The connection must be locked.
func (q *query) prepare(script Script) (*duck.Statement, error) {
	conn := q.held.conn
	if effect := effectOf(script); effect != beginsTransaction && effect != endsTransaction {
		if err := q.guard(); err != nil {
			return nil, err
		}
	}
	prepared, err := prepareExact(q.ctx, conn.Conn, script.SQL)
	if err != nil || prepared.IsEmpty() || !q.held.state.readOnly {
		return prepared, err
	}
	if !prepared.HasReadingType() {
		prepared.Close()
		return nil, q.held.session.refuseWrite(errors.New("DuckDB does not take it for a query"))
	}
	if onlyPlans(script.Main) && !prepared.IsCompound() {
		// A read-only transaction would refuse even to describe a view that calls nextval.
		conn.EndGuard()
	}
	return prepared, nil
}

// ExplainReadOnly words DuckDB's refusal of a write in a read-only transaction. It returns any other error as it is.
func (s *Session) ExplainReadOnly(err error, request engine.Request) error {
	switch {
	case !duck.IsReadOnlyError(err):
		return err
	case request.ReadOnly:
		return s.refuseWrite(errors.New("DuckDB finds that it writes"))
	}
	explained, _ := errors.AsType[*engine.Error](err)
	explained.Message = fmt.Sprintf("%s\nThe transaction was begun as READ ONLY, or while the user could only read. "+
		"Send ROLLBACK, and begin another.", explained.Message)
	return explained
}
