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
		// DuckDB creates nothing in the catalog temp without one of these words.
		if r.AcceptAny("TEMP", "TEMPORARY") {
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
	isReadOnly     bool
}

// InTransaction reports whether the session has begun a transaction, and not ended it.
func (s *Session) InTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transaction != nil
}

// hasWritableTransaction reports whether the session has a transaction that was not begun as READ ONLY.
func (s *Session) hasWritableTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transaction != nil && !s.transaction.isReadOnly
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
func (s *Session) recordEffect(script Script, catalogVersion int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch effectOf(script) {
	case beginsTransaction:
		s.transaction = &transaction{catalogVersion: catalogVersion, isReadOnly: isReadOnlyBegin(script.Main)}
	case endsTransaction:
		if s.transaction != nil && s.transaction.catalogVersion != s.db.catalogVersion.Load() {
			s.staleSnapshots++
		}
		s.transaction = nil
	case makesTemporary:
		s.hasTemporaries = true
	}
}
