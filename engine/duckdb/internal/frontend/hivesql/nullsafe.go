package hivesql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// To DuckDB, <=> is the distance between two lists of numbers. To Hive it is an equality for which NULL is a value.
// Only the operands' types tell which is meant, so the front end asks DuckDB's binder before it calls AsNullSafe.

// FindNullSafe reports whether a statement has a <=>. isCertain means that one of them has a literal beside it which
// the binder would take for a list, though it is none: a string such as 'a', or NULL on both sides.
func FindNullSafe(statement sqltext.Tokens) (isFound, isCertain bool) {
	var previous, beforePrevious sqltext.Token
	for r := statement.Reader(); !r.Done(); {
		if !r.Peek().Is("<") || !r.Accept("<", "=", ">") {
			beforePrevious, previous = previous, r.Next()
			continue
		}
		isFound = true
		ahead := r
		next := ahead.Next()
		// A string may be only a part of the operand, as in m['a'] or doc ->> 'a'.
		isLeftText := isNoList(previous) && (beforePrevious.IsName() || beforePrevious.IsAny("(", ","))
		isRightText := isNoList(next) && !ahead.Peek().IsAny(":", ".", "|", "-", "[")
		isBothNull := previous.Is("NULL") && next.Is("NULL") && !ahead.Peek().Is(":")
		isCertain = isCertain || isLeftText || isRightText || isBothNull
	}
	return isFound, isCertain
}

func isNoList(token sqltext.Token) bool {
	return token.Kind == sqltext.String && !strings.HasPrefix(strings.TrimSpace(token.Value), "[")
}

// AsNullSafe gives each <=> of a statement Hive's meaning and precedence.
func AsNullSafe(statement sqltext.Tokens) sqltext.Tokens { return rewriteOperators(statement, true) }
