package parsed

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// Kind says what a statement does, as far as its keywords tell. It is the same for every engine.
type Kind uint8

// The kinds of statement.
const (
	// Other is anything that is not listed below, such as CREATE, COPY or BEGIN.
	Other Kind = iota
	// Query gives rows. A CTE in it may still write; see MayWrite.
	Query
	// Write is INSERT, UPDATE, DELETE or MERGE, also after WITH or, in Hive, after FROM.
	Write
	// Describe is SHOW, DESCRIBE or DESC.
	Describe
	// Explain is EXPLAIN, which may run its statement.
	Explain
	// Call is CALL.
	Call
	// Set is SET or RESET.
	Set
	// Use is USE.
	Use
	// EndTransaction is COMMIT or ROLLBACK.
	EndTransaction
)

// Kind returns the statement's kind.
func (s *Statement) Kind() Kind { return s.class.kind }

// ExpectsRows guesses whether the statement has a result set. Only its engine knows for sure.
func (s *Statement) ExpectsRows() bool { return s.class.expectsRows }

// MayWrite reports whether the keywords leave room for the statement to change anything.
// It is no access check: package sqlcheck has that.
func (s *Statement) MayWrite() bool { return s.class.mayWrite }

type classification struct {
	kind                  Kind
	expectsRows, mayWrite bool
}

func classify(first sqltext.Token, scanned *sqltext.Scanned) classification {
	switch {
	case first.IsAny("WITH", "FROM"), first.StartsWrite():
		return classifyQueryOrWrite(scanned)
	case first.StartsQuery():
		return classification{kind: Query, expectsRows: true}
	case first.IsAny("SHOW", "DESCRIBE", "DESC"):
		return classification{kind: Describe, expectsRows: true}
	case first.Is("EXPLAIN"):
		return classification{kind: Explain, expectsRows: true, mayWrite: true}
	case first.Is("CALL"):
		return classification{kind: Call, expectsRows: true, mayWrite: true}
	case first.IsAny("SET", "RESET"):
		return classification{kind: Set, mayWrite: true}
	case first.Is("USE"):
		return classification{kind: Use, mayWrite: true}
	case first.IsAny("COMMIT", "ROLLBACK"):
		return classification{kind: EndTransaction, mayWrite: true}
	}
	return classification{kind: Other, mayWrite: true}
}

// classifyQueryOrWrite looks past the first word: a write can follow WITH or FROM, and RETURNING gives it rows.
func classifyQueryOrWrite(scanned *sqltext.Scanned) classification {
	class := classification{kind: Query}
	depth, hasReturning := 0, false
	for token := range scanned.NonBlank() {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Kind != sqltext.Word:
		case token.StartsWrite():
			class.mayWrite = true
			if depth == 0 {
				class.kind = Write
			}
		case depth == 0 && token.Is("RETURNING"):
			hasReturning = true
		}
	}
	class.expectsRows = class.kind == Query || hasReturning
	return class
}
