package frontend

import (
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// sparkMark starts a stored text that was written for tailgate.dialect=spark.
const sparkMark = "/* tailgate.dialect=spark */ "

// StoredText returns a part of a statement as text that means the same in any session, whatever its dialect and its
// variables. It leaves out comments, which the dialects end in different places.
func StoredText(tokens sqltext.Tokens, isSpark bool) string {
	var text strings.Builder
	if isSpark {
		text.WriteString(sparkMark)
	}
	for _, token := range tokens {
		if token.Kind == sqltext.Comment {
			text.WriteByte(' ')
		} else {
			text.WriteString(token.Text)
		}
	}
	return text.String()
}

// ReadStored returns the statement for a text from StoredText, as [Session.Read] has returned it.
func ReadStored(text string) (Statement, error) {
	tokens, err := sqltext.Lex(text)
	if err != nil {
		return Statement{}, engine.Errorf(engine.Invalid, "Syntax error: %w", err)
	}
	keepHints(tokens)
	statement := quoteDefault(sqltext.Tokens(tokens).Trim())
	return Statement{Kind: kindOf(statement), Tokens: statement, isSpark: strings.HasPrefix(text, sparkMark)}, nil
}
