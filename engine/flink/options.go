package flink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

const (
	// dialectOption must stay at defaultDialect. Flink's other dialect has Hive's quoting,
	// under which a statement that is spelled for this one is unsafe.
	dialectOption  = "table.sql-dialect"
	defaultDialect = "default"
	// optionPrefix may come before the name of an option, to say that it is Flink's.
	optionPrefix = "flink."
)

// foreignPrefixes start the settings that are for other engines.
var foreignPrefixes = []string{"hive.", "kyuubi.", "spark.", "trino."}

// flinkOptions returns a new map of the settings that are for Flink, under its names.
// A key with the optionPrefix beats the same key without. It fails for an option that is not supported.
func flinkOptions(settings map[string]string) (map[string]string, error) {
	options := map[string]string{}
	for key, value := range settings {
		_, isOverridden := settings[optionPrefix+key]
		isForeign := slices.ContainsFunc(foreignPrefixes, func(prefix string) bool {
			return strings.HasPrefix(key, prefix)
		})
		if !isOverridden && !isForeign {
			options[strings.TrimPrefix(key, optionPrefix)] = value
		}
	}
	return options, checkOption(dialectOption, cmp.Or(options[dialectOption], defaultDialect))
}

// checkOption refuses a change of Flink's dialect.
func checkOption(key, value string) error {
	if strings.TrimSpace(key) == dialectOption && !strings.EqualFold(value, defaultDialect) {
		return engine.Errorf(engine.Unsupported,
			"Only the default %s is supported; for Hive's quoting use tailgate.dialect=hive", dialectOption)
	}
	return nil
}

// setLocked runs a SET or RESET. It also takes Hive's forms, which Flink lacks:
// SET -v, SET key, and a value without quotes.
func (s *session) setLocked(setting sqltext.Setting) (engine.Result, error) {
	key := strings.TrimPrefix(setting.Key, optionPrefix)
	var sql string
	switch {
	case setting.Assign:
		if err := checkOption(key, setting.Value); err != nil {
			return nil, err
		}
		sql = "SET " + sqltext.Flink.QuoteString(key) + " = " + sqltext.Flink.QuoteString(setting.Value)
	case setting.Reset && key == "":
		sql = "RESET"
	case setting.Reset:
		sql = "RESET " + sqltext.Flink.QuoteString(key)
	default:
		return s.showOptionsLocked(key)
	}
	if err := s.execLocked(sql); err != nil {
		return nil, err
	}
	s.replayLog.RecordSetting(key, sql)
	return engine.NewUpdateResult(0), nil
}

// showOptionsLocked lists the option with that key, or all options for an empty key or -v.
func (s *session) showOptionsLocked(key string) (engine.Result, error) {
	options, err := s.listLocked(s.ctx, "SET", nil, 2)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, option := range options {
		if key == "" || key == "-v" || key == option[0] {
			rows = append(rows, []any{option[0], option[1]})
		}
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings("key", "value"), rows)), nil
}
