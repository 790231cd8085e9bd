package session

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

// sparkDialect is the value of tailgate.dialect that asks for Spark's answers. It has Hive's lexical rules.
const sparkDialect engine.Dialect = "spark"

// withDefaultDialect gives settings the default dialect of their engine, unless the user has chosen one.
func (s *Session) withDefaultDialect(own settings) settings {
	if !own.dialectIsChosen {
		own.dialect = cmp.Or(s.manager.hooks().DialectOf(s.User(), own.engine), s.manager.options().Dialect)
	}
	return own
}

// requestedDialect returns the setting as an engine.Request has it.
func (s settings) requestedDialect() (_ engine.Dialect, sparkAnswers bool) {
	if s.dialect == sparkDialect {
		return engine.HiveDialect, true
	}
	return s.dialect, false
}

func setDialect(s *settings, value string) error {
	s.dialect, s.dialectIsChosen = engine.Dialect(strings.ToLower(value)), true
	if !slices.Contains([]engine.Dialect{"", engine.HiveDialect, sparkDialect, engine.NativeDialect}, s.dialect) {
		return errors.New("want hive, spark or native")
	}
	return nil
}

func (s *Session) resetDialect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings.dialectIsChosen = false
	s.settings = s.withDefaultDialect(s.settings)
}
