package duckdb

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// quoteDefault quotes `default` where it names the database, because DuckDB reserves the word.
func quoteDefault(statement sqltext.Tokens) sqltext.Tokens {
	namesOnlyDatabases := statement[:1].Contains("USE", "SHOW")
	return statement.Replace(func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token {
		if token.Is(defaultSchema) && (namesOnlyDatabases || after.Accept(".") && after.Peek().IsName() ||
			previous.IsAny(".", "DATABASE", "SCHEMA", "EXISTS")) {
			token.Kind = sqltext.QuotedName
		}
		return token
	})
}

// hasWritingCTE looks only where a CTE's statement can start, since a table or a column may be named `copy`.
func hasWritingCTE(statement sqltext.Tokens) bool {
	if !statement.Contains("WITH") {
		return false
	}
	for r := statement.Reader(); !r.Done(); {
		if !r.Accept("AS", "(") && !r.Accept("MATERIALIZED", "(") && !r.Accept(")") {
			r.Next()
		} else if r.AcceptAny("INSERT", "UPDATE", "DELETE", "MERGE", "COPY") {
			return true
		}
	}
	return false
}
