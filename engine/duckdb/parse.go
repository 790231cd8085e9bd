package duckdb

import (
	"cmp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	maxNesting = 1000
	// tokenCost is what DuckDB was measured to take for a long VALUES list. Its memory limit does not cover that.
	tokenCost = 1600
)

func (e *embedded) checkSize(statement sqltext.Tokens) error {
	var tokens int64
	for r := statement.Reader(); !r.Done(); r.Next() {
		tokens++
	}
	if limit := int64(e.memory) / tokenCost; tokens > limit {
		return engine.Errorf(engine.Exhausted, "The statement has %d tokens, and the engine's memory is enough to plan %d. Split it, or load the rows from a file", tokens, limit)
	}
	return nil
}

// read checks the text as the client sent it too, since that is where a bent parameter shows.
func (s *session) read(request engine.Request) (sqltext.Tokens, error) {
	tokens, err := dialect.Read(sqltext.DuckDB, request)
	if err != nil || !strings.Contains(request.SQL, "${") || !s.substitutes() {
		return tokens, err
	}
	rules := sqltext.Hive
	if request.Dialect == engine.NativeDialect {
		rules = sqltext.DuckDB
	}
	if request.SQL, err = hivesql.Substitute(rules, request.SQL, s.variable); err != nil {
		return nil, err
	}
	return dialect.Read(sqltext.DuckDB, request)
}

func (s *session) parseOne(request engine.Request) (sqltext.Tokens, error) {
	request.Dialect = cmp.Or(request.Dialect, engine.HiveDialect)
	tokens, err := s.read(request)
	if err == nil && request.Dialect == engine.NativeDialect {
		// A stream's definition is stored as it is spelled here, and read again by Hive's rules.
		tokens, err = sqltext.Lex(sqltext.Hive.Spell(tokens))
	}
	if err != nil {
		return nil, err
	}
	keepHints(tokens)
	if tokens.Depth() > maxNesting {
		return nil, engine.Errorf(engine.Exhausted, "The statement's brackets are nested more than %d deep", maxNesting)
	}
	statements := sqltext.Statements(tokens)
	if len(statements) != 1 {
		return nil, engine.Errorf(engine.Invalid, "Send one statement at a time; this call has %d, and none was run", len(statements))
	}
	return quoteDefault(statements[0].Trim()), nil
}

func standardSQL(statement sqltext.Tokens) (string, error) {
	sql, err := statement.Standard()
	if err != nil {
		return "", engine.Errorf(engine.Invalid, "Syntax error: %w", err)
	}
	return sql, nil
}
