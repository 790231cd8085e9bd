package session

import "github.com/tailgate-sql/tailgate/internal/sqltext"

// guess stands in for the truth about a statement until its engine has answered.
type guess struct {
	expectsRows, mayWrite bool
}

var (
	queryKeywords = []string{"SELECT", "FROM", "VALUES", "TABLE", "SHOW", "DESCRIBE", "DESC", "SUMMARIZE", "PIVOT", "UNPIVOT", "(", "WITH"}
	writeKeywords = []string{"INSERT", "UPDATE", "DELETE", "MERGE"}
)

func guessKind(sql string) guess {
	first := sqltext.Statement{sqltext.FirstToken(sql)}
	switch {
	case first.Contains("EXPLAIN", "CALL"):
		return guess{expectsRows: true, mayWrite: true}
	case !first.Contains(queryKeywords...) && !first.Contains(writeKeywords...):
		return guess{mayWrite: true}
	case first.Contains(queryKeywords...) && !first.Contains("WITH", "FROM"):
		return guess{expectsRows: true}
	}
	// A write can follow WITH or, in Hive, FROM; and it can return rows.
	tokens, _ := sqltext.Lex(sql)
	outermost := sqltext.Statement(tokens).Outermost()
	return guess{
		expectsRows: !outermost.Contains(writeKeywords...) || outermost.Contains("RETURNING"),
		mayWrite:    sqltext.Statement(tokens).Contains(writeKeywords...),
	}
}
