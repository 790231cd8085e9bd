package sparksql

import (
	"context"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Database answers a translation's questions, as the user's session sees it.
type Database interface {
	// Parse returns the syntax tree of a query, and Spell the SQL of one.
	Parse(ctx context.Context, query string) (syntax.Node, error)
	Spell(ctx context.Context, query syntax.Node) (string, error)
	// Describe returns the columns of a query that it does not run. The query has not passed the guard.
	Describe(ctx context.Context, query string) ([]Column, error)
	// Row runs a query that reads no table, and returns its one row as text. That has not passed the guard either.
	Row(ctx context.Context, query string) ([]string, error)
	// InsertColumns returns the columns that an INSERT into a table fills: the named ones, or with nil all.
	InsertColumns(ctx context.Context, table, names []string) ([]Column, error)
	// IsBuiltIn reports whether DuckDB or the engine has a function of this name, which is in lower case.
	IsBuiltIn(ctx context.Context, name string) (bool, error)
	// TimeZone returns the name of the session's.
	TimeZone() string
}

// Column has a name, and a type as DuckDB spells it.
type Column struct{ Name, Type string }

// translator holds what is common to all parts of one statement.
type translator struct {
	ctx       context.Context
	db        Database
	functions table
	// aliases has the names that tables have been given, in lower case.
	aliases map[string]bool
	// described has the answers of Describe.
	described map[string][]Column
}

// Translate returns DuckDB's SQL for a statement that has been through Prepare and then through hivesql.
// The statement is spelled for DuckDB's parser. The outcome must still pass the guard.
func Translate(ctx context.Context, statement string, db Database) (string, error) {
	t := &translator{
		ctx: ctx, db: db, functions: allFunctions(), aliases: map[string]bool{}, described: map[string][]Column{},
	}
	scanned := sqltext.DuckDB.Scan(statement)
	if err := scanned.Err(); err != nil {
		return "", invalidf("Syntax error: %w", err)
	}
	translated, err := (&scope{translator: t}).statement(scanned.Tokens().Trim())
	return inZone(translated, db.TimeZone()), err
}

// newAlias returns a name for a table that no other in the statement has. So no inner table hides an outer one.
func (t *translator) newAlias(wanted string) string {
	alias := wanted
	for i := len(t.aliases); t.aliases[strings.ToLower(alias)]; i++ {
		alias = wanted + "_" + strconv.Itoa(i)
	}
	t.aliases[strings.ToLower(alias)] = true
	return alias
}

func (t *translator) describe(query string) (columns []Column, err error) {
	if columns, ok := t.described[query]; ok {
		return columns, nil
	}
	if columns, err = t.db.Describe(t.ctx, query); err == nil {
		t.described[query] = columns
	}
	return columns, err
}

// parseQuery translates the tokens of a query.
func (s *scope) parseQuery(query sqltext.Tokens, finish finisher) (relation, error) {
	n, err := s.db.Parse(s.ctx, query.Text())
	if err != nil {
		return relation{}, err
	}
	return s.query(n, finish)
}

// parseValue translates the tokens of an expression.
func (s *scope) parseValue(expression sqltext.Tokens) expr {
	n, err := s.db.Parse(s.ctx, "SELECT ("+expression.Text()+")")
	if err != nil {
		return expr{err: err}
	}
	if len(n.Children("select_list")) != 1 {
		return invalid("Syntax error: %s is not one expression", expression.Text())
	}
	return s.value(n.Children("select_list")[0])
}

// parseFrom translates the tokens of a FROM clause, and adds its columns to s.
func (s *scope) parseFrom(tables sqltext.Tokens) (source, error) {
	n, err := s.db.Parse(s.ctx, "SELECT * FROM "+tables.Text())
	if err != nil {
		return source{}, err
	}
	if err := onlyFields(n, "select_list from_table aggregate_handling"); err != nil {
		return source{}, err
	}
	from, err := s.source(n.Child("from_table"))
	s.columns = append(s.columns, from.columns...)
	s.tables = append(s.tables, from.tables...)
	return from, err
}

// readUntil reads up to the first of the keywords that is outside all brackets and every CASE, or to the end.
func readUntil(r *sqltext.Reader, keywords ...string) sqltext.Tokens {
	start := *r
	var previous sqltext.Token
	for depth := 0; !r.Done(); previous = r.Next() {
		switch token := r.Peek(); {
		case previous.Is(".") && token.IsName(), previous.Is("DISTINCT") && token.Is("FROM"):
		case depth == 0 && token.IsAny(keywords...):
			return readSince(start, *r)
		case token.IsAny("(", "[", "{", "CASE"):
			depth++
		case depth > 0 && token.IsAny(")", "]", "}", "END"):
			depth--
		}
	}
	return start.Rest()
}

// readSince returns what lies between two positions.
func readSince(start, end sqltext.Reader) sqltext.Tokens {
	return start.Rest()[:len(start.Rest())-len(end.Rest())].Trim()
}
