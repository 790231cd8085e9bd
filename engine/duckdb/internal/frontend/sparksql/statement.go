package sparksql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// DuckDB gives the syntax tree only of a query. So this file, writes.go and ddl.go find the queries and the
// expressions in the tokens of other statements, and keep the rest as it is.

// withoutExpressions are the first words of the statements that compute nothing.
var withoutExpressions = strings.Fields(`BEGIN START COMMIT END ROLLBACK ABORT DROP TRUNCATE COMMENT CHECKPOINT FORCE
	ANALYZE VACUUM SHOW PRAGMA CALL ATTACH DETACH INSTALL LOAD EXPORT IMPORT RESET DEALLOCATE`)

func (s *scope) statement(statement sqltext.Tokens) (string, error) {
	r := statement.Reader()
	switch first := r.Peek(); {
	case first.IsAny(withoutExpressions...):
		return statement.Text(), nil
	case r.Accept("EXPLAIN"):
		r.Accept("ANALYZE")
		return s.after(statement, r, s.statement)
	case r.AcceptAny("DESCRIBE", "DESC", "SUMMARIZE"):
		if !r.Peek().StartsQuery() {
			return statement.Text(), nil
		}
		return s.after(statement, r, s.storedQuery)
	case r.Accept("WITH"):
		return s.statementAfterWith(statement, r)
	case first.Is("INSERT"):
		return s.insert(statement)
	case first.IsAny("UPDATE", "DELETE"):
		return s.updateOrDelete(statement)
	case first.Is("MERGE"):
		return s.merge(statement)
	case r.Accept("CREATE"):
		return s.create(statement, r)
	case r.Accept("ALTER"):
		return s.alter(statement, r)
	case r.Accept("COPY"):
		return s.copy(statement, r)
	case first.StartsQuery():
		return s.result(statement)
	}
	return "", unsupported("a statement that starts with %s", strings.ToUpper(r.Peek().Text))
}

// after keeps what r has read of a statement, and translates the rest.
func (s *scope) after(
	statement sqltext.Tokens, r sqltext.Reader, translate func(sqltext.Tokens) (string, error),
) (string, error) {
	rest, err := translate(r.Rest())
	return readSince(statement.Reader(), r).Text() + " " + rest, err
}

// result translates a query whose rows go to the client.
func (s *scope) result(query sqltext.Tokens) (string, error) {
	r, err := s.parseQuery(query, func(_ int, value expr) expr { return shown(value) })
	return r.sql, err
}

// storedQuery translates a query whose rows stay in the database.
func (s *scope) storedQuery(query sqltext.Tokens) (string, error) {
	r, err := s.parseQuery(query, nil)
	return r.sql, err
}

// statementAfterWith translates a query or a write that starts with a WITH clause. r is past that word.
func (s *scope) statementAfterWith(statement sqltext.Tokens, r sqltext.Reader) (string, error) {
	readUntil(&r, "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE")
	if r.Done() || r.Peek().Is("SELECT") {
		return s.result(statement)
	}
	n, err := s.db.Parse(s.ctx, readSince(statement.Reader(), r).Text()+" SELECT 1")
	if err != nil {
		return "", err
	}
	with, err := s.with(n.Child("cte_map").Children("map"))
	if err != nil {
		return "", err
	}
	write, err := s.statement(r.Rest())
	return with + write, err
}

// copy translates the query of COPY (query) TO. r is past the first word.
func (s *scope) copy(statement sqltext.Tokens, r sqltext.Reader) (string, error) {
	query, hasQuery := r.Group()
	if !hasQuery {
		return statement.Text(), nil
	}
	translated, err := s.storedQuery(query)
	return "COPY (" + translated + ") " + r.Rest().Text(), err
}
