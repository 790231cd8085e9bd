package frontend

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// editor changes the tokens of DuckDB's SQL at the places that its syntax tree gives. It leaves the rest as written.
type editor struct {
	sql    string
	tokens sqltext.Tokens
	// starts has the offset of each token in sql, and then the length of sql.
	starts []int
	// replacements has new text by the index of a token.
	replacements map[int]string
}

func newEditor(sql string) *editor {
	e := &editor{sql: sql, tokens: sqltext.DuckDB.Scan(sql).Tokens(), starts: []int{0}, replacements: map[int]string{}}
	for i, token := range e.tokens {
		e.starts = append(e.starts, e.starts[i]+len(token.Text))
	}
	return e
}

// cursor reads an editor's tokens.
type cursor struct {
	sqltext.Reader
	editor *editor
}

// cursorAt returns a cursor at the token with this index, or at the next one that is not blank.
func (e *editor) cursorAt(index int) cursor {
	return cursor{Reader: e.tokens[index:].Reader(), editor: e}
}

// index returns that of the next token.
func (c *cursor) index() int { return len(c.editor.tokens.Trim()) - len(c.Rest()) }

// tokenAt returns the index of the token that starts at an offset. ok is false if none does.
func (e *editor) tokenAt(offset int) (index int, ok bool) {
	index, ok = slices.BinarySearch(e.starts, offset)
	return index, ok && index < len(e.tokens)
}

// previous returns the index of the last token before this one that is not blank, or -1.
func (e *editor) previous(index int) int {
	index--
	for index >= 0 && e.tokens[index].IsBlank() {
		index--
	}
	return index
}

// replace puts sql in place of the tokens from start up to end.
func (e *editor) replace(start, end int, sql string) {
	for i := start; i < end; i++ {
		e.replacements[i] = ""
	}
	e.replacements[start] = sql
}

// edited returns the statement with the replacements.
func (e *editor) edited() string {
	var sql strings.Builder
	for i, token := range e.tokens {
		text, isReplaced := e.replacements[i]
		if !isReplaced {
			text = token.Text
		}
		sql.WriteString(text)
	}
	return sql.String()
}
