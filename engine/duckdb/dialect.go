package duckdb

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

// respell replaces each token that is not blank by what change makes of it, given its neighbours.
func respell(statement sqltext.Statement, change func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token) sqltext.Statement {
	var previous sqltext.Token
	for i, token := range statement {
		if !token.IsBlank() {
			statement[i], previous = change(previous, token, statement[i+1:].Reader()), token
		}
	}
	return statement
}

// quoteDefault quotes `default` where it names the database, because DuckDB reserves the word.
func quoteDefault(statement sqltext.Statement) sqltext.Statement {
	namesOnlyDatabases := statement[:1].Contains("USE", "SHOW")
	return respell(statement, func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token {
		if token.Is(defaultSchema) && (namesOnlyDatabases || after.Accept(".") && after.Peek().IsName() ||
			sqltext.Statement{previous}.Contains(".", "DATABASE", "SCHEMA", "EXISTS")) {
			token.Kind = sqltext.QuotedName
		}
		return token
	})
}

// escapeLikePatterns makes \_ and \% literal in LIKE 'pattern', as they are in Hive. DuckDB has no default escape.
func escapeLikePatterns(statement sqltext.Statement) sqltext.Statement {
	return respell(statement, func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token {
		isPattern := token.Kind == sqltext.String && (previous.Is("LIKE") || previous.Is("ILIKE"))
		if isPattern && !statement[0].Is("SHOW") && (strings.Contains(token.Value, `\_`) || strings.Contains(token.Value, `\%`)) &&
			!after.AcceptAny("ESCAPE", "|", ":", "COLLATE") {
			return sqltext.Verbatim(" " + sqltext.QuoteString(token.Value) + ` ESCAPE '\' `)
		}
		return token
	})
}

// hasWritingCTE looks only where a CTE's statement can start, since a table or a column may be named `copy`.
func hasWritingCTE(statement sqltext.Statement) bool {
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
