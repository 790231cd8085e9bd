package frontend

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// beforeOperands are the words and symbols after which an expression or a column's name can start.
// The lexer gives an operator one character at a time.
var beforeOperands = strings.Fields(`SELECT DISTINCT ALL WHERE HAVING QUALIFY ON BY AND OR NOT BETWEEN IN LIKE ILIKE
	CASE WHEN THEN ELSE FROM FOR SET RETURNING EXCLUDE REPLACE RENAME USING INTERVAL COLUMN ADD TO
	( [ { , : + - * / % ^ = < > | & ~ @`)

// quoteOffset quotes the word OFFSET where it names a column. It is the one column of a topic that DuckDB reserves.
// A statement that parses as it is stays so, except for `ORDER BY a, offset + 1`. DuckDB would read a trailing comma
// and the clause there, and drop a row.
func (s *Session) quoteOffset(ctx context.Context, statement sqltext.Tokens) (sqltext.Tokens, error) {
	if !statement.Contains("OFFSET") {
		return statement, nil
	}
	isSum := false
	quoted := slices.Clone(statement).Replace(func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token {
		if token.Is("OFFSET") && isOffsetColumn(previous, after.Peek()) {
			token.Kind = sqltext.QuotedName
			isSum = isSum || previous.Is(",") && after.Peek().IsAny("+", "-")
		}
		return token
	})
	if isSum || slices.Equal(quoted, statement) {
		return quoted, nil
	}
	sql, err := runtime.Spell(statement)
	if err != nil {
		return nil, err
	}
	parsed, err := s.parse(ctx, sql)
	if err != nil || parsed.ErrorKind != parserError {
		return statement, err
	}
	return quoted, nil
}

// isOffsetColumn tells the column from the clause by the tokens around the word. The clause follows a whole expression,
// or a symbol or word that can also end one, as in LIMIT ALL. Then the number or the bracket after it tells.
func isOffsetColumn(previous, next sqltext.Token) bool {
	return previous.IsAny(beforeOperands...) && next.Kind != sqltext.Number && !next.Is("(")
}

// maxReservedNames bounds how many words one error names, and so how often its statement is parsed again.
const maxReservedNames = 8

// AdviseOnReservedWords adds to a syntax error the words that need back-quotes, if the script parses once they have
// them. It returns any other error as it is.
func (s *Session) AdviseOnReservedWords(ctx context.Context, script runtime.Script, err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok || failure.SQLState != "42601" {
		return err
	}
	words := s.reservedNames(ctx, script.SQL)
	if len(words) == 0 {
		return err
	}
	advised := *failure
	advised.Message += "\nA reserved word needs back-quotes to be a name: " + strings.Join(words, ", ")
	return &advised
}

// reservedNames returns, in back-quotes, the words that keep a statement from parsing.
// It returns nil if the statement has another fault.
func (s *Session) reservedNames(ctx context.Context, sql string) (words []string) {
	parsed, err := s.parse(ctx, sql)
	if err != nil {
		return nil
	}
	for attempt := 0; parsed.ErrorKind == parserError; attempt++ {
		if attempt == maxReservedNames {
			return nil
		}
		best, ok := s.bestQuoting(ctx, sql, parsed.ErrorAt)
		if !ok {
			return nil
		}
		sql, parsed = best.sql, best.parsed
		if name := sqltext.Hive.QuoteName(best.word); !slices.Contains(words, name) {
			words = append(words, name)
		}
	}
	return words
}

// quoting is a statement in which one more word has been quoted.
type quoting struct {
	word, sql string
	parsed    analysis
}

// bestQuoting quotes the word before a syntax error, or else the word at it, if that takes the parser further.
// The one before comes first, since the parser mostly takes a reserved word for the start of a clause.
func (s *Session) bestQuoting(ctx context.Context, sql string, errorAt int) (best quoting, ok bool) {
	e := newEditor(sql)
	failed, ok := e.tokenAt(errorAt)
	if !ok {
		return quoting{}, false
	}
	// The quotes themselves move the error by two bytes.
	furthest := errorAt + len(`""`)
	for _, i := range []int{e.previous(failed), failed} {
		if i < 0 || e.tokens[i].Kind != sqltext.Word || e.tokens[i].IsAny(clauseWords...) {
			continue
		}
		word := e.tokens[i].Text
		quoted := sql[:e.starts[i]] + sqltext.QuoteName(word) + sql[e.starts[i+1]:]
		parsed, err := s.parse(ctx, quoted)
		switch {
		case err != nil:
			return quoting{}, false
		case parsed.ErrorKind != parserError:
			return quoting{word: word, sql: quoted, parsed: parsed}, true
		case parsed.ErrorAt > furthest:
			best = quoting{word: word, sql: quoted, parsed: parsed}
			furthest = parsed.ErrorAt
		}
	}
	return best, best.word != ""
}

// clauseWords hardly ever name anything. A statement that parses once one of them is quoted is merely cut short.
var clauseWords = strings.Fields("SELECT WHERE AND OR AS")
