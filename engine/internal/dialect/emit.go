package dialect

import (
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// ErrNotLive refuses EMIT CHANGES on an engine that answers a query once. To drop the words would pass that answer
// off as a live one, and the backend's syntax error names no way out.
var ErrNotLive = engine.Errorf(engine.Unsupported, "This engine cannot keep a result up to date. "+
	"Leave out EMIT CHANGES to get the answer once, or use an engine of the type duckdb or flink")

// CutEmit returns the statement's tokens without the EMIT CHANGES at its end, if it has one.
func (s *Statement) CutEmit() (tokens sqltext.Tokens, emit sqltext.Emit, found bool) {
	if !hasEmitWords(s.scanned) {
		return nil, sqltext.Emit{}, false
	}
	return s.Tokens().CutEmit()
}

// EndsInEmit reports whether a statement ends in EMIT CHANGES.
func EndsInEmit(scanned *sqltext.Scanned) bool {
	if !hasEmitWords(scanned) {
		return false
	}
	_, _, found := scanned.Tokens().CutEmit()
	return found
}

// hasEmitWords reports whether the two words occur, without making a list of tokens.
func hasEmitWords(scanned *sqltext.Scanned) bool {
	var previous sqltext.Token
	for token := range scanned.NonBlank() {
		if previous.Is("EMIT") && token.Is("CHANGES") {
			return true
		}
		previous = token
	}
	return false
}
