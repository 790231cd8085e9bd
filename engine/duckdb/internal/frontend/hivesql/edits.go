package hivesql

import (
	"slices"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// edits collects changes to a statement by the indexes of its tokens, so that a pass copies the statement only once.
// The new SQL is DuckDB's, and becomes tokens that later passes can read.
type edits struct {
	statement sqltext.Tokens
	// A later piece in before encloses the earlier ones, and so does a later one in after.
	before, after map[int][]string
	replacements  map[int]string
}

func newEdits(statement sqltext.Tokens) *edits {
	return &edits{
		statement: statement, before: map[int][]string{}, after: map[int][]string{}, replacements: map[int]string{},
	}
}

// index returns that of r's next token. r must read the statement to its end.
func (e *edits) index(r sqltext.Reader) int { return len(readSoFar(e.statement, r)) }

// replace puts sql in place of the tokens from start up to end. It keeps their blanks, and so the numbers of the lines.
func (e *edits) replace(start, end int, sql string) {
	for i := start; i < end; i++ {
		if !e.statement[i].IsBlank() {
			e.replacements[i] = ""
		}
	}
	e.replacements[start] = sql
}

func (e *edits) prepend(at int, sql string) { e.before[at] = append(e.before[at], sql) }

func (e *edits) append(at int, sql string) { e.after[at] = append(e.after[at], sql) }

func (e *edits) isEmpty() bool { return len(e.replacements) == 0 }

// apply returns the changed statement, with no blank at either end.
func (e *edits) apply() sqltext.Tokens {
	if e.isEmpty() {
		return e.statement
	}
	changed := make(sqltext.Tokens, 0, len(e.statement))
	for i, token := range e.statement {
		for _, sql := range slices.Backward(e.before[i]) {
			changed = append(changed, lex(sql)...)
		}
		if sql, isReplaced := e.replacements[i]; isReplaced {
			changed = append(changed, lex(sql)...)
		} else {
			changed = append(changed, token)
		}
		for _, sql := range e.after[i] {
			changed = append(changed, lex(sql)...)
		}
	}
	return changed.Trim()
}
