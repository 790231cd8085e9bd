package hivesql

import (
	"slices"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// readComment reads COMMENT 'text', if that comes next.
func readComment(r *sqltext.Reader) (text string, ok bool) {
	ahead := *r
	if !ahead.Accept("COMMENT") || ahead.Peek().Kind != sqltext.String {
		return "", false
	}
	text = ahead.Next().Value
	*r = ahead
	return text, true
}

func commentOn(kind string, path []string, text string) string {
	return "COMMENT ON " + kind + " " + sqltext.QuoteName(path...) + " IS " + sqltext.QuoteString(text)
}

func commentOnColumn(table []string, column, text string) string {
	return commentOn("COLUMN", slices.Concat(table, []string{column}), text)
}

// moveColumnComment blanks the comment out of a column's definition, and adds the statement that sets it.
func (s *Script) moveColumnComment(table []string, column sqltext.Tokens) {
	for r := column.Reader(); !r.Done(); {
		// The first token is the column's name, which may be `comment`.
		r.Next()
		start := len(readSoFar(column, r))
		if comment, ok := readComment(&r); ok {
			s.After = append(s.After, commentOnColumn(table, column[0].Value, comment))
			blankOut(readSoFar(column, r)[start:])
			return
		}
	}
}
