package flink

import (
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// memoryCatalog is the catalog that each session of a gateway gets for itself, and that is lost with the session.
const memoryCatalog = "default_catalog"

// changesDatabase reports whether a statement is the USE of a database or a catalog, and not USE MODULES.
func changesDatabase(statement *dialect.Statement) bool {
	if !statement.First().Is("USE") {
		return false
	}
	r := statement.Tokens().Reader()
	return !r.Accept("USE", "MODULES")
}

// runUseLocked runs a client's statement for which changesDatabase holds.
func (s *session) runUseLocked(statement *dialect.Statement, log func(string)) (engine.Result, error) {
	r := statement.Tokens().Reader()
	r.Accept("USE")
	path := r.Path()
	var err error
	if path != nil && r.Done() {
		err = s.useDatabaseLocked(path, log)
	} else {
		err = s.useLocked(statement.SQL())
	}
	if err != nil {
		return nil, err
	}
	return engine.NewUpdateResult(0), nil
}

// useInitialDatabaseLocked goes to the catalog and the database that the client connected with, if any.
func (s *session) useInitialDatabaseLocked() error {
	catalog, database := pool.InitialDatabase(s.info)
	if catalog != "" {
		if err := s.useLocked("USE CATALOG " + sqltext.Flink.QuoteName(catalog)); err != nil {
			return err
		}
	}
	if database == "" {
		return nil
	}
	return s.useDatabaseLocked([]string{database}, pool.DiscardLog)
}

// useDatabaseLocked goes to a database.
// It forgives a missing `default`, which clients ask for when the user has named none.
func (s *session) useDatabaseLocked(path []string, log func(string)) error {
	if slices.Equal(path, []string{"default"}) {
		// Asking first keeps a stack trace for each login out of Flink's log.
		databases, err := s.listNamesLocked("SHOW DATABASES")
		if err != nil {
			return err
		}
		if !slices.Contains(databases, "default") {
			log("The catalog has no database `default`, so the session stays where it is.")
			return nil
		}
	}
	return s.useLocked("USE " + sqltext.Flink.QuoteName(path...))
}

// useLocked runs a USE, and records in the replay log where that has led.
func (s *session) useLocked(sql string) error {
	if err := s.execLocked(sql); err != nil {
		return err
	}
	path, err := s.currentPathLocked()
	if err != nil {
		return err
	}
	name := sqltext.Flink.QuoteName(path...)
	hasDatabase := len(path) == 2
	if !hasDatabase {
		s.replayLog.Record("the current database", "USE CATALOG "+name)
		return nil
	}
	if path[0] == memoryCatalog {
		s.replayLog.Record("an empty database in place of the current one", "CREATE DATABASE IF NOT EXISTS "+name)
	}
	s.replayLog.Record("the current database", "USE "+name)
	return nil
}

// currentPathLocked returns the current catalog and, if there is one, the current database.
func (s *session) currentPathLocked() ([]string, error) {
	var path []string
	for _, sql := range []string{"SHOW CURRENT CATALOG", "SHOW CURRENT DATABASE"} {
		names, err := s.listNamesLocked(sql)
		if err != nil {
			return nil, err
		}
		path = append(path, names...)
	}
	return slices.DeleteFunc(path, func(name string) bool { return name == "" }), nil
}
