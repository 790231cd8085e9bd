package session

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/security/access"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	ownPrefix       = "tailgate."
	engineKey       = "tailgate.engine"
	fetchTimeoutKey = "tailgate.fetch.timeout"
	rowCapKey       = "tailgate.result.max_rows"
	dialectKey      = "tailgate.dialect"
	rewindKey       = "tailgate.result.rewind"
	spoolKey        = "tailgate.result.spool"
	queryTimeoutKey = "tailgate.query.timeout"
)

var ownKeys = []string{engineKey, fetchTimeoutKey, queryTimeoutKey, rowCapKey, dialectKey, rewindKey, spoolKey}

// settings are the ones that the gateway acts on itself.
type settings struct {
	engine       string
	fetchTimeout time.Duration
	queryTimeout time.Duration
	rowCap       int64
	dialect      engine.Dialect
	rewind       int64
	spool        bool
}

// FirstEngine is where a user's sessions start. One who may not use the default engine gets the first that they may.
func (m *Manager) FirstEngine(user *access.User) string {
	o := m.options()
	name := cmp.Or(o.UserEngines[user.Name], o.DefaultEngine)
	if !user.MayUse(name) {
		name = cmp.Or(append(m.usableEngines(user), name)...)
	}
	return name
}

func (s *Session) defaultSettings() settings {
	o := s.manager.options()
	return settings{engine: s.manager.FirstEngine(s.user.Load()), fetchTimeout: o.FetchTimeout, rowCap: o.RowCap, dialect: o.Dialect, rewind: o.Rewind}
}

// isGatewayKey claims the whole prefix, so that a typo is an error instead of an engine's setting.
func isGatewayKey(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, ownPrefix) || kyuubiKeys[key] != ""
}

func ownKey(key string) (string, error) {
	lower := strings.ToLower(key)
	if own, ok := kyuubiKeys[lower]; ok {
		return own, nil
	}
	if !slices.Contains(ownKeys, lower) {
		return "", engine.Errorf(engine.Invalid, "Unknown setting %q; did you mean %q?", key, suggest.Nearest(key, ownKeys))
	}
	return lower, nil
}

// applyAll takes the gateway's settings out of values, and returns the rest.
func (s *settings) applyAll(m *Manager, values map[string]string) (map[string]string, error) {
	if size := settingsSize(values); size > maxSettingsBytes {
		return nil, engine.Errorf(engine.Exhausted, "The settings take %d bytes, and the limit is %d", size, maxSettingsBytes)
	}
	rest := map[string]string{}
	// In this order a Tailgate name wins over a Kyuubi name.
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var err error
		if isGatewayKey(key) && key != flinkRowCapKey {
			err = s.apply(m, key, values[key])
		} else {
			rest[key], err = values[key], refuseIfHarmful(key, values[key])
		}
		if err != nil {
			return nil, err
		}
	}
	if value, given := rest[flinkRowCapKey]; given && heedsFlinkRowCap(m.options().Engines[s.engine].Type, values) {
		delete(rest, flinkRowCapKey)
		return rest, s.apply(m, flinkRowCapKey, value)
	}
	return rest, nil
}

// apply leaves s undefined on an error.
func (s *settings) apply(m *Manager, key, value string) error {
	own, err := ownKey(key)
	if err != nil {
		return err
	}
	value = strings.TrimSpace(value)
	switch own {
	case engineKey:
		s.engine, err = m.findEngine(value, strings.EqualFold(key, kyuubiEngineType))
	case fetchTimeoutKey:
		s.fetchTimeout, err = parseDuration(value)
	case queryTimeoutKey:
		s.queryTimeout, err = parseDuration(value)
	case dialectKey:
		if s.dialect = engine.Dialect(strings.ToLower(value)); value != "" && s.dialect != engine.HiveDialect && s.dialect != engine.NativeDialect {
			err = errors.New("want hive or native")
		}
	case rewindKey:
		err = (*bytesize.Bytes)(&s.rewind).UnmarshalText([]byte(value))
	case spoolKey:
		if s.spool = strings.EqualFold(value, "true"); !s.spool && !strings.EqualFold(value, "false") {
			err = errors.New("want true or false")
		}
	case rowCapKey:
		s.rowCap, err = strconv.ParseInt(value, 10, 64)
		if !strings.EqualFold(key, own) {
			s.rowCap = max(s.rowCap, 0) // Kyuubi reads a negative number as no cap.
		}
		if err != nil || s.rowCap < 0 {
			err = errors.New("want a number of rows, or 0 for no cap")
		}
	}
	if err != nil {
		return invalidValue(key, value, err)
	}
	return nil
}

func invalidValue(key, value string, cause error) error {
	return engine.Errorf(engine.Invalid, "Invalid value %q for %s: %w", value, key, cause)
}

func (s settings) value(own string) string {
	switch own {
	case engineKey:
		return s.engine
	case fetchTimeoutKey:
		return s.fetchTimeout.String()
	case queryTimeoutKey:
		return s.queryTimeout.String()
	case dialectKey:
		return string(s.dialect)
	case rewindKey:
		return bytesize.Bytes(s.rewind).String()
	case spoolKey:
		return strconv.FormatBool(s.spool)
	default:
		return strconv.FormatInt(s.rowCap, 10)
	}
}

func (m *Manager) findEngine(value string, isKyuubiType bool) (string, error) {
	engines := m.options().Engines
	names := slices.Sorted(maps.Keys(engines))
	name := value
	if wanted, known := kyuubiEngines[strings.ToUpper(value)]; isKyuubiType && known {
		name = wanted.name
		fitting := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return engines[name].Type != wanted.engineType })
		if !slices.Contains(names, name) && len(fitting) == 1 {
			name = fitting[0]
		}
	}
	if !slices.Contains(names, name) {
		return "", errors.New("no engine is named " + strconv.Quote(name) + "; the configured engines are " + strings.Join(names, ", "))
	}
	return name, nil
}

var isoDuration = regexp.MustCompile(`^p(?:(\d{1,4})d)?(?:t((?:\d+h)?(?:\d+m)?(?:\d+(?:\.\d+)?s)?))?$`)

// parseDuration reads Go's form, and Kyuubi's two: ISO-8601 and bare milliseconds.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(text)
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "ms"
	} else if parts := isoDuration.FindStringSubmatch(text); parts != nil {
		text = parts[2]
		if days, err := strconv.Atoi(parts[1]); err == nil {
			text = strconv.Itoa(days*24) + "h" + text
		}
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("want a duration such as 30s, PT30S or 30000, or 0 for no timeout")
	}
	return duration, nil
}

// readConfiguration takes the protocol's prefixes off the keys of an OpenSession call.
func readConfiguration(info *engine.SessionInfo, configuration map[string]string) error {
	info.Settings = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(configuration)) {
		value := configuration[key]
		switch {
		case key == "use:database":
			info.Database = value
		case key == "use:catalog":
			info.Catalog = value
		case strings.HasPrefix(key, "set:env:"):
			return engine.Errorf(engine.Denied, "Environment variables cannot be set: %s", key)
		default:
			info.Settings[sqltext.BareKey(strings.TrimPrefix(key, "set:"))] = value
			if name, isVariable := strings.CutPrefix(key, "set:hivevar:"); isVariable && !isGatewayKey(name) {
				info.Variables = append(info.Variables, name)
			}
		}
	}
	return nil
}
