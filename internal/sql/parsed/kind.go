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
	// Show is SHOW.
	Show
	// Describe is DESCRIBE or DESC.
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

// kindByVerb has the first words of the statements that are neither queries nor writes.
var kindByVerb = map[string]Kind{
	"SHOW":     Show,
	"DESCRIBE": Describe,
	"DESC":     Describe,
	"EXPLAIN":  Explain,
	"CALL":     Call,
	"SET":      Set,
	"RESET":    Set,
	"USE":      Use,
	"COMMIT":   EndTransaction,
	"ROLLBACK": EndTransaction,
}

// KindOf returns the kind of a statement that starts with the token. Unlike [Statement.Kind] it takes WITH and FROM
// for a Query whatever follows. It is for tokens that are not as the client sent them, such as after variables.
func KindOf(first sqltext.Token) Kind {
	switch {
	case first.StartsQuery():
		return Query
	case first.StartsWrite():
		return Write
	}
	for verb, kind := range kindByVerb {
		if first.Is(verb) {
			return kind
		}
	}
	return Other
}

// IsListing reports whether a statement of this kind gives rows about the engine, and not rows of its tables.
func (k Kind) IsListing() bool { return k == Show || k == Describe || k == Explain }

func classify(first sqltext.Token, scanned *sqltext.Scanned) classification {
	kind := KindOf(first)
	if kind == Write || first.IsAny("WITH", "FROM") {
		return classifyQueryOrWrite(scanned)
	}
	onlyReads := kind == Query || kind == Show || kind == Describe
	return classification{kind: kind, expectsRows: onlyReads || kind == Explain || kind == Call, mayWrite: !onlyReads}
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
