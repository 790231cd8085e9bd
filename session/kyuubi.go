package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	kyuubiPrefix     = "kyuubi."
	kyuubiEngineType = "kyuubi.engine.type"
	flinkRowCapKey   = "kyuubi.session.engine.flink.max.rows"
)

// kyuubiKeys are other names for the gateway's own settings.
var kyuubiKeys = map[string]string{
	kyuubiEngineType: engineKey,
	"kyuubi.session.engine.flink.fetch.timeout": fetchTimeoutKey,
	flinkRowCapKey:                               rowCapKey,
	"kyuubi.operation.result.max.rows":           rowCapKey,
	"kyuubi.operation.query.timeout":             queryTimeoutKey,
	"kyuubi.operation.result.savetofile.enabled": spoolKey,
}

// heedsFlinkRowCap keeps a URL that is shared among Kyuubi's engines from cutting Spark's or Trino's results.
// Elsewhere but on Flink, the general cap comes first.
func heedsFlinkRowCap(engineType string, values map[string]string) bool {
	_, hasGeneralCap := values["kyuubi.operation.result.max.rows"]
	_, hasOwnCap := values[rowCapKey]
	return !hasOwnCap && (engineType == "flink" || engineType != "hive" && engineType != "trino" && !hasGeneralCap)
}

// kyuubiEngines gives the name, and failing that the type, that each of Kyuubi's engine types stands for.
var kyuubiEngines = map[string]struct{ name, engineType string }{
	"SPARK_SQL": {"spark", "hive"},
	"HIVE_SQL":  {"hive", "hive"},
	"FLINK_SQL": {"flink", "flink"},
	"TRINO":     {"trino", "trino"},
}

const (
	noEngineLaunch = "no engine is launched for a client; use kyuubi.engine.session.initialize.sql, which runs for each session"
	noOwnBackend   = "statements would go to another backend; choose a configured one with tailgate.engine"
)

// harmfulToIgnore has, for each such setting, the one value that asks for nothing, and why any other is refused.
var harmfulToIgnore = map[string]struct{ harmless, reason string }{
	"kyuubi.operation.language":                  {"SQL", "only SQL is supported"},
	"kyuubi.operation.plan.only.mode":            {"none", "statements would really run; use EXPLAIN"},
	"kyuubi.session.conf.profile":                {"", "there are no profiles, so its settings would be missing; give them in the URL"},
	"kyuubi.session.engine.trino.connection.url": {"", noOwnBackend},
	"kyuubi.engine.jdbc.connection.url":          {"", noOwnBackend},
	"kyuubi.engine.initialize.sql":               {"SHOW DATABASES", noEngineLaunch},
	"kyuubi.engine.spark.initialize.sql":         {"SHOW DATABASES", noEngineLaunch},
	"kyuubi.engine.flink.initialize.sql":         {"SHOW DATABASES", noEngineLaunch},
}

func refuseIfHarmful(key, value string) error {
	rule, known := harmfulToIgnore[strings.ToLower(key)]
	if value = strings.TrimSpace(value); !known || value == "" || strings.EqualFold(value, rule.harmless) {
		return nil
	}
	return engine.Errorf(engine.Unsupported, "The setting %s is refused: %s", key, rule.reason)
}

// readByEngines are passed on like the unknown ones, but the engines act on them at connect.
var readByEngines = []string{"kyuubi.operation.incremental.collect", "kyuubi.session.engine.trino.connection.catalog"}

// unheededNote names the Kyuubi settings among keys that do nothing here. It is empty if there are none.
func unheededNote(keys ...string) string {
	keys = slices.DeleteFunc(keys, func(key string) bool {
		key = strings.ToLower(key)
		_, checked := harmfulToIgnore[key]
		return !strings.HasPrefix(key, kyuubiPrefix) || strings.HasPrefix(key, "kyuubi.client.") || checked
	})
	if len(keys) == 0 {
		return ""
	}
	return fmt.Sprintf("Tailgate does not act on %.1000s. An engine of the type hive passes such settings to its backend.", strings.Join(keys, ", "))
}

// withKyuubiCall spells out the calls for which Kyuubi's driver sends no SQL, in the words that every engine takes.
func withKyuubiCall(statement Statement) Statement {
	if _, asked := statement.Overlay["kyuubi.operation.get.current.catalog"]; asked {
		statement.SQL = "SELECT current_catalog()"
	} else if catalog := statement.Overlay["kyuubi.operation.set.current.catalog"]; catalog != "" {
		statement.SQL = "SET CATALOG " + sqltext.Hive.QuoteName(catalog)
	}
	return statement
}

// describeForKyuubi answers KYUUBI DESC SESSION and KYUUBI DESC ENGINE. It returns nil for any other statement.
func (s *Session) describeForKyuubi(sql, engineName string) (header []string, row []any) {
	if !sqltext.FirstToken(sql).Is("KYUUBI") {
		return nil, nil
	}
	statements, _ := sqltext.Parse(sql) // The engine has the better error.
	if len(statements) != 1 {
		return nil, nil
	}
	r := statements[0].Reader()
	switch {
	case !r.Accept("KYUUBI", "DESC") && !r.Accept("KYUUBI", "DESCRIBE"):
	case r.AcceptRest("SESSION"):
		return []string{"SESSION_ID", "SESSION_USER", "SESSION_TYPE"}, []any{s.info.ID, s.info.User, "INTERACTIVE"}
	case r.AcceptRest("ENGINE"):
		return []string{"ENGINE_ID", "ENGINE_NAME", "ENGINE_URL"}, []any{engineName, s.manager.options().Engines[engineName].Type, nil}
	}
	return nil, nil
}
