package duckdb

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	zoneKey          = "TimeZone"
	settingsHeader   = "key,value"
	maxSettingsBytes = 1 << 20
)

// zoneKeys are in rising order of rank. The variables of substitutionKeys turn ${name} off.
var (
	zoneKeys         = []string{"hive.local.time.zone", "spark.sql.session.timeZone", zoneKey}
	substitutionKeys = []string{"hive.variable.substitute", "spark.sql.variable.substitute"}
)

func isZoneKey(key string) bool {
	return slices.ContainsFunc(zoneKeys, func(known string) bool { return strings.EqualFold(key, known) })
}

// applyLogin takes the time zone from the client's settings, and keeps the rest as variables.
func (s *session) applyLogin(ctx context.Context, settings map[string]string) error {
	s.loginVariables = map[string]string{}
	maps.Copy(s.loginVariables, settings)
	for _, key := range zoneKeys {
		if zone, given := settings[key]; given {
			delete(s.loginVariables, key)
			if err := s.setZone(ctx, zone); err != nil {
				return err
			}
		}
	}
	s.variables, s.loginZone = maps.Clone(s.loginVariables), s.state.timeZone
	return nil
}

var wholeHours = regexp.MustCompile(`^(?:UTC|GMT)?([+-])0?(\d\d?)(?::?00)?$`)

func (s *session) setZone(ctx context.Context, zone string) error {
	// DuckDB would take these for the machine's zone.
	if zone == "" || strings.EqualFold(zone, "LOCAL") || strings.EqualFold(zone, "DEFAULT") {
		zone = s.loginZone
	} else if offset := wholeHours.FindStringSubmatch(zone); offset != nil {
		// These names count westward.
		zone = "Etc/GMT" + map[string]string{"+": "-", "-": "+"}[offset[1]] + offset[2]
	}
	return s.changeState(ctx, "SET SESSION TimeZone = "+sqltext.QuoteString(zone), true)
}

// variable returns what ${name} stands for.
func (s *session) variable(name string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, known := s.variables[name]
	if !known && isZoneKey(name) {
		return s.state.timeZone, true
	}
	return value, known
}

func (s *session) substitutes() bool {
	return !slices.ContainsFunc(substitutionKeys, func(key string) bool {
		value, _ := s.variable(key)
		return strings.EqualFold(value, "false")
	})
}

// set takes a reader that is past SET or RESET.
func (s *session) set(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, log func(string)) (engine.Result, error) {
	setting, isHives := statement.Setting()
	if !isHives || strings.EqualFold(setting.Key, "schema") || strings.EqualFold(setting.Key, "search_path") {
		return engine.NewUpdateResult(0), s.setInDuckDB(ctx, statement, r)
	}
	if setting.Quoted && !setsZone(setting) {
		// As in Hive, the quotes are part of the value.
		setting.Value = statement[len(statement)-1].Text
	}
	return s.runSetting(ctx, setting, log)
}

// setsZone leaves the name timezone free for a variable.
func setsZone(setting sqltext.Setting) bool {
	key := sqltext.BareKey(setting.Key)
	return isZoneKey(key) && (key == setting.Key || strings.Contains(key, "."))
}

func (s *session) runSetting(ctx context.Context, setting sqltext.Setting, log func(string)) (engine.Result, error) {
	key := sqltext.BareKey(setting.Key)
	switch {
	case key == "" && setting.Reset:
		s.mu.Lock()
		s.variables = maps.Clone(s.loginVariables)
		s.mu.Unlock()
		return engine.NewUpdateResult(0), s.setZone(ctx, "")
	case key == "" || strings.EqualFold(key, "-v"):
		return s.listSettings(), nil
	case !setting.Assign && !setting.Reset:
	case setsZone(setting):
		if err := s.setZone(ctx, setting.Value); err != nil {
			return nil, err
		}
	default:
		if err := s.setVariable(ctx, setting, log); err != nil {
			return nil, err
		}
	}
	if setting.Reset {
		return engine.NewUpdateResult(0), nil
	}
	value, known := s.variable(key)
	if !known {
		value = "<undefined>"
	}
	return textResult(settingsHeader, []any{key, value}), nil
}

func (s *session) listSettings() engine.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := [][]any{{zoneKey, s.state.timeZone}}
	for _, key := range slices.Sorted(maps.Keys(s.variables)) {
		rows = append(rows, []any{key, s.variables[key]})
	}
	return textResult(settingsHeader, rows...)
}

func (s *session) setVariable(ctx context.Context, setting sqltext.Setting, log func(string)) error {
	key := sqltext.BareKey(setting.Key)
	if strings.HasPrefix(strings.ToLower(key), "env:") {
		return engine.Errorf(engine.Denied, "Environment variables cannot be set: %s", key)
	}
	// Taking one of DuckDB's settings for a variable would look like success.
	if key == setting.Key && !strings.Contains(key, ".") {
		name := sqltext.QuoteString(strings.ToLower(key))
		rows, err := s.lookUp(ctx, "FROM duckdb_settings() SELECT 1 WHERE lower(name) = "+name+" OR list_contains(aliases, "+name+")")
		if err != nil {
			return err
		} else if len(rows) > 0 {
			return refuseSetting("SET " + key)
		}
	}
	if (strings.HasPrefix(key, "hive.") || strings.HasPrefix(key, "spark.")) && !slices.Contains(substitutionKeys, key) {
		log("The embedded engine keeps " + key + " as a variable, and does not act on it.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if setting.Reset {
		var wasGiven bool
		if setting.Value, wasGiven = s.loginVariables[key]; !wasGiven {
			delete(s.variables, key)
			return nil
		}
	}
	size := len(key) + len(setting.Value)
	for other, value := range s.variables {
		if other != key {
			size += len(other) + len(value)
		}
	}
	if size > maxSettingsBytes {
		return engine.Errorf(engine.Exhausted, "The session's variables would take %d bytes, and the limit is %d", size, maxSettingsBytes)
	}
	// The clones let go of the statement's text.
	s.variables[strings.Clone(key)] = strings.Clone(setting.Value)
	return nil
}

func refuseSetting(sql string) error {
	return engine.Errorf(engine.Unsupported, "The embedded engine cannot run %.100q. "+
		"A session can set TimeZone, schema, search_path, variables, and the tailgate.* settings", sql)
}

// setInDuckDB runs the forms that are not Hive's key=value.
func (s *session) setInDuckDB(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader) error {
	if r.Accept("CATALOG") && len(r.Rest()) == 1 {
		return checkCatalog(r.Peek().Value)
	}
	r.Accept("SESSION")
	if r.Accept("TimeZone") || r.Accept("TIME", "ZONE") {
		if r.AcceptAny("=", "TO"); len(r.Rest()) > 1 {
			return engine.Errorf(engine.Invalid, "Write the time zone as one string, such as 'Europe/Paris'")
		}
		return s.setZone(ctx, r.Peek().Value)
	}
	// A call or a subquery would get past the guard.
	if !r.AcceptAny("schema", "search_path") || statement.Contains("(") {
		return refuseSetting(statement.Text())
	}
	sql, err := standardSQL(statement)
	if err != nil {
		return err
	}
	return s.changeState(ctx, sql, false)
}
