package runtime

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// sessionEffect is what a statement does to the state that lives on one connection.
type sessionEffect uint8

const (
	noEffect sessionEffect = iota
	beginsTransaction
	endsTransaction
	makesTemporary
)

func effectOf(script Script) sessionEffect {
	r := script.Main.Reader()
	switch {
	case r.AcceptAny("BEGIN", "START"):
		return beginsTransaction
	case r.AcceptAny("COMMIT", "END", "ROLLBACK", "ABORT"):
		return endsTransaction
	case r.Accept("PREPARE") || r.Accept("SET", "VARIABLE"):
		return makesTemporary
	case r.Accept("CREATE"):
		r.Accept("OR", "REPLACE")
		r.Accept("LOCAL")
		if r.AcceptAny("TEMP", "TEMPORARY") || script.Names.HasQualifier("temp") {
			return makesTemporary
		}
	}
	return noEffect
}

// isDDL reports whether the statement may change the catalog.
func isDDL(statement sqltext.Tokens) bool {
	verbs := []string{"CREATE", "ALTER", "DROP", "IMPORT"}
	if statement[0].Is("EXPLAIN") {
		// EXPLAIN ANALYZE runs the statement after it.
		return statement.Contains(verbs...)
	}
	return statement[0].IsAny(verbs...)
}

// transaction is what a session knows of its open transaction.
type transaction struct {
	// catalogVersion is the database's from just before the BEGIN.
	catalogVersion int64
	hasDDL         bool
}

// InTransaction reports whether the session has begun a transaction, and not ended it.
func (s *Session) InTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transaction != nil
}

// transactionHasDDL reports whether ending the session's transaction will publish or undo a change to the catalog.
func (s *Session) transactionHasDDL() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transaction != nil && s.transaction.hasDDL
}

// recordDDL notes that the session's transaction, if it has one, may have changed the catalog.
func (s *Session) recordDDL() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transaction != nil {
		s.transaction.hasDDL = true
	}
}

// recordEffect notes the effect of a statement that DuckDB has run. catalogVersion is the database's from before it.
func (s *Session) recordEffect(effect sessionEffect, catalogVersion int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch effect {
	case beginsTransaction:
		s.transaction = &transaction{catalogVersion: catalogVersion}
	case endsTransaction:
		if s.transaction != nil && s.transaction.catalogVersion != s.db.catalogVersion.Load() {
			s.staleSnapshots++
		}
		s.transaction = nil
	case makesTemporary:
		s.hasTemporaries = true
	}
}
