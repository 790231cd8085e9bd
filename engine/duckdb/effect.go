package duckdb

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// sessionEffect is what a statement does to the state that lives on one connection.
type sessionEffect uint8

const (
	noEffect sessionEffect = iota
	beginsTransaction
	endsTransaction
	makesTemporary
)

func effectOf(statement sqltext.Tokens) sessionEffect {
	r := statement.Reader()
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
		if r.AcceptAny("TEMP", "TEMPORARY") || len(namesAfter(statement, "temp")) > 0 {
			return makesTemporary
		}
	}
	return noEffect
}

// note records the effect of a statement that DuckDB has run.
func (s *session) note(effect sessionEffect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch effect {
	case endsTransaction:
		s.inTransaction = false
	case beginsTransaction:
		s.inTransaction = true
	case makesTemporary:
		s.hasTemporaries = true
	}
}
