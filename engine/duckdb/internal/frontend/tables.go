package frontend

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// hiveSession is a session as the rewrites of package hivesql see it, for one statement.
type hiveSession struct {
	catalog.Tables
	session *Session
	isSpark bool
}

func (s *Session) forHiveSQL(isSpark bool) hiveSession {
	return hiveSession{Tables: s.catalog.HiveTables(), session: s, isSpark: isSpark}
}

func (h hiveSession) IsSpark() bool { return h.isSpark }

func (h hiveSession) Setting(key string) string {
	value, _ := h.session.variable(key)
	return value
}

// Files lists files as the user's own call of glob would, so the guard and DuckDB's sandbox both apply.
func (h hiveSession) Files(ctx context.Context, pattern string) ([]string, error) {
	db := h.session.frontend.db
	sql := "SELECT file FROM system.main.glob(" + sqltext.QuoteString(pattern) + ") ORDER BY file"
	if err := h.session.guard(ctx, runtime.Script{SQL: sql}); err != nil {
		return nil, db.AdviseOnFiles(err)
	}
	rows, err := h.Query(ctx, sql)
	return slices.Concat(rows...), db.AdviseOnFiles(err)
}

// Parses first quotes a column named offset, as the front end will.
func (h hiveSession) Parses(ctx context.Context, statement sqltext.Tokens) (bool, error) {
	statement, err := h.session.quoteOffset(ctx, statement)
	if err != nil {
		return false, err
	}
	sql, err := runtime.Spell(statement)
	if err != nil {
		return false, err
	}
	parsed, err := h.session.parse(ctx, sql)
	return parsed.ErrorKind != parserError, err
}

func (h hiveSession) HasMacro(ctx context.Context, name, alsoInSchema string) (bool, error) {
	return h.session.runtime.HasMacro(ctx, name, alsoInSchema)
}
